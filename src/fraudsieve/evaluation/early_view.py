"""Making the early view of payments whose labels are not mature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.durations import DAY
from fraudsieve.evaluation.dispute_scan import DisputeScan, HighDisputes
from fraudsieve.evaluation.early import (
    ArrivalSource,
    DayOfDecisions,
    EarlyDisputes,
    EarlyView,
    Estimate,
    ReviewVerdicts,
)
from fraudsieve.io.times import show
from fraudsieve.payments.arrival import Arrival, estimate_arrival, labels_as_of
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.log import Log

_FRAUDS_FOR_A_CURVE = 30


class _Decided(NamedTuple):
    """What was done with each payment."""

    score: Floats
    is_reviewed: Flags
    is_blocked: Flags
    is_let_through: Flags

    @classmethod
    def of(cls, payments: Log, decisions: Decisions) -> "_Decided":
        """Take the recorded decisions if the payments were served, and else the model's."""
        served = payments.served
        if served is None or not served.is_live.all():
            is_reviewed = decisions.is_alert & ~decisions.is_blocked
            none = np.zeros(len(payments), np.bool_)
            return cls(decisions.score, is_reviewed, decisions.is_blocked, none)
        score = np.where(np.isnan(served.score), decisions.score, served.score)
        return cls(score, served.is_reviewed, served.is_blocked, served.is_let_through)

    @property
    def is_alert(self) -> Flags:
        return self.is_reviewed | self.is_blocked | self.is_let_through


def early_view(
    log: Log, rows: Ints, decisions: Decisions, trained: Arrival | None, bins: Sequence[pl.Series]
) -> EarlyView:
    """Sum up the young payments at these sorted rows of a log that has times.

    Parameters
    ----------
    log, rows
        The payments, within their history.
    decisions
        The model's, on those rows.
    trained
        How disputes arrived in the training log, if it had label times.
    bins
        Those rows' BINs, which the log holds only as keys or not at all.
    """
    payments = log[rows]
    assert payments.time is not None
    decided = _Decided.of(payments, decisions)
    as_served = payments.served is not None and bool(payments.served.is_live.all())
    arrival, source = arrival_for(log, trained)
    is_allowed = ~decided.is_alert
    expected = decided.score * arrival.share_by(labels_as_of(log) - payments.time) * is_allowed
    is_disputed = payments.is_fraud & ~payments.has_review & is_allowed

    disputes = None
    if as_served or payments.is_labelled.any():
        allowed = np.flatnonzero(is_allowed)
        expected_in_all = float(decided.score[allowed].sum())
        findings = HighDisputes(False, [])
        if is_disputed.any():
            bins = [column.gather(allowed) for column in bins]
            scan = DisputeScan(log, rows[allowed], is_disputed[allowed], expected[allowed], bins)
            # An assumed curve may be far too slow.
            findings = scan.run(expected_in_all if source == "assumed" else float(expected.sum()))
        disputes = EarlyDisputes(
            payments=len(allowed),
            disputes=int(is_disputed.sum()),
            expected=float(expected.sum()),
            expected_in_all=expected_in_all,
            arrival=source,
            run_high=findings.run_high,
            segments=findings.segments,
        )
    return EarlyView(
        payments=len(rows),
        start=show(payments.time[0]),
        end=show(payments.time[-1]),
        as_served=as_served,
        days=_days(payments.time, decided, is_disputed, expected),
        estimate=_estimate(decided),
        reviews=_reviews(payments, decided),
        disputes=disputes,
        alarm=disputes is not None and (disputes.run_high or bool(disputes.segments)),
    )


def arrival_for(log: Log, trained: Arrival | None) -> tuple[Arrival, ArrivalSource]:
    """Take the curve of the training log, else estimate this log's, else assume one."""
    if trained:
        return trained, "training"
    if log.is_fraud.sum() >= _FRAUDS_FOR_A_CURVE and (estimated := estimate_arrival(log)):
        return estimated, "evaluated"
    return Arrival.assumed(log.delay), "assumed"


def _days(
    time: Ints, decided: _Decided, is_disputed: Flags, expected: Floats
) -> list[DayOfDecisions]:
    days, starts = np.unique(time // DAY, return_index=True)
    return [
        DayOfDecisions(
            day=show(day * DAY).rpartition(" ")[0],
            payments=int(stop - start),
            reviewed=int(decided.is_reviewed[start:stop].sum()),
            blocked=int(decided.is_blocked[start:stop].sum()),
            let_through=int(decided.is_let_through[start:stop].sum()),
            expected_frauds=float(decided.score[start:stop].sum()),
            disputes=int(is_disputed[start:stop].sum()),
            expected_disputes=float(expected[start:stop].sum()),
        )
        for day, start, stop in zip(days, starts, [*starts[1:], len(time)], strict=True)
    ]


def _estimate(decided: _Decided) -> Estimate:
    frauds = float(decided.score.sum())
    caught = float(decided.score[decided.is_alert].sum())
    alerts = int(decided.is_alert.sum())
    return Estimate(
        frauds=frauds,
        caught=caught,
        alerts=alerts,
        precision=caught / alerts if alerts else None,
        recall=caught / frauds if frauds else None,
    )


def _reviews(payments: Log, decided: _Decided) -> ReviewVerdicts | None:
    has_verdict = payments.has_review
    if not has_verdict.any():
        return None
    has_no_word = ~payments.is_labelled | (payments.label_source == LabelSource.ASSUMED)
    return ReviewVerdicts(
        frauds=int((has_verdict & payments.is_fraud).sum()),
        genuine=int((has_verdict & ~payments.is_fraud).sum()),
        expected_frauds=float(decided.score[has_verdict].sum()),
        waiting=int((decided.is_reviewed & has_no_word).sum()),
    )
