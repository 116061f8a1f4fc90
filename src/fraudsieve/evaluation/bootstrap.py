"""The Bayesian bootstrap behind every interval.

Each cluster of frauds gets one random weight, since its frauds are caught or missed together.
Payments that were let through are a sample, often a small one, of a known number of would-be
blocks. So their weights keep to that number, and one cluster of either class is added to them:
five frauds among five let through do not show that no genuine payment was blocked.
"""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Floats
from fraudsieve.evaluation.outcomes import Outcomes

Interval = tuple[float, float]

RESAMPLES = 400
# Of the gamma distribution. At 1, as for other clusters, a few dozen draws give too narrow a range.
_SHAPE_IN_SAMPLE = 0.75


def interval(draws: Floats | list[float]) -> Interval:
    """Take the middle 95% of the draws."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


class Weights(NamedTuple):
    """How much each row adds to each class."""

    frauds: Floats
    genuine: Floats


class Bootstrap:
    """Draws weights for the rows that `Outcomes.is_clustered` marks.

    The other rows are genuine and independent, so any count of them varies as `counts` draws it.
    """

    def __init__(self, outcomes: Outcomes) -> None:
        self.rng = np.random.default_rng(0)
        self.outcomes = outcomes.among(outcomes.is_clustered)
        clusters, self._member = np.unique(self.outcomes.cluster, return_inverse=True)
        self.clusters = len(clusters)
        self._sampled = np.flatnonzero(self.outcomes.is_let_through)
        sampled_clusters, sizes = np.unique(self._member[self._sampled], return_counts=True)
        self._shape = np.ones(self.clusters)
        self._shape[sampled_clusters] = _SHAPE_IN_SAMPLE
        self._sampled_clusters = sizes.sum() ** 2 / max((sizes**2).sum(), 1)
        """Their effective number."""
        is_would_be_block = outcomes.is_let_through | (outcomes.weight == 0)
        self._block_money = outcomes.money[is_would_be_block]

    def counts(self, counts: Floats) -> Floats:
        """Draw counts of genuine rows."""
        return np.asarray(self.rng.gamma(counts))

    def draw(self) -> Weights:
        """Draw the weights of one resample."""
        by_cluster = self.rng.standard_gamma(self._shape) / self._shape
        weight = self.outcomes.weight * by_cluster[self._member]
        weights = Weights(weight * self.outcomes.fraud, weight * ~self.outcomes.fraud)
        if len(self._sampled):
            self._spread_over_blocks(weights)
        return weights

    def money(self) -> Floats:
        """Draw the rows' amounts. A few that were let through tell little of the blocks' mean."""
        money = self.outcomes.money
        if len(self._sampled) and self._block_money.any():
            spread = self._block_money.var() / self._block_money.mean() ** 2
            variance = np.log1p(spread / self._sampled_clusters)
            money[self._sampled] *= self.rng.lognormal(sigma=np.sqrt(variance))
        return money

    def _spread_over_blocks(self, weights: Weights) -> None:
        sampled = self._sampled
        weight = self.outcomes.weight[sampled]
        either_class = weights[self.rng.integers(2)]
        either_class[sampled] += weight / self._sampled_clusters * self.rng.exponential()
        # What the sample does not stand for is the blocks that would have failed anyway.
        blocks = max(len(self._block_money), weight.sum())
        cluster_weight = weight.sum() / self._sampled_clusters
        failed = cluster_weight * self.rng.gamma((blocks - weight.sum()) / cluster_weight)
        drawn = weights.frauds[sampled].sum() + weights.genuine[sampled].sum() + failed
        cluster_size = len(sampled) / self._sampled_clusters
        total = cluster_size * self.rng.gamma(blocks / cluster_size)
        for of_class in weights:
            of_class[sampled] *= total / drawn
