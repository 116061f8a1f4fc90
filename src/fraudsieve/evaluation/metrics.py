"""The figures that say how good a detector is."""

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.decisions.policy import ALLOW, BLOCK, Policy
from fraudsieve.evaluation.held_out import HeldOut
from fraudsieve.evaluation.ranking import RESAMPLES, Curve, Interval, Levels, interval

CARDS_A_DAY = 100
_SCORE_BINS = (1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9)


class Confusion(msgspec.Struct, frozen=True):
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


class CardPrecision(msgspec.Struct, frozen=True):
    k: int
    value: float
    best_possible: float
    """What a perfect ranking would reach: below 1 where fewer than k cards a day have a fraud."""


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


def measure(rows: HeldOut, policy: Policy, *, timed: bool, cards: CardPrecision | None) -> Metrics:
    """`rows` must hold both classes."""
    decision = policy.decide(rows.score, rows.amount)
    alert, fraud = decision != ALLOW, rows.fraud
    frauds, alerts, caught = int(fraud.sum()), int(alert.sum()), int((alert & fraud).sum())
    confusion = Confusion(caught, alerts - caught, frauds - caught, int((~alert & ~fraud).sum()))
    money, missed = rows.amount[fraud].sum(), rows.amount[fraud & ~alert].sum()
    savings = None
    if policy.review_cost and money:
        cost = policy.review_cost * alerts + missed
        savings = float(1 - cost / min(money, policy.review_cost * len(fraud)))
    levels, intervals = Levels(rows.score, fraud), _intervals(rows, alert)
    return Metrics(
        payments=len(fraud),
        frauds=frauds,
        alerts=alerts,
        blocked=int((decision == BLOCK).sum()),
        alerts_per_day=alerts / rows.days if timed else None,
        confusion=confusion,
        accuracy=(caught + confusion.true_negatives) / len(fraud),
        precision=caught / alerts if alerts else None,
        recall=caught / frauds,
        f1=2 * caught / (alerts + frauds),
        roc_auc=levels.roc_auc(),
        average_precision=levels.average_precision(),
        average_precision_interval=levels.interval(rows.cluster[fraud]),
        card_precision=cards,
        fraud_money=float(money) if money else None,
        money_caught=float(1 - missed / money) if money else None,
        savings=savings,
        precision_recall_curve=levels.precision_recall_curve(),
        roc_curve=levels.roc_curve(),
        calibration=_calibration(rows),
        days=rows.days if timed else None,
        recall_interval=intervals[0],
        precision_interval=intervals[1] if alerts else None,
        money_caught_interval=intervals[2] if money else None,
    )


def card_precision(score: Floats, fraud: Flags, day: Ints, card: Codes, k: int) -> float:
    """The share of each day's top k cards that had a fraud. Cards once caught drop out."""
    rows = pl.DataFrame({"day": day, "card": card, "score": score, "fraud": fraud}).filter(
        card >= 0
    )
    cards = rows.group_by("day", "card", maintain_order=True).max()
    cards = cards.sort("day", "score", descending=[False, True], maintain_order=True)
    caught = np.zeros(card.max() + 1, np.bool_)
    days = cards.partition_by("day")
    for today in days:
        ranked, guilty = today["card"].to_numpy(), today["fraud"].to_numpy()
        top = np.flatnonzero(~caught[ranked])[:k]
        caught[ranked[top]] = guilty[top]
    return float(caught.sum() / (k * max(len(days), 1)))


def measure_cards(rows: HeldOut, day: Ints, card: Codes) -> CardPrecision:
    """`day` numbers the calendar days, and `card` the cards."""
    ours, perfect = (
        card_precision(score, rows.fraud, day, card, CARDS_A_DAY)
        for score in (rows.score, rows.fraud.astype(np.float64))
    )
    return CardPrecision(CARDS_A_DAY, ours, max(ours, perfect))


def _intervals(rows: HeldOut, alert: Flags) -> tuple[Interval, Interval, Interval]:
    """For recall, precision and the share of money, by the bootstrap of `ranking`.

    Half a typical cluster on each side keeps them open where all or none were caught.
    """
    rng, hit = np.random.default_rng(0), alert[rows.fraud]
    member, amount = (
        np.unique(rows.cluster[rows.fraud], return_inverse=True)[1],
        rows.amount[rows.fraud],
    )
    sums = np.array([np.bincount(member, w) for w in (hit, ~hit, hit * amount, ~hit * amount)])
    typical = np.repeat([len(member), amount.sum() or 1], 2) / sums.shape[1]
    draws = [sums @ rng.exponential(size=sums.shape[1]) for _ in range(RESAMPLES)]
    caught, missed, stopped, lost = (draws + typical * rng.gamma(0.5, size=(RESAMPLES, 4))).T
    false = rng.gamma((alert & ~rows.fraud).sum() + 0.5, size=RESAMPLES)
    pairs = (caught, missed), (caught, false), (stopped, lost)
    recall, precision, money = (interval(good / (good + bad)) for good, bad in pairs)
    return recall, precision, money


def _calibration(rows: HeldOut) -> list[tuple[float, float, int]]:
    codes = np.searchsorted(_SCORE_BINS, rows.score)
    scores, frauds, counts = (np.bincount(codes, w) for w in (rows.score, rows.fraud, None))
    return [
        (float(score / count), float(fraud / count), int(count))
        for score, fraud, count in zip(scores, frauds, counts, strict=True)
        if count >= 10
    ]
