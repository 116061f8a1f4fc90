"""The figures that say how good a detector is."""

from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.evaluation.card_precision import CardPrecision
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.evaluation.ranking import RESAMPLES, Curve, Interval, Levels, interval

_SCORE_BANDS = (1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9)
_LEAST_IN_BAND = 10


class Confusion(msgspec.Struct, frozen=True):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class Metrics(msgspec.Struct, frozen=True, kw_only=True):
    """An alert is a review or a block. A figure that the rows cannot give is None."""

    payments: int
    frauds: int
    alerts: int
    blocked: int
    alerts_per_day: float | None
    confusion: Confusion
    accuracy: float
    precision: float | None
    recall: float
    f1: float
    roc_auc: float
    average_precision: float
    average_precision_interval: Interval
    """95%, from resampling whole clusters of frauds."""
    card_precision: CardPrecision | None
    fraud_money: float | None
    money_caught: float | None
    """The share of `fraud_money` that was in alerts."""
    savings: float | None
    """With a review cost, the share saved against the cheaper of no alerts and all alerts."""
    precision_recall_curve: Curve
    """Pairs of recall and precision."""
    roc_curve: Curve = []
    """Pairs of the shares of genuine payments and of frauds that raise an alert."""
    calibration: list[tuple[float, float, int]] = []
    """For bands of scores: the mean score, the share that was fraud, and the payments."""
    days: float | None = None
    recall_interval: Interval | None = None
    precision_interval: Interval | None = None
    money_caught_interval: Interval | None = None


def measure(
    decisions: Decisions,
    outcomes: Outcomes,
    *,
    review_cost: float | None,
    timed: bool,
    cards: CardPrecision | None,
) -> Metrics:
    """Hold decisions against their outcomes, among which must be both classes."""
    alert = decisions.is_alert
    fraud = outcomes.fraud
    frauds = int(fraud.sum())
    alerts = int(alert.sum())
    caught = int((alert & fraud).sum())
    confusion = Confusion(
        true_positives=caught,
        false_positives=alerts - caught,
        false_negatives=frauds - caught,
        true_negatives=int((~alert & ~fraud).sum()),
    )
    fraud_money = float(outcomes.money[fraud].sum())
    missed_money = float(outcomes.money[fraud & ~alert].sum())
    savings = None
    if review_cost and fraud_money:
        cost = review_cost * alerts + missed_money
        savings = 1 - cost / min(fraud_money, review_cost * len(fraud))
    levels = Levels(decisions.score, fraud)
    intervals = _intervals(alert, outcomes)
    return Metrics(
        payments=len(fraud),
        frauds=frauds,
        alerts=alerts,
        blocked=int(decisions.is_blocked.sum()),
        alerts_per_day=alerts / outcomes.days if timed else None,
        confusion=confusion,
        accuracy=(caught + confusion.true_negatives) / len(fraud),
        precision=caught / alerts if alerts else None,
        recall=caught / frauds,
        f1=2 * caught / (alerts + frauds),
        roc_auc=levels.roc_auc(),
        average_precision=levels.average_precision(),
        average_precision_interval=levels.interval(outcomes.cluster[fraud]),
        card_precision=cards,
        fraud_money=fraud_money or None,
        money_caught=1 - missed_money / fraud_money if fraud_money else None,
        savings=savings,
        precision_recall_curve=levels.precision_recall_curve(),
        roc_curve=levels.roc_curve(),
        calibration=_calibration(decisions.score, fraud),
        days=outcomes.days if timed else None,
        recall_interval=intervals.recall,
        precision_interval=intervals.precision if alerts else None,
        money_caught_interval=intervals.money_caught if fraud_money else None,
    )


class _Intervals(NamedTuple):
    recall: Interval
    precision: Interval
    money_caught: Interval


def _intervals(alert: Flags, outcomes: Outcomes) -> _Intervals:
    """Resample whole clusters of frauds, by the bootstrap of `ranking`.

    Half a typical cluster on each side keeps an interval open where all or none were caught.
    """
    rng = np.random.default_rng(0)
    is_caught = alert[outcomes.fraud]
    amount = outcomes.money[outcomes.fraud]
    clusters, member = np.unique(outcomes.cluster[outcomes.fraud], return_inverse=True)
    weights = (is_caught, ~is_caught, is_caught * amount, ~is_caught * amount)
    by_cluster = np.array([np.bincount(member, weight) for weight in weights])
    typical_cluster = np.repeat([len(member), amount.sum() or 1], 2) / len(clusters)

    draws = np.array([by_cluster @ rng.exponential(size=len(clusters)) for _ in range(RESAMPLES)])
    draws += typical_cluster * rng.gamma(0.5, size=draws.shape)
    caught, missed, money_caught, money_missed = draws.T
    false_alarms = rng.gamma((alert & ~outcomes.fraud).sum() + 0.5, size=RESAMPLES)
    return _Intervals(
        recall=interval(caught / (caught + missed)),
        precision=interval(caught / (caught + false_alarms)),
        money_caught=interval(money_caught / (money_caught + money_missed)),
    )


def _calibration(score: Floats, fraud: Flags) -> list[tuple[float, float, int]]:
    band = np.searchsorted(_SCORE_BANDS, score)
    sums = zip(np.bincount(band, score), np.bincount(band, fraud), np.bincount(band), strict=True)
    return [
        (float(scores / payments), float(frauds / payments), int(payments))
        for scores, frauds, payments in sums
        if payments >= _LEAST_IN_BAND
    ]
