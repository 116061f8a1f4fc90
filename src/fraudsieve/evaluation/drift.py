"""How far new payments have moved from those of training, by effect size.

What sampling alone would give is taken off each size, so that a few rows raise no alarm and many
rows raise none for a trifle.
"""

from typing import Literal, NamedTuple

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


class SampleSizes(NamedTuple):
    before: int
    after: int

    @property
    def variance(self) -> float:
        """The variance of a difference between the samples' means, in units of one row's."""
        return 1 / self.before + 1 / self.after


class Shift(msgspec.Struct, frozen=True):
    """One thing that was compared."""

    kind: Kind
    subject: str
    size: float
    """The effect size as a multiple of its limit: from 1 up, it is drift."""
    before: float | None
    after: float | None
    """The median of values, the mean score, or a share."""


class Drift(msgspec.Struct, frozen=True):
    """All that was compared, and whether any of it has drifted."""

    found: bool
    payments: int
    shifts: list[Shift]
    """The worst first."""

    @classmethod
    def of(cls, payments: int, shifts: list[Shift]) -> "Drift":
        shifts = sorted(shifts, key=lambda shift: -shift.size)
        return cls(any(shift.size >= 1 for shift in shifts), payments, shifts)


def of_spread(before: Floats, after: Floats, sizes: SampleSizes) -> float:
    """Size a change in the shares of some bins, by the population stability index."""
    floor = max(_FLOOR, 0.5 / sizes.after)
    stability_index = (after - before) @ np.log((after + floor) / (before + floor))
    bins = np.count_nonzero(before + after)
    noise = _ALIKE * (bins + 3 * np.sqrt(2 * bins)) * sizes.variance
    return max(float(stability_index - noise), 0) / _STABILITY_LIMIT


def of_share(before: float, after: float, sizes: SampleSizes) -> float:
    """Size a change in one share, by Cohen's h."""
    cohens_h = 2 * abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
    return max(float(cohens_h - 3 * np.sqrt(sizes.variance)), 0) / _SHARE_LIMIT


def of_rate(before: float, after: float, sizes: SampleSizes) -> float:
    """Size a change in the rate of a rare event, which drifts when it has doubled or halved."""
    count_before = before * sizes.before + 0.5
    count_after = after * sizes.after + 0.5
    expected_after = before * sizes.after
    change = abs(np.log(count_after / (expected_after + 0.5)))
    noise = 2 * np.sqrt(_BURST * (1 / count_before + 1 / max(count_after, expected_after)))
    return max(float(change - noise), 0) / _RATE_LIMIT
