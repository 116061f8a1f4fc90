"""Whether a new model should replace an old one, judged on the same payments."""

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.evaluation.ranking import RESAMPLES, Interval, Levels, interval
from fraudsieve.evaluation.results import ModelComparison

TOLERATED_LOSS = 0.02
"""Of average precision: a new model that is surely within this of the old one is promoted."""


def compare_models(new: Decisions, old: Decisions, outcomes: Outcomes) -> ModelComparison:
    """Compare two models' average precision."""
    new_precision = Levels(new.score, outcomes.fraud).average_precision()
    old_precision = Levels(old.score, outcomes.fraud).average_precision()
    low, high = paired_gain(new.score, old.score, outcomes.fraud, outcomes.cluster)
    is_as_good = new_precision >= old_precision or (low >= -TOLERATED_LOSS and high >= 0)
    return ModelComparison(new_precision, old_precision, (low, high), promote=is_as_good)


def paired_gain(new: Floats, old: Floats, fraud: Flags, cluster: Codes) -> Interval:
    """Bootstrap the gain in average precision of `new` over `old`, on shared weights."""
    rng = np.random.default_rng(0)
    new_levels = Levels(new, fraud)
    old_levels = Levels(old, fraud)
    # Genuine payments that fall at the same pair of levels share one weight.
    width = len(old_levels) + 1
    pair_of_row = new_levels.level_of(new[~fraud]) * width + old_levels.level_of(old[~fraud])
    pairs, counts = np.unique(pair_of_row, return_counts=True)
    new_level, old_level = np.divmod(pairs, width)
    clusters, member = np.unique(cluster[fraud], return_inverse=True)

    def gain() -> float:
        frauds = rng.exponential(size=len(clusters))[member]
        genuine = rng.gamma(counts)
        new_precision = new_levels.reweighted(frauds, _by_level(new_level, genuine, new_levels))
        old_precision = old_levels.reweighted(frauds, _by_level(old_level, genuine, old_levels))
        return new_precision - old_precision

    return interval([gain() for _ in range(RESAMPLES)])


def _by_level(level: Ints, weights: Floats, levels: Levels) -> Floats:
    return np.bincount(level, weights, len(levels))[: len(levels)].astype(np.float64)
