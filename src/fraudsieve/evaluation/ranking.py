"""How well scores rank frauds at every threshold, and how sure that is."""

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.evaluation.bootstrap import RESAMPLES, Bootstrap, Interval, Weights, interval
from fraudsieve.evaluation.outcomes import Outcomes

Curve = list[tuple[float, float]]

_CURVE_POINTS = 100


class Levels:
    """The distinct scores of the clustered rows, highest first, with what each adds to the alerts.

    Those rows are the frauds, and the few genuine ones with a weight. All other rows are counted.
    """

    def __init__(self, score: Floats, outcomes: Outcomes) -> None:
        is_clustered = outcomes.is_clustered
        self.negated, self.level = np.unique(-score[is_clustered], return_inverse=True)
        fraud = outcomes.fraud[is_clustered]
        weight = outcomes.weight[is_clustered]
        self.frauds = self._by_level(weight * fraud)
        weighted_genuine = self._by_level(weight * ~fraud)

        others = np.sort(-score[outcomes.is_counted])
        others_reached = np.searchsorted(others, self.negated, side="right")
        self.counted = np.diff(others_reached, prepend=0).astype(np.float64)
        self.reached: Floats = np.cumsum(weighted_genuine) + others_reached
        others_above = np.searchsorted(others, self.negated, side="left")
        self.above = others_above + np.cumsum(weighted_genuine) - weighted_genuine
        self.all_genuine = len(others) + weighted_genuine.sum()

    def __len__(self) -> int:
        return len(self.negated)

    def level_of(self, score: Floats) -> Ints:
        """Find the first level at which each score raises an alert. Past the last, it is `len`."""
        return np.searchsorted(self.negated, -score)

    def roc_auc(self) -> float:
        outranked = np.average((self.above + self.reached) / 2, weights=self.frauds)
        return float(1 - outranked / self.all_genuine)

    def average_precision(self) -> float:
        return _average_precision(self.frauds, self.reached)

    def reweighted(self, weights: Weights, counted: Floats) -> float:
        """Compute average precision with the clustered rows' weights, and each level's count."""
        genuine = counted + self._by_level(weights.genuine)
        return _average_precision(self._by_level(weights.frauds), np.cumsum(genuine))

    def interval(self, bootstrap: Bootstrap) -> Interval:
        """Bootstrap average precision."""
        return interval([
            self.reweighted(bootstrap.draw(), bootstrap.counts(self.counted))
            for _ in range(RESAMPLES)
        ])  # fmt: skip

    def precision_recall_curve(self) -> Curve:
        hits = np.cumsum(self.frauds)
        return _thinned(hits / hits[-1], hits / (hits + self.reached), 4)

    def roc_curve(self) -> Curve:
        hits = np.cumsum(self.frauds)
        return [(0, 0), *_thinned(self.reached / self.all_genuine, hits / hits[-1], 7), (1, 1)]

    def _by_level(self, weights: Floats) -> Floats:
        return np.asarray(np.bincount(self.level, weights), np.float64)


def _average_precision(frauds: Floats, genuine_reached: Floats) -> float:
    hits = np.cumsum(frauds)
    return float((frauds * hits / (hits + genuine_reached)).sum() / hits[-1])


def _thinned(x: Floats, y: Floats, decimals: int) -> Curve:
    shown = np.unique(np.linspace(0, len(x) - 1, _CURVE_POINTS).round().astype(int))
    points = np.column_stack([x[shown], y[shown]]).round(decimals)
    return list(map(tuple, points.tolist()))
