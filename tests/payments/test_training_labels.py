"""What a model may learn from each payment at an origin of the walk."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.durations import DAY
from fraudsieve.evaluation.origins import place_origins
from fraudsieve.evaluation.split import split_rows
from fraudsieve.payments.loading import load_log
from fraudsieve.payments.training_labels import TrainingLabels
from fraudsieve.settings import Hints

START = np.datetime64(datetime(2025, 1, 1), "us")
RATE = 0.1


def disputed_log(seed, rows=4000, days=400, slowest=40):
    """Payments on whole days, so that many tie, with the disputes that had come by the last."""
    rng = np.random.default_rng(seed)
    day = np.sort(rng.integers(days, size=rows))
    disputed_on = day + rng.integers(slowest // 4, slowest, size=rows)
    is_known = (rng.random(rows) < RATE) & (disputed_on < days)
    frame = pl.DataFrame({
        "time": START + day * np.timedelta64(1, "D"),
        "amount": rng.lognormal(3, 1, rows).round(2),
        "is_fraud": is_known,
        "label_time": START + disputed_on * np.timedelta64(1, "D"),
    })  # fmt: skip
    frame = frame.with_columns(pl.when("is_fraud").then("label_time"))
    return load_log(frame, Hints(label_time="label_time"))


@settings(max_examples=15)
@given(seed=st.integers(0, 1000), slowest=st.integers(4, 60))
def test_an_origin_knows_no_later_payment_and_no_later_label(seed, slowest):
    loaded = disputed_log(seed, slowest=slowest)
    log = loaded.log
    labels = TrainingLabels.of(loaded, seed)
    origins = place_origins(labels, split_rows(log, loaded.usable, seed))
    assert origins.head_start == 0
    end_of_last = 0
    for origin in origins.in_order:
        start = log.time[origin.stretch[0]]
        assert log.time[origin.rows].max() < start
        assert end_of_last < start
        end_of_last = log.time[origin.stretch[-1]]
        fraud, _ = labels.known(origin.rows, origin.labels_by)
        was_disputed = log.is_fraud[origin.rows] & (log.label_time[origin.rows] < start)
        assert np.array_equal(fraud, was_disputed)
        assert np.isin(origin.stretch, loaded.usable).all()


@pytest.mark.parametrize("days_ago", [None, 100])
def test_weights_restore_the_fraud_rate_of_young_payments(days_ago):
    loaded = disputed_log(0, rows=200_000, slowest=80)
    labels = TrainingLabels.of(loaded, 0)
    time = loaded.log.time
    moment = None if days_ago is None else time[-1] - days_ago * DAY
    age = (moment or time[-1]) - time[labels.rows]
    fraud, weight = labels.known(labels.rows[(age > 25 * DAY) & (age < 55 * DAY)], moment)
    assert fraud.mean() < 0.5 * RATE
    assert np.average(fraud, weights=weight) == pytest.approx(RATE, rel=0.2)


def test_a_short_log_gets_its_labels_early_and_says_so():
    loaded = disputed_log(0, days=150, slowest=80)
    labels = TrainingLabels.of(loaded, 0)
    origins = place_origins(labels, split_rows(loaded.log, loaded.usable, 0))
    assert origins.head_start > 0
    assert "may be hopeful" in str(origins.notes[0])
