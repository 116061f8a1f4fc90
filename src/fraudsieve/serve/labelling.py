"""Taking posted labels into the log. Memory learns of them when it next follows the log."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fraudsieve.payments import labels
from fraudsieve.payments.labels import LabelSource, Verdicts
from fraudsieve.schema.schema import Schema
from fraudsieve.serve.refusals import RequestError, in_field, in_item, unknown_payment
from fraudsieve.serve.requests import PostedLabel
from fraudsieve.serve.stream_clock import StreamClock
from fraudsieve.store.events import Outcome, Payment
from fraudsieve.store.interface import Store
from fraudsieve.store.queries import as_labels, verdicts_on


class _Report(NamedTuple):
    label: PostedLabel
    payment: Payment


def append_labels(
    store: Store, clock: StreamClock, schema: Schema, request: object, posted: Sequence[PostedLabel]
) -> None:
    """Append all the labels that were read from a request, or refuse it and append none."""
    payments = store.payments_by_id([label.id for label in posted])
    reports = []
    for place, label in enumerate(posted):
        try:
            reports.append(_checked(store, clock, label, payments.get(label.id)))
        except RequestError as error:
            raise in_item(error, request, place) from None

    store.append([
        Outcome(payment.sequence, label.failed)
        for label, payment in reports
        if label.failed is not None
    ])  # fmt: skip
    reports = [report for report in reports if report.label.fraud is not None]
    newest = clock.newest(store)
    for distinct in _cut_before_repeats(reports):
        verdicts = _as_verdicts(distinct, newest, schema)
        is_undated = np.array([report.label.time is None for report in distinct])
        undated = verdicts.take(is_undated)
        undated = labels.dated_on_arrival(undated, verdicts_on(store, undated.payment))
        store.append(as_labels(Verdicts.concat([verdicts.take(~is_undated), undated])))


def _checked(
    store: Store, clock: StreamClock, label: PostedLabel, payment: Payment | None
) -> _Report:
    if payment is None:
        raise unknown_payment()
    if label.time is not None and label.time < payment.time:
        raise in_field("time", "is before the payment's own.")
    if label.time is not None and clock.is_far_ahead(store, label.time):
        raise in_field("time", "lies far in the future.")
    return _Report(label, payment)


def _cut_before_repeats(reports: Sequence[_Report]) -> Iterator[list[_Report]]:
    """Cut into parts with no payment twice, since a label may depend on the one before it."""
    part: dict[int, _Report] = {}
    for report in reports:
        if report.payment.sequence in part:
            yield [*part.values()]
            part = {}
        part[report.payment.sequence] = report
    if part:
        yield [*part.values()]


def _as_verdicts(reports: Sequence[_Report], newest: int, schema: Schema) -> Verdicts:
    given_at = []
    label_time = []
    for label, payment in reports:
        time = max(newest, payment.time) if label.time is None else label.time
        is_undated_review = label.time is None and label.source is LabelSource.REVIEW
        given_at.append(payment.time if is_undated_review else time)
        label_time.append(labels.posted_label_time(time, payment.time, schema))
    return Verdicts(
        payment=np.array([report.payment.sequence for report in reports]),
        fraud=np.array([report.label.fraud for report in reports]),
        source=np.array([report.label.source for report in reports], np.int8),
        given_at=np.array(given_at),
        label_time=np.array(label_time),
        recency=np.zeros(len(reports), np.int64),
    )
