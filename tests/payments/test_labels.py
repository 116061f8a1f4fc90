"""The one rule for which verdict stands, against a plain loop and through each way in."""

from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.durations import DAY, NEVER
from fraudsieve.payments.labels import LabelSource, Verdicts, standing
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

REPORTS = (LabelSource.DISPUTE, LabelSource.REVIEW)
REVIEWS = (LabelSource.REVIEW, LabelSource.LOGGED_REVIEW)


class Verdict(NamedTuple):
    payment: int
    fraud: bool
    source: int
    time: int
    recency: int


verdict_lists = st.lists(
    st.builds(
        Verdict,
        payment=st.integers(0, 2),
        fraud=st.booleans(),
        source=st.sampled_from(LabelSource),
        time=st.sampled_from([NEVER, 1, 2, 3]),
        recency=st.integers(0, 2),
    ),
    min_size=1,
    max_size=10,
)


def labels_of(verdicts):
    payment, fraud, source, time, recency = map(np.array, zip(*verdicts, strict=True))
    result = standing(Verdicts(payment, fraud, source, time, time, recency))
    labels = zip(result.fraud, result.label_time, result.source, strict=True)
    return dict(zip(result.payment, labels, strict=True))


def is_dispute(verdict):
    is_logged_fraud = verdict.source == LabelSource.LOGGED_DISPUTE and verdict.fraud
    return is_logged_fraud or verdict.source == LabelSource.DISPUTE


def label_by_loop(verdicts):
    def time_of(verdict):
        has_dated_twin = any(v.source == verdict.source and v.time != NEVER for v in verdicts)
        if verdict.time == NEVER and (verdict.source not in REPORTS or has_dated_twin):
            return 0
        return verdict.time

    dispute_times = [time_of(verdict) for verdict in verdicts if is_dispute(verdict)]

    def rank(verdict):
        time = time_of(verdict)
        gives_way = verdict.source in REVIEWS and bool(dispute_times)
        if gives_way and (verdict.time == NEVER or 0 in dispute_times):
            time = 0
        return (
            verdict.source != LabelSource.ASSUMED,
            time,
            not gives_way,
            verdict.source in REPORTS,
            verdict.source == LabelSource.DISPUTE or verdict.source == LabelSource.LOGGED_REVIEW,
            verdict.recency,
            verdict.fraud,
        )

    ranked = sorted(verdicts, key=rank, reverse=True)
    run = list(takewhile(lambda verdict: verdict.fraud == ranked[0].fraud, ranked))
    first = min(run, key=lambda verdict: verdict.time)
    return ranked[0].fraud, first.time, first.source


@settings(max_examples=300)
@given(verdict_lists)
def test_the_rule_agrees_with_a_plain_loop(verdicts):
    payments = {verdict.payment for verdict in verdicts}
    expected = {p: label_by_loop([v for v in verdicts if v.payment == p]) for p in payments}
    assert labels_of(verdicts) == expected


@given(verdict_lists, st.randoms())
def test_neither_the_order_nor_a_retry_matters(verdicts, random):
    again = random.sample(verdicts, len(verdicts)) + random.choices(verdicts, k=3)
    assert labels_of(again) == labels_of(verdicts)


@settings(max_examples=300)
@given(verdict_lists)
def test_a_review_changes_a_disputed_label_only_if_it_is_dated_after_every_dispute(verdicts):
    verdicts = [verdict._replace(payment=0) for verdict in verdicts]
    dispute_times = [verdict.time for verdict in verdicts if is_dispute(verdict)]
    others = [verdict for verdict in verdicts if verdict.source not in REVIEWS]
    no_later = [
        verdict
        for verdict in verdicts
        if verdict.source in REVIEWS and dispute_times
        if verdict.time == NEVER or verdict.time <= max(dispute_times)
    ]
    if others:
        assert labels_of(others + no_later)[0][0] == labels_of(others)[0][0]


def day(number):
    return None if number is None else datetime(2025, 1, number, 12)


def log_with(fraud, label_day):
    return pl.DataFrame({
        "id": ["a", "b"],
        "time": [day(1), day(2)],
        "is_fraud": [fraud, 1],
        "reported_at": [day(label_day), day(6)],
    })  # fmt: skip


def first_label(data, *reports):
    labels = pl.DataFrame(
        [("a", verdict, day(number)) for verdict, number in reports],
        {"id": str, "verdict": int, "date": pl.Datetime},
        orient="row",
    )
    log = load_log(data, Hints(), labels if reports else None).log
    days = None if log.label_time[0] == NEVER else (log.label_time[0] - log.time[0]) // DAY + 1
    return log.label[0], days


def test_the_latest_verdict_stands_whether_the_log_or_a_report_gives_it():
    assert first_label(log_with(1, 9), (0, 5)) == (1, 9)
    assert first_label(log_with(1, 9), (0, 12)) == (0, 12)
    assert first_label([log_with(1, 9), log_with(0, 12)]) == (0, 12)


def test_a_report_without_a_date_overrides_the_log():
    assert first_label(log_with(1, 9), (0, None)) == (0, None)


def test_a_repeated_verdict_keeps_its_first_time_and_a_renewed_one_does_not():
    assert first_label(log_with(0, None), (1, 5), (1, 9)) == (1, 5)
    assert first_label([log_with(1, 5), log_with(1, 9)]) == (1, 5)
    assert first_label(log_with(0, None), (1, 5), (1, 9), (0, 7)) == (1, 9)
