"""The one error that users are meant to see, and the checks of settings that raise it."""

import math
from collections.abc import Iterable
from dataclasses import replace

from fraudsieve.card_numbers import mask
from fraudsieve.messages import Message, Option


class InputError(ValueError):
    """A file, option or model cannot be used. The message gives the cause and the remedy.

    Parameters
    ----------
    *parts
        The text, and the options that it names. Card numbers in them are masked.

    Examples
    --------
    >>> print(InputError("No time was found. Name it with ", Option("time"), "."))
    No time was found. Name it with `time`.
    """

    def __init__(self, *parts: str | Option) -> None:
        unmasked = Message(*parts)
        self.message = Message(*map(_masked, unmasked.parts))
        super().__init__(self.message)


def _masked(part: str | Option) -> str | Option:
    if isinstance(part, str):
        return mask(part)
    if isinstance(part.value, str):
        return replace(part, value=mask(part.value))
    return part


def check_choice(name: str | Option, value: object, allowed: Iterable[str]) -> None:
    """Refuse a value that is not one of those allowed."""
    choices = list(allowed)
    if value not in choices:
        raise InputError(name, f" takes one of {', '.join(choices)}; got {value!r}.")


def check_range(name: str | Option, value: float, least: float, most: float = math.inf) -> None:
    """Refuse a number outside the range, whose ends are allowed."""
    if not least <= value <= most:
        allowed = f"from {least} to {most}" if most < math.inf else f"of {least} or more"
        raise InputError(name, f" takes a number {allowed}; got {value!r}.")


def missing_extra(need: str, extra: str) -> InputError:
    """Make the error for an optional dependency that is not installed."""
    return InputError(f"{need}. From the project's folder, run: pip install '.[{extra}]'")


def interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """Find the interrupt that is this error or led to it.

    Compiled code may wrap one: Numba turns it into a `SystemError`.
    """
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error
