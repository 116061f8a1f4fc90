"""How well scores rank frauds at every threshold, and how sure that is.

Intervals come from a Bayesian bootstrap: one random weight for each cluster of frauds, since those
are caught or missed together, and one for each genuine row.
"""

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints

Interval = tuple[float, float]
Curve = list[tuple[float, float]]

RESAMPLES = 400
_CURVE_POINTS = 100


def interval(draws: Floats | list[float]) -> Interval:
    """Take the middle 95% of the draws."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


class Levels:
    """The frauds' distinct scores, highest first, with the rows that each adds to the alerts."""

    def __init__(self, score: Floats, fraud: Flags) -> None:
        self.negated, self.level = np.unique(-score[fraud], return_inverse=True)
        self.frauds = np.bincount(self.level).astype(np.float64)
        others = np.sort(-score[~fraud])
        self.above = np.searchsorted(others, self.negated, side="left")
        self.reached = np.searchsorted(others, self.negated, side="right")
        self.genuine = np.diff(self.reached, prepend=0).astype(np.float64)
        self.all_genuine = len(others)

    def __len__(self) -> int:
        return len(self.negated)

    def level_of(self, score: Floats) -> Ints:
        """Find the first level at which each score raises an alert. Past the last, it is `len`."""
        return np.searchsorted(self.negated, -score)

    def roc_auc(self) -> float:
        outranked = np.average((self.above + self.reached) / 2, weights=self.frauds)
        return float(1 - outranked / self.all_genuine)

    def average_precision(self) -> float:
        return _average_precision(self.frauds, self.genuine)

    def reweighted(self, frauds: Floats, genuine: Floats) -> float:
        """Compute average precision with a weight for each fraud, and each level's genuine rows."""
        return _average_precision(np.bincount(self.level, frauds).astype(np.float64), genuine)

    def interval(self, cluster: Codes) -> Interval:
        """Bootstrap average precision, given each fraud's cluster."""
        rng = np.random.default_rng(0)
        clusters, member = np.unique(cluster, return_inverse=True)
        return interval([
            self.reweighted(rng.exponential(size=len(clusters))[member], rng.gamma(self.genuine))
            for _ in range(RESAMPLES)
        ])  # fmt: skip

    def precision_recall_curve(self) -> Curve:
        hits = np.cumsum(self.frauds)
        return _thinned(hits / hits[-1], hits / (hits + self.reached), 4)

    def roc_curve(self) -> Curve:
        hits = np.cumsum(self.frauds)
        return [(0, 0), *_thinned(self.reached / self.all_genuine, hits / hits[-1], 7), (1, 1)]


def _average_precision(frauds: Floats, genuine: Floats) -> float:
    hits = np.cumsum(frauds)
    return float((frauds * hits / (hits + np.cumsum(genuine))).sum() / hits[-1])


def _thinned(x: Floats, y: Floats, decimals: int) -> Curve:
    shown = np.unique(np.linspace(0, len(x) - 1, _CURVE_POINTS).round().astype(int))
    points = np.column_stack([x[shown], y[shown]]).round(decimals)
    return list(map(tuple, points.tolist()))
