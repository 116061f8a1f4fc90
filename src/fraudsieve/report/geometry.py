"""The axes and lines of a chart, and where they fall in the SVG that the page draws."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fraudsieve.features.feature import number

# The edges of the plotting area, in the SVG's units.
LEFT = 52
RIGHT = 408
TOP = 12
BOTTOM = 212

_LINEAR_STEPS = 5
_MOST_COUNTING_TICKS = 11
_MOST_DECADES = 6
_ROUNDING_ERROR = 1e-9


class Axis(NamedTuple):
    """One axis of a chart."""

    title: str
    ticks: dict[float, str]
    """The label at each value, in rising order. The first and the last are the axis's ends."""
    is_log: bool = False

    def share(self, value: float) -> float:
        """Find how far along the axis a value lies, from 0 to 1."""
        low = min(self.ticks)
        high = max(self.ticks)
        value = min(max(value, low), high)
        if self.is_log:
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)


class Line(NamedTuple):
    """One line of a chart."""

    name: str
    style: str
    """CSS classes. With `dots`, each point is marked."""
    points: Iterable[Sequence[float | None]]


class Chart(NamedTuple):
    """Lines on two axes."""

    x: Axis
    y: Axis
    lines: list[Line]

    def at(self, x: float, y: float) -> tuple[float, float]:
        """Convert a point from the axes' units to the SVG's."""
        across = self.x.share(x) * (RIGHT - LEFT)
        up = self.y.share(y) * (BOTTOM - TOP)
        return round(LEFT + across, 1), round(BOTTOM - up, 1)

    def path(self, line: Line) -> list[tuple[float, float]]:
        """Convert a line's points to the SVG's units, without those that are blank."""
        return [self.at(x, y) for x, y in line.points if x is not None and y is not None]


def percent_label(share: float) -> str:
    return f"{100 * share:g}%"


def share_axis(title: str) -> Axis:
    """Make an axis from 0 to 100%."""
    return linear_axis(title, [0, 1], percent_label)


def linear_axis(
    title: str, values: Iterable[float | None], label: Callable[[float], str] = number
) -> Axis:
    """Make an axis in round steps that takes in the values."""
    numbers = [value for value in values if value is not None]
    low = min(numbers)
    high = max(numbers)
    span = high - low or abs(high) or 1
    step = _round_step(span / _LINEAR_STEPS)
    first = math.floor(low / step + _ROUNDING_ERROR)
    last = max(math.ceil(high / step - _ROUNDING_ERROR), first + 1)
    ticks = [multiple * step for multiple in range(first, last + 1)]
    return Axis(title, {tick: label(round(tick, 9)) for tick in ticks})


def _round_step(step: float) -> float:
    """Round a step up to 1, 2 or 5 times a power of ten."""
    decade: float = 10 ** math.floor(math.log10(step))
    return min(decade * digit for digit in (1, 2, 5, 10) if decade * digit >= step * 0.999)


def counting_axis(title: str, last: int) -> Axis:
    """Make an axis of whole numbers from 1."""
    step = last // _MOST_COUNTING_TICKS + 1
    ticks = range(1, max(last, 2) + step, step)
    return Axis(title, {tick: str(tick) for tick in ticks})


def log_axis(title: str, values: Iterable[float], label: Callable[[float], str]) -> Axis:
    """Make an axis in powers of ten that reaches the largest value."""
    powers = [math.log10(value) for value in values if value > 0] or [0]
    high = math.ceil(max(powers))
    decades = high - math.floor(min(powers))
    low = high - min(max(decades, 1), _MOST_DECADES)
    ticks = [10.0**power for power in range(low, high + 1)]
    return Axis(title, {tick: label(tick) for tick in ticks}, is_log=True)
