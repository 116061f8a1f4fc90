"""How much a model would gain from knowing which of a few bins each row falls into."""

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats

Bins = NDArray[np.int8]
"""A number under MAX_BINS for each row."""

MAX_BINS = 20
_SHRINKAGE = 10.0
_NEWTON_STEPS = 4
_DAMPING = 0.7


class Residuals:
    """What a model has not yet explained of some labels, given its log-odds for each row."""

    def __init__(self, fraud: Flags, margin: Floats) -> None:
        self._fraud = fraud
        self._margin = margin
        self._error, self._curvature = self._derivatives()

    def gain(self, bins: Bins) -> float:
        """Estimate twice the log-likelihood that a constant for each bin would add."""
        error, curvature = self._sums(bins)
        return float((error**2 / (curvature + _SHRINKAGE)).sum())

    def correct(self, bins: Bins) -> None:
        """Fit a constant for each bin, so that the same signal gains nothing a second time."""
        for _ in range(_NEWTON_STEPS):
            self._error, self._curvature = self._derivatives()
            error, curvature = self._sums(bins)
            step = np.clip(_DAMPING * error / (curvature + _SHRINKAGE), -1, 1)
            self._margin = self._margin + step[bins]

    def _derivatives(self) -> tuple[Floats, Floats]:
        chance = 1 / (1 + np.exp(-self._margin))
        return self._fraud - chance, chance * (1 - chance)

    def _sums(self, bins: Bins) -> tuple[Floats, Floats]:
        error = np.bincount(bins, self._error, MAX_BINS)
        curvature = np.bincount(bins, self._curvature, MAX_BINS)
        return np.asarray(error, np.float64), np.asarray(curvature, np.float64)
