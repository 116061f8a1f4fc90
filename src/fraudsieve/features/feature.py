"""A feature's name, and how to say its value in plain words."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fraudsieve.durations import DAY, spell


def number(value: float) -> str:
    """Write a number to about three digits: `0.123`, `45.6`, `7,890`."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def money(value: float) -> str:
    """Write an amount, with cents unless it is large: `12.50`, `250,000`."""
    return f"{value:,.2f}" if abs(value) < 1e5 else f"{value:,.0f}"


def share(value: float) -> str:
    """Write a share as a percentage, never rounding a few to none or nearly all to all."""
    if 0 < value < 0.001:
        return "under 0.1%"
    if 0.99 < value < 1:
        return "over 99%"
    return f"{value:.0%}" if value >= 0.095 or value == 0 else f"{value:.1%}"


def times(value: float) -> str:
    """Write a ratio: `0.25x`, `6.2x`, `1,200x`."""
    if 0.95 <= value < 100:
        return f"{value:.1f}x"
    two_digits = float(f"{value:.2g}")
    return f"{number(two_digits)}x"


def days(value: float) -> str:
    """Write a number of days in the unit that suits it: `3 minutes`, `7.5 days`."""
    return spell(value * DAY)


def counted(noun: str) -> Callable[[float], str]:
    """Make a function that writes a count of this noun: `1 payment`, `2 payments`."""
    return lambda value: f"1 {noun}" if value == 1 else f"{number(value)} {noun}s"


def last(window: int) -> str:
    """Write a window that ends now: `the last hour`, `the last 7 days`."""
    return f"the last {spell(window).removeprefix('1 ')}"


class Feature(NamedTuple):
    """One column of a model's matrix, with the words that explain it.

    Every text must be true of every payment that can have the value. A count that stops at a cap
    says "at least", and the text for a blank covers each cause of a blank.

    Examples
    --------
    >>> feature = Feature(
    ...     name="refunds",
    ...     title="refunds for the card",
    ...     sentence="this card had {}",
    ...     show=counted("refund"),
    ...     zero="this card had no refund",
    ... )
    >>> feature.say(2)
    'this card had 2 refunds'
    >>> feature.say(0)
    'this card had no refund'
    """

    name: str
    title: str
    """What it measures, in plain words."""
    sentence: str
    """A reason, with `{}` where the value goes."""
    show: Callable[[float], str] = number
    """Writes the value for the sentence."""
    blank: str = ""
    """The reason when there is no value."""
    topic: str = ""
    """Features of one topic say much the same, so an alert quotes only one of them."""
    zero: str = ""
    """The reason when the value is 0, if the sentence would read badly then."""

    def in_currency(self, currency: str | None) -> "Feature":
        """Make a feature that is a sum of money name its currency."""
        if currency is None or self.show is not money:
            return self
        return self._replace(show=lambda value: f"{money(value)} {currency}")

    def say(self, value: float) -> str:
        """Put a value into words, as one of an alert's reasons."""
        if math.isnan(value):
            return self.blank or f"{self.title} is blank"
        if value == 0 and self.zero:
            return self.zero
        before, _, after = self.sentence.rpartition("{}")
        return before + self.show(value) + after
