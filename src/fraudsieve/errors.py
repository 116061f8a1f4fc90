"""The one error that users are meant to see, and the checks of settings that raise it."""

import math
from collections.abc import Iterable

from fraudsieve.card_numbers import mask


class InputError(ValueError):
    """A file, option or model cannot be used. The message gives the cause and the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(mask(message))


def check_choice(name: str, value: object, allowed: Iterable[str]) -> None:
    if value not in (choices := list(allowed)):
        raise InputError(f"{name} takes one of {', '.join(choices)}; got {value!r}.")


def check_range(name: str, value: float, least: float, most: float = math.inf) -> None:
    if not least <= value <= most:
        allowed = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
        raise InputError(f"{name} takes a number {allowed}; got {value!r}.")


def missing_extra(need: str, extra: str) -> InputError:
    return InputError(f"{need}. From the project's folder, run: pip install '.[{extra}]'")
