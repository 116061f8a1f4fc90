"""The labels of blocked payments that make each figure as low, or as high, as it can be."""

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.evaluation.outcomes import Outcomes


def extremes_for_alerts(alert: Flags, outcomes: Outcomes) -> tuple[Outcomes, Outcomes]:
    """Label the unknown blocks so that these alerts are all wrong, and so that all are right."""
    return outcomes.assuming(~alert), outcomes.assuming(alert)


def extremes_for_ranking(score: Floats, outcomes: Outcomes) -> tuple[Outcomes, Outcomes]:
    """Label the unknown blocks so that average precision is the lowest, and the highest.

    However many of them are frauds, it is lowest if those have the lowest scores, and highest if
    they have the highest. So it is enough to try each number of frauds from either end.
    """
    order = np.argsort(-score, kind="stable")
    negated = -score[order]
    last_tied = np.searchsorted(negated, negated, side="right") - 1
    first_tied = np.searchsorted(negated, negated, side="left")
    frauds = outcomes.frauds[order]
    hits = np.cumsum(frauds)[last_tied]
    # Whatever their labels, the rows down to each score are the same number of alerts.
    step = 1 / np.maximum(np.cumsum(outcomes.weight[order])[last_tied], 1e-9)
    known_sum = (frauds * hits * step).sum()

    places = np.flatnonzero(outcomes.is_unknown[order])
    lift_of_known = np.cumsum((frauds * step)[::-1])[::-1][first_tied[places]]
    gain_alone = (hits[places] + 1) * step[places] + lift_of_known

    def extreme(turns: Ints, sign: int) -> Outcomes:
        """Make frauds of the blocks in this order, as far as it moves the figure this way."""
        gain = gain_alone[turns] + _gain_from_earlier(step[places[turns]])
        sums = known_sum + np.append(0, np.cumsum(gain))
        count = np.argmax(sign * sums / (hits[-1] + np.arange(len(sums))))
        is_fraud = np.zeros(len(score), np.bool_)
        is_fraud[order[places[turns[:count]]]] = True
        return outcomes.assuming(is_fraud)

    from_the_top = np.arange(len(places))
    return extreme(from_the_top[::-1], -1), extreme(from_the_top, 1)


def _gain_from_earlier(step: Floats) -> Floats:
    """Sum what each new fraud and those before it add to each other's precision.

    Of two frauds, the one with the lower score gains its step, and tied ones both do. The steps
    only rise or only fall.
    """
    position = np.arange(len(step))
    first_tied = np.maximum.accumulate(position * (np.diff(step, prepend=0) != 0))
    tied = (position - first_tied) * step
    return tied + np.minimum(position * step, np.cumsum(step) - step)
