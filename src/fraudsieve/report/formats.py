"""How shares, rates, periods and lists of names are written."""

from collections.abc import Sequence

from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.results import Part

_NAMES_SHOWN = 12


def percent(share: float | None) -> str:
    """Write a share in percent, to one decimal."""
    return optional(share, ".1%")


def span(ends: Interval, form: str) -> str:
    """Write a range in this format, or one number if its ends read the same."""
    low, high = (format(end, form) for end in ends)
    return low if low == high else f"{low} to {high}"


def optional(figure: float | None, form: str) -> str:
    """Write a figure that the payments may not have given."""
    return "n/a" if figure is None else format(figure, form)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, in the singular or the plural."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def rate(count: float) -> str:
    """Write a count that need not be whole, such as alerts a day."""
    if count >= 100 or count == int(count):
        return f"{count:,.0f}"
    return f"{count:.3g}"


def money(amount: float, currency: str | None) -> str:
    """Write a sum in whole units, with its currency if the log has one."""
    return f"{amount:z,.0f} {currency}" if currency else f"{amount:z,.0f}"


def unit(currency: str | None) -> str:
    """Write what follows the title of a chart of amounts."""
    return f", in {currency}" if currency else ""


def period(part: Part) -> str:
    """Write when a part of the log starts and ends, or nothing if it has no times."""
    return f"{part.start} to {part.end}" if part.start else ""


def first_names(names: Sequence[str]) -> str:
    """List the first dozen names, and count the rest."""
    text = ", ".join(names[:_NAMES_SHOWN]) or "none"
    if len(names) > _NAMES_SHOWN:
        text += f" and {len(names) - _NAMES_SHOWN} more"
    return text
