"""How far new payments have moved from those of training, by effect size.

What sampling alone would give is taken off each size, so that a few rows raise no alarm and many
rows raise none for a trifle.
"""

from typing import Literal

import msgspec
import numpy as np

from fraudsieve.arrays import Floats

Kind = Literal["score", "alert rate", "values", "blanks", "unseen"]

_STABILITY_LIMIT = 0.25  # the population stability index's customary "major shift"
_SHARE_LIMIT = 0.5  # Cohen's h: from 0 to 6%, from 10 to 29%, or from 50 to 74%
_RATE_LIMIT = float(np.log(2))
_BURST = 4  # alerts come in bursts, and so count as this many times fewer
_ALIKE = 1.5  # one card's payments are alike, and so count as this many times fewer
_FLOOR = 1e-3  # of a bin's share, so that an empty one has a logarithm


class Shift(msgspec.Struct, frozen=True):
    kind: Kind
    subject: str
    size: float
    """The effect size as a multiple of its limit: from 1 up, it is drift."""
    before: float | None
    after: float | None
    """The median of values, the mean score, or a share."""


class Drift(msgspec.Struct, frozen=True):
    found: bool
    payments: int
    shifts: list[Shift]
    """The worst first."""

    @classmethod
    def of(cls, payments: int, shifts: list[Shift]) -> "Drift":
        shifts = sorted(shifts, key=lambda shift: -shift.size)
        return cls(any(shift.size >= 1 for shift in shifts), payments, shifts)


def of_spread(before: Floats, after: Floats, rows: tuple[int, int]) -> float:
    """From the shares in each bin."""
    floor = max(_FLOOR, 0.5 / rows[1])
    ratio = np.log((after + floor) / (before + floor))
    bins = np.count_nonzero(before + after)
    noise = _ALIKE * (bins + 3 * np.sqrt(2 * bins)) * (1 / rows[0] + 1 / rows[1])
    return max(float((after - before) @ ratio - noise), 0) / _STABILITY_LIMIT


def of_share(before: float, after: float, rows: tuple[int, int]) -> float:
    h = 2 * abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
    return max(float(h - 3 * np.sqrt(1 / rows[0] + 1 / rows[1])), 0) / _SHARE_LIMIT


def of_rate(before: float, after: float, rows: tuple[int, int]) -> float:
    """A rare event's rate drifts when it has doubled or halved."""
    counts = before * rows[0] + 0.5, after * rows[1] + 0.5
    change = abs(np.log((after * rows[1] + 0.5) / (before * rows[1] + 0.5)))
    noise = 2 * np.sqrt(_BURST * (1 / counts[0] + 1 / max(counts[1], before * rows[1])))
    return max(float(change - noise), 0) / _RATE_LIMIT
