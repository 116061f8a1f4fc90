"""The business case: what decisions gain against doing nothing, and whom they wrongly block.

A review is taken to stop a fraud and to let a genuine payment through. A block needs no review.
"""

from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.decisions.decisions import NO_REASONS, Decisions
from fraudsieve.durations import DAY
from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.evaluation.unknown_blocks import extremes_for_alerts
from fraudsieve.io.times import counts_from_zero
from fraudsieve.payments.entities import NOBODY
from fraudsieve.settings import Costs

_DAYS_A_MONTH = 30  # where times have no calendar


class Ledger(msgspec.Struct, frozen=True, kw_only=True):
    """What the decisions of one period gained and cost. A cost that is not given counts as 0."""

    reviews: float
    blocks: float
    loss_avoided: float
    """The amounts of the frauds that raised an alert, with their dispute costs."""
    cost_of_reviews: float
    cost_of_wrong_blocks: float
    net: float
    """Against allowing every payment."""

    @classmethod
    def of(
        cls,
        costs: Costs,
        *,
        alerts: float,
        blocks: float,
        caught: float,
        money_caught: float,
        wrong_blocks: float,
        money_wrongly_blocked: float,
    ) -> "Ledger":
        """Put prices on the counts of some decisions."""
        reviews = max(alerts - blocks, 0.0)
        loss_avoided = costs.of_frauds(money_caught, caught)
        cost_of_reviews = reviews * (costs.review_cost or 0)
        cost_of_wrong_blocks = costs.of_wrong_blocks(money_wrongly_blocked, wrong_blocks)
        return cls(
            reviews=reviews,
            blocks=blocks,
            loss_avoided=loss_avoided,
            cost_of_reviews=cost_of_reviews,
            cost_of_wrong_blocks=cost_of_wrong_blocks,
            net=loss_avoided - cost_of_reviews - cost_of_wrong_blocks,
        )


class Month(msgspec.Struct, frozen=True):
    """One calendar month, or 30 days where times have no calendar."""

    name: str
    days: int
    """How many of its days the payments span."""
    is_part: bool
    ledger: Ledger


class WrongBlocks(msgspec.Struct, frozen=True, kw_only=True):
    """The genuine payments that were blocked."""

    payments: float
    money: float
    customers: float | None
    """How many customers made them. None where the log names neither customers nor payers."""
    share_of_customers: float | None
    """Of all customers with a genuine payment."""


class BusinessRanges(msgspec.Struct, frozen=True):
    """The least and the most that any labels of the unknown blocks would give."""

    net: Interval
    wrong_blocks: tuple[WrongBlocks, WrongBlocks]


class BusinessCase(msgspec.Struct, frozen=True, kw_only=True):
    """What some decisions are worth at the user's costs."""

    costs: Costs
    total: Ledger
    months: list[Month]
    wrong_blocks: WrongBlocks
    ranges: BusinessRanges | None = None
    """Where blocks have no label. The other figures are then estimates from their scores."""


def business_case(
    decisions: Decisions, outcomes: Outcomes, costs: Costs, start: int | None = None
) -> BusinessCase:
    """Price decisions by their outcomes, in all and month by month.

    Parameters
    ----------
    decisions, outcomes
        Of the same payments.
    costs
        What a review, a dispute and a wrongly blocked payment cost.
    start
        The time of the first payment. Without it there are no months.
    """
    ranges = _ranges(decisions, outcomes, costs)
    decisions, outcomes = with_estimated_labels(decisions, outcomes)
    alerts = np.flatnonzero(decisions.is_alert)
    is_blocked = decisions.is_blocked
    months = []
    if start is not None:
        day = (start + np.rint(outcomes.day * DAY).astype(np.int64)) // DAY
        for span in _months(int(day.min()), int(day.max())):
            picks = alerts[(day[alerts] >= span.first_day) & (day[alerts] <= span.last_day)]
            ledger = _ledger(outcomes.among(picks), is_blocked[picks], costs)
            months.append(Month(span.name, span.days, span.days < span.whole_days, ledger))
    return BusinessCase(
        costs=costs.costs,
        total=_ledger(outcomes.among(alerts), is_blocked[alerts], costs),
        months=months,
        wrong_blocks=GoodCustomers(outcomes).blocked_at(np.flatnonzero(is_blocked)),
        ranges=ranges,
    )


def with_estimated_labels(decisions: Decisions, outcomes: Outcomes) -> tuple[Decisions, Outcomes]:
    """Count each block without a label as a fraud with the chance of its score at the time."""
    if not outcomes.is_unknown.any():
        return decisions, outcomes
    rows, estimated = outcomes.split_by(outcomes.block_score)
    return decisions._replace(reasons=NO_REASONS).among(rows), estimated


def _ranges(decisions: Decisions, outcomes: Outcomes, costs: Costs) -> BusinessRanges | None:
    if not outcomes.is_unknown.any():
        return None
    worst, best = (
        business_case(decisions, extreme, costs)
        for extreme in extremes_for_alerts(decisions.is_alert, outcomes)
    )
    return BusinessRanges(
        (worst.total.net, best.total.net), (best.wrong_blocks, worst.wrong_blocks)
    )


def _ledger(alerts: Outcomes, is_blocked: Flags, costs: Costs) -> Ledger:
    wrong_blocks = alerts.weight * (is_blocked & ~alerts.fraud)
    return Ledger.of(
        costs,
        alerts=float(alerts.weight.sum()),
        blocks=float(alerts.weight @ is_blocked),
        caught=float(alerts.frauds.sum()),
        money_caught=float(alerts.frauds @ alerts.money),
        wrong_blocks=float(wrong_blocks.sum()),
        money_wrongly_blocked=float(wrong_blocks @ alerts.money),
    )


class GoodCustomers:
    """The customers with a genuine payment, counted once for any number of sets of blocks."""

    def __init__(self, outcomes: Outcomes) -> None:
        self._outcomes = outcomes
        self._count: float | None = None
        if (outcomes.customer != NOBODY).any():
            self._count = self._count_among(np.flatnonzero(~outcomes.fraud))

    def blocked_at(self, blocked: Ints) -> WrongBlocks:
        """Count the harm of blocking the payments at these positions."""
        picks = blocked[~self._outcomes.fraud[blocked]]
        genuine = self._outcomes.among(picks)
        customers = self._count_among(picks) if self._count else None
        return WrongBlocks(
            payments=float(genuine.weight.sum()),
            money=float(genuine.weight @ genuine.money),
            customers=customers,
            share_of_customers=min((customers or 0) / self._count, 1) if self._count else None,
        )

    def _count_among(self, picks: Ints) -> float:
        """Count each customer at the weight of its likeliest payment, and each blank apart."""
        customer = self._outcomes.customer[picks]
        weight: Floats = self._outcomes.weight[picks]
        is_named = (customer != NOBODY) & (weight > 0)
        least_weight = np.full(customer.max(initial=0) + 1, np.inf)
        np.minimum.at(least_weight, customer[is_named], weight[is_named])
        return float(least_weight[np.isfinite(least_weight)].sum() + weight[~is_named].sum())


class _Span(NamedTuple):
    """The days of one month that some payments span."""

    name: str
    first_day: int
    last_day: int
    whole_days: int

    @property
    def days(self) -> int:
        return self.last_day - self.first_day + 1


def _months(first_day: int, last_day: int) -> list[_Span]:
    """Cut the days, which count from the zero of time, where months start."""
    if counts_from_zero(first_day * DAY):
        numbers = np.arange(first_day // _DAYS_A_MONTH, last_day // _DAYS_A_MONTH + 2)
        starts = (numbers * _DAYS_A_MONTH).tolist()
        names = [f"days {start} to {start + _DAYS_A_MONTH - 1}" for start in starts]
    else:
        first, last = np.array([first_day, last_day], "datetime64[D]").astype("datetime64[M]")
        months = np.arange(first, last + 2)
        starts = months.astype("datetime64[D]").astype(np.int64).tolist()
        names = months.astype(str).tolist()
    return [
        _Span(name, max(start, first_day), min(end - 1, last_day), end - start)
        for name, start, end in zip(names, starts, starts[1:], strict=False)
    ]
