"""The figures that say how good a detector is."""

from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.evaluation.bootstrap import RESAMPLES, Bootstrap, Interval, interval
from fraudsieve.evaluation.card_precision import CardPrecision
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.evaluation.ranking import Curve, Levels
from fraudsieve.evaluation.unknown_blocks import extremes_for_alerts, extremes_for_ranking

_SCORE_BANDS = (1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9)
_LEAST_IN_BAND = 10


class Confusion(msgspec.Struct, frozen=True):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class LetThroughCost(msgspec.Struct, frozen=True):
    """The would-be blocks that were allowed at random, and what that cost."""

    payments: int
    frauds: int
    money: float
    """The amounts of those frauds."""
    blocks: int
    """The payments that were blocked, for which they stand."""


class Ranges(msgspec.Struct, frozen=True, kw_only=True):
    """The lowest and highest figures that any labels of the unknown blocks would give."""

    blocks: int
    """How many blocks have no label."""
    money: float
    """Their amounts."""
    expected_frauds: float
    """The sum of the scores with which they were blocked."""
    precision: Interval | None
    recall: Interval
    money_caught: Interval | None
    average_precision: Interval


class Metrics(msgspec.Struct, frozen=True, kw_only=True):
    """An alert is a review or a block. A figure that the rows cannot give is None.

    With `let_through`, the counts are estimates. With `ranges`, those stand in for the shares:
    `frauds`, `fraud_money` and `confusion` count the known labels alone, each interval takes in its
    whole range, and the curves count a block as a fraud with the chance of its score.
    """

    payments: int
    frauds: int
    alerts: int
    blocked: int
    alerts_per_day: float | None
    confusion: Confusion
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None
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
    let_through: LetThroughCost | None = None
    ranges: Ranges | None = None

    @property
    def average_precision_range(self) -> Interval:
        """The range of average precision, which is one point where every label is known."""
        if self.ranges:
            return self.ranges.average_precision
        assert self.average_precision is not None
        return self.average_precision, self.average_precision

    @property
    def expected_frauds(self) -> float:
        """The frauds that the curves and the sweep count."""
        return self.frauds + (self.ranges.expected_frauds if self.ranges else 0)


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
    counts = _Counts.of(alert, outcomes)
    confusion = _confusion(alert, outcomes)
    unknown_alerts = int((alert & outcomes.is_unknown).sum())
    alerts = confusion.true_positives + confusion.false_positives + unknown_alerts
    savings = None
    if review_cost and counts.fraud_money:
        cost = review_cost * counts.alerts + counts.money_missed
        savings = 1 - cost / min(counts.fraud_money, review_cost * counts.payments)
    levels = Levels(*HeldOut(decisions.score, outcomes).estimated())
    if outcomes.is_unknown.any():
        ranges, intervals = _ranges(decisions, outcomes)
    else:
        ranges = None
        intervals = _intervals(alert, outcomes, levels.interval(Bootstrap(outcomes)))

    def if_known(figure: float | None) -> float | None:
        return None if ranges else figure

    return Metrics(
        payments=sum(msgspec.structs.astuple(confusion)) + (ranges.blocks if ranges else 0),
        frauds=confusion.true_positives + confusion.false_negatives,
        alerts=alerts,
        blocked=min(round(outcomes.weight[decisions.is_blocked].sum()), alerts),
        alerts_per_day=alerts / outcomes.days if timed else None,
        confusion=confusion,
        accuracy=if_known(1 - (counts.missed + counts.false_alarms) / counts.payments),
        precision=if_known(counts.precision),
        recall=if_known(counts.recall),
        f1=if_known(2 * counts.caught / (counts.alerts + counts.caught + counts.missed)),
        roc_auc=if_known(levels.roc_auc()),
        average_precision=if_known(levels.average_precision()),
        average_precision_interval=intervals.average_precision,
        card_precision=cards,
        fraud_money=counts.fraud_money or None,
        money_caught=if_known(counts.share_of_money),
        savings=if_known(savings),
        precision_recall_curve=levels.precision_recall_curve(),
        roc_curve=levels.roc_curve(),
        calibration=_calibration(decisions.score, outcomes),
        days=outcomes.days if timed else None,
        recall_interval=intervals.recall,
        precision_interval=intervals.precision if alerts else None,
        money_caught_interval=intervals.money_caught if counts.fraud_money else None,
        let_through=_let_through(outcomes),
        ranges=ranges,
    )


class _Counts(NamedTuple):
    """Weighted sums, in which an unknown block is genuine."""

    payments: float
    caught: float
    missed: float
    false_alarms: float
    money_caught: float
    money_missed: float

    @classmethod
    def of(cls, alert: Flags, outcomes: Outcomes) -> "_Counts":
        frauds = outcomes.among(outcomes.fraud)
        is_caught = alert[outcomes.fraud]
        money = frauds.weight * frauds.money
        return cls(
            payments=float(outcomes.weight.sum()),
            caught=float(frauds.weight[is_caught].sum()),
            missed=float(frauds.weight[~is_caught].sum()),
            false_alarms=float(outcomes.weight[alert & ~outcomes.fraud].sum()),
            money_caught=float(money[is_caught].sum()),
            money_missed=float(money[~is_caught].sum()),
        )

    @property
    def alerts(self) -> float:
        return self.caught + self.false_alarms

    @property
    def fraud_money(self) -> float:
        return self.money_caught + self.money_missed

    @property
    def precision(self) -> float | None:
        return self.caught / self.alerts if self.alerts else None

    @property
    def recall(self) -> float:
        return self.caught / (self.caught + self.missed)

    @property
    def share_of_money(self) -> float | None:
        return self.money_caught / self.fraud_money if self.fraud_money else None


def _confusion(alert: Flags, outcomes: Outcomes) -> Confusion:
    genuine = ~outcomes.fraud & ~outcomes.is_unknown
    return Confusion(
        true_positives=round(outcomes.weight[alert & outcomes.fraud].sum()),
        false_positives=round(outcomes.weight[alert & genuine].sum()),
        false_negatives=round(outcomes.weight[~alert & outcomes.fraud].sum()),
        true_negatives=round(outcomes.weight[~alert & genuine].sum()),
    )


def _let_through(outcomes: Outcomes) -> LetThroughCost | None:
    sample = outcomes.among(outcomes.is_let_through)
    if len(sample.fraud) == 0:
        return None
    return LetThroughCost(
        payments=len(sample.fraud),
        frauds=int(sample.fraud.sum()),
        money=float(sample.money[sample.fraud].sum()),
        blocks=int((outcomes.weight == 0).sum()),
    )


class _Intervals(NamedTuple):
    recall: Interval
    precision: Interval
    money_caught: Interval
    average_precision: Interval


def _intervals(alert: Flags, outcomes: Outcomes, of_average_precision: Interval) -> _Intervals:
    """Bootstrap the figures of the alerts.

    Half a typical cluster on each side keeps an interval open where all or none were caught.
    """
    bootstrap = Bootstrap(outcomes)
    is_alert = alert[outcomes.is_clustered]
    sides = np.array([is_alert, ~is_alert], np.float64)
    draws = np.empty((RESAMPLES, 4))
    false_alarms = np.empty(RESAMPLES)
    for number in range(RESAMPLES):
        weights = bootstrap.draw()
        draws[number] = [*sides @ weights.frauds, *sides @ (weights.frauds * bootstrap.money())]
        false_alarms[number] = weights.genuine[is_alert].sum()

    money = outcomes.money[outcomes.fraud]
    typical_cluster = np.repeat([len(money), money.sum() or 1], 2) / bootstrap.clusters
    draws += typical_cluster * bootstrap.counts(np.full(draws.shape, 0.5))
    caught, missed, money_caught, money_missed = draws.T
    false_alarms += bootstrap.counts(np.full(RESAMPLES, (alert & outcomes.is_counted).sum() + 0.5))
    return _Intervals(
        recall=interval(caught / (caught + missed)),
        precision=interval(caught / (caught + false_alarms)),
        money_caught=interval(money_caught / (money_caught + money_missed)),
        average_precision=of_average_precision,
    )


def _ranges(decisions: Decisions, outcomes: Outcomes) -> tuple[Ranges, _Intervals]:
    """Work out the ranges, and intervals that reach from below the worst to above the best."""
    alert = decisions.is_alert
    counts = []
    average_precision = []
    intervals = []
    for for_alerts, for_ranking in zip(
        extremes_for_alerts(alert, outcomes),
        extremes_for_ranking(decisions.score, outcomes),
        strict=True,
    ):
        levels = Levels(decisions.score, for_ranking)
        counts.append(_Counts.of(alert, for_alerts))
        average_precision.append(levels.average_precision())
        intervals.append(_intervals(alert, for_alerts, levels.interval(Bootstrap(for_ranking))))

    worst, best = counts
    blocks = outcomes.among(outcomes.is_unknown)
    ranges = Ranges(
        blocks=len(blocks.fraud),
        money=float(blocks.money.sum()),
        expected_frauds=float(blocks.block_score.sum()),
        precision=_range(worst.precision, best.precision),
        recall=(worst.recall, best.recall),
        money_caught=_range(worst.share_of_money, best.share_of_money),
        average_precision=(min(average_precision), max(average_precision)),
    )
    ends = zip(*intervals, strict=True)
    return ranges, _Intervals._make((low, high) for (low, _), (_, high) in ends)


def _range(low: float | None, high: float | None) -> Interval | None:
    return None if low is None or high is None else (low, high)


def _calibration(score: Floats, outcomes: Outcomes) -> list[tuple[float, float, int]]:
    """Sum up each band of scores in which the unknown blocks are too few to matter."""
    band = np.searchsorted(_SCORE_BANDS, score)
    weight = outcomes.weight
    sums = zip(
        np.bincount(band, weight * score),
        np.bincount(band, outcomes.frauds),
        np.bincount(band, weight),
        np.bincount(band, outcomes.is_unknown),
        strict=True,
    )
    return [
        (float(scores / payments), float(frauds / payments), round(payments))
        for scores, frauds, payments, unknown in sums
        if payments >= _LEAST_IN_BAND and unknown <= frauds / 10
    ]
