"""The figures of each stretch of a walk forward: how steady they are, and how a model ages."""

from collections.abc import Sequence

import msgspec
import numpy as np

from fraudsieve.arrays import Floats
from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.evaluation.ranking import Levels
from fraudsieve.evaluation.results import Part, Stretch
from fraudsieve.evaluation.unknown_blocks import extremes_for_alerts, extremes_for_ranking


def held_out_by_stretch(sizes: Sequence[int], validation: HeldOut, test: HeldOut) -> list[HeldOut]:
    """Cut the validation scores into their stretches. The last size is that of the test."""
    positions = np.split(np.arange(len(validation.score)), np.cumsum(sizes[:-2], dtype=np.int64))
    tuning = [HeldOut(validation.score[at], validation.outcomes.among(at)) for at in positions]
    return [*tuning, test]


def measure_stretch(part: Part, own: HeldOut, older: Sequence[Floats], policy: Policy) -> Stretch:
    """Measure a stretch, given the scores of its own model and of the older ones."""
    recall, precision = _recall_and_precision(own, policy)
    average_precision = [_average_precision(score, own.outcomes) for score in (*older, own.score)]
    return Stretch(part, average_precision, recall, precision)


def under_policy(
    stretches: Sequence[Stretch], validation: HeldOut, test: HeldOut, policy: Policy
) -> list[Stretch]:
    """Measure the stretches again, after the thresholds have moved."""
    if not stretches:
        return []
    sizes = [stretch.part.payments for stretch in stretches]
    results = []
    for stretch, own in zip(stretches, held_out_by_stretch(sizes, validation, test), strict=True):
        recall, precision = _recall_and_precision(own, policy)
        results.append(msgspec.structs.replace(stretch, recall=recall, precision=precision))
    return results


def _average_precision(score: Floats, outcomes: Outcomes) -> Interval | None:
    if not outcomes.fraud.any():
        return None
    extremes = extremes_for_ranking(score, outcomes) if outcomes.is_unknown.any() else [outcomes]
    figures = [Levels(score, labelled).average_precision() for labelled in extremes]
    return min(figures), max(figures)


def _recall_and_precision(own: HeldOut, policy: Policy) -> tuple[Interval | None, Interval | None]:
    alert = policy.decide(own.score, own.outcomes.amount).is_alert
    worst, best = extremes_for_alerts(alert, own.outcomes)
    hits = worst.frauds[alert].sum(), best.frauds[alert].sum()
    frauds = worst.frauds.sum(), best.frauds.sum()
    alerts = own.outcomes.weight[alert].sum()
    return _shares(hits, frauds), _shares(hits, (alerts, alerts))


def _shares(counts: Interval, totals: Interval) -> Interval | None:
    if min(totals) == 0:
        return None
    return float(counts[0] / totals[0]), float(counts[1] / totals[1])
