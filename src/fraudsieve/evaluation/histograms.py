"""How the features were spread in training, kept so that later payments can be held against it."""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Floats, Matrix

BINS = 20
SAMPLE = 20_000


class Histograms(NamedTuple):
    edges: Matrix
    """For each feature, the upper edges of all its bins but the last."""
    shares: Floats
    """For each feature, the share of rows in each bin, and then the share of blanks."""
    rare: Floats
    """For each category in turn, the share of rows with a rare or unseen value."""

    def blank_share(self, column: int) -> float:
        return float(self.shares[column, -1])


def histograms(matrix: Matrix, rare_codes: dict[int, float]) -> Histograms:
    """Bin each feature. `rare_codes` gives each category's column and its code for a rare value."""
    edges = np.zeros((matrix.shape[1], BINS - 1), np.float32)
    for feature, values in enumerate(np.sort(matrix.T)):  # blanks sort last
        if filled := int((~np.isnan(values)).sum()):
            edges[feature] = values[np.arange(1, BINS) * filled // BINS]
    shares = np.array([shares_in(*pair) for pair in zip(edges, matrix.T, strict=True)])
    rare = [np.mean(matrix[:, column] == code) for column, code in rare_codes.items()]
    return Histograms(edges, shares, np.array(rare))


def shares_in(edges: Matrix | Floats, values: Matrix | Floats) -> Floats:
    """Compute the share of values in each bin, and then the share of blanks."""
    bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return np.bincount(bins, minlength=len(edges) + 2) / len(values)
