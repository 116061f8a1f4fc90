"""Whether a new model should replace an old one, judged on the same payments."""

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.evaluation.bootstrap import RESAMPLES, Bootstrap, Interval, interval
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.evaluation.ranking import Levels
from fraudsieve.evaluation.results import ModelComparison

FRAUDS_TO_COMPARE = 10
TOLERATED_LOSS = 0.02
"""Of average precision: a new model that is surely within this of the old one is promoted."""


def compare_models(new: Decisions, old: Decisions, outcomes: Outcomes) -> ModelComparison:
    """Compare two models' average precision.

    Leaving unknown blocks out would take away the best catches of the model that blocked them,
    and counting them as frauds would flatter it. So each model's scores in turn, and the recorded
    ones, are taken as their chances of fraud, and the new model must stand under all three.
    """
    if not outcomes.is_unknown.any():
        return _compare(new.score, old.score, outcomes)
    comparisons = []
    for chance in (new.score, old.score, outcomes.block_score):
        rows, assumed = outcomes.split_by(chance)
        comparisons.append(_compare(new.score[rows], old.score[rows], assumed))
    lows, highs = zip(*(comparison.gain_interval for comparison in comparisons), strict=True)
    verdicts = {comparison.promote for comparison in comparisons}
    return ModelComparison(
        new=None,
        old=None,
        gain_interval=(min(lows), max(highs)),
        promote=all(verdicts),
        unknown_blocks=int(outcomes.is_unknown.sum()),
        turns_on_blocks=len(verdicts) > 1,
    )


def _compare(new: Floats, old: Floats, outcomes: Outcomes) -> ModelComparison:
    new_precision = Levels(new, outcomes).average_precision()
    old_precision = Levels(old, outcomes).average_precision()
    low, high = paired_gain(new, old, outcomes)
    is_as_good = new_precision >= old_precision or (low >= -TOLERATED_LOSS and high >= 0)
    return ModelComparison(new_precision, old_precision, (low, high), promote=is_as_good)


def paired_gain(new: Floats, old: Floats, outcomes: Outcomes) -> Interval:
    """Bootstrap the gain in average precision of `new` over `old`, on shared weights."""
    bootstrap = Bootstrap(outcomes)
    new_levels = Levels(new, outcomes)
    old_levels = Levels(old, outcomes)
    # Genuine payments that fall at the same pair of levels share one weight.
    width = len(old_levels) + 1
    counted = outcomes.is_counted
    pair_of_row = new_levels.level_of(new[counted]) * width + old_levels.level_of(old[counted])
    pairs, counts = np.unique(pair_of_row, return_counts=True)
    new_level, old_level = np.divmod(pairs, width)

    def gain() -> float:
        weights = bootstrap.draw()
        genuine = bootstrap.counts(counts.astype(np.float64))
        new_precision = new_levels.reweighted(weights, _by_level(new_level, genuine, new_levels))
        old_precision = old_levels.reweighted(weights, _by_level(old_level, genuine, old_levels))
        return new_precision - old_precision

    return interval([gain() for _ in range(RESAMPLES)])


def _by_level(level: Ints, weights: Floats, levels: Levels) -> Floats:
    return np.bincount(level, weights, len(levels))[: len(levels)].astype(np.float64)
