"""Line charts as geometry, which the page's template draws as SVG."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fraudsieve.features.feature import number

LEFT, RIGHT, TOP, BOTTOM = 52, 408, 12, 212


class Axis(NamedTuple):
    title: str
    ticks: dict[float, str]
    """The first and the last are its ends."""
    is_log: bool = False

    def share(self, value: float) -> float:
        low, *_, high = self.ticks
        value = min(max(value, low), high)
        if self.is_log:
            return math.log(value / low) / math.log(high / low)
        return (value - low) / (high - low)


class Line(NamedTuple):
    name: str
    style: str
    """CSS classes. With `dots`, each point is marked."""
    points: Iterable[Sequence[float | None]]


class Chart(NamedTuple):
    x: Axis
    y: Axis
    lines: list[Line]

    def at(self, x: float, y: float) -> tuple[float, float]:
        across, up = self.x.share(x) * (RIGHT - LEFT), self.y.share(y) * (BOTTOM - TOP)
        return round(LEFT + across, 1), round(BOTTOM - up, 1)

    def path(self, line: Line) -> list[tuple[float, float]]:
        return [self.at(x, y) for x, y in line.points if x is not None and y is not None]


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def shares(title: str) -> Axis:
    return linear(title, [0, 1], percent)


def linear(
    title: str, values: Iterable[float | None], show: Callable[[float], str] = number
) -> Axis:
    """Round steps that take in the values."""
    known = [value for value in values if value is not None]
    low, high = min(known), max(known)
    rough = (high - low or abs(high) or 1) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough * 0.999)
    first = math.floor(low / step + 1e-9)
    steps = range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)
    return Axis(title, {n * step: show(round(n * step, 9)) for n in steps})


def counted(title: str, last: int) -> Axis:
    """Whole numbers from 1."""
    step = last // 11 + 1
    return Axis(title, {n: str(n) for n in range(1, max(last, 2) + step, step)})


def logarithmic(title: str, values: Iterable[float], show: Callable[[float], str]) -> Axis:
    powers = [math.log10(value) for value in values if value > 0] or [0]
    high = math.ceil(max(powers))
    low = min(max(math.floor(min(powers)), high - 6), high - 1)
    return Axis(title, {10.0**n: show(10.0**n) for n in range(low, high + 1)}, is_log=True)
