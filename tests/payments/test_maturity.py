from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import fraudsieve
from fraudsieve.durations import DAY
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

TAIL = pl.col("time") > pl.col("time").max() - timedelta(days=20)
FRAUD = pl.col("is_fraud") == 1


@pytest.fixture(scope="module")
def log():
    return fraudsieve.simulate(60_000, days=120, seed=2)


def cut_days(frame, **hints):
    found = load_log(frame, Hints(**hints))
    return (found.log.time[-1] - found.log.time[found.usable[-1]]) / DAY, " ".join(found.notes)


def with_label_times(log, exported):
    lag = pl.Series(np.random.default_rng(0).uniform(10, 21, len(log)) * DAY).cast(pl.Int64)
    reported = pl.col("time") + pl.duration(microseconds=lag)
    known = FRAUD & (reported <= pl.col("time").max() + timedelta(days=exported))
    return log.with_columns(is_fraud=known, reported_at=pl.when(known).then(reported))


def test_a_fully_labelled_tail_is_used_unless_a_lull_looks_like_a_lag():
    used = [cut_days(fraudsieve.simulate(30_000, seed=seed)) == (0, "") for seed in range(20)]
    assert sum(used) >= 19


def test_label_times_show_whether_the_tail_is_complete(log):
    days, note = cut_days(with_label_times(log, exported=0))
    assert days == pytest.approx(20, abs=1.5)
    assert "label times" in note
    assert cut_days(with_label_times(log, exported=60)) == (0, "")


@pytest.mark.parametrize("blank", [TAIL, TAIL & ~FRAUD])
def test_a_tail_of_blanks_is_not_used(log, blank):
    days, note = cut_days(log.with_columns(pl.when(~blank).then("is_fraud")))
    assert days == pytest.approx(20, abs=0.1)
    assert "blank" in note


def test_scattered_blanks_cut_nothing(log):
    frame = log.with_columns(pl.when(pl.int_range(pl.len()) % 7 > 0).then("is_fraud"))
    found = load_log(frame, Hints())
    assert len(found.usable) == frame["is_fraud"].count()


def test_a_fall_in_the_fraud_rate_is_not_used(log):
    missing = TAIL & (pl.int_range(pl.len()) % 8 > 0)
    days, note = cut_days(log.with_columns(is_fraud=FRAUD & ~missing), label_delay="30d")
    assert days == pytest.approx(20, abs=3)
    assert "fraud rate falls" in note


def test_a_cut_is_no_longer_than_the_delay(log):
    days, note = cut_days(log.with_columns(is_fraud=FRAUD & ~TAIL), label_delay="7d")
    assert days == pytest.approx(6.5, abs=0.6)
    assert "which a label delay of 7 days does not explain" in note


@pytest.mark.parametrize("exported", [5, 12])
def test_labels_that_are_somewhat_newer_leave_the_rest_of_the_delay_unjudged(log, exported):
    days, _ = cut_days(with_label_times(log, exported))
    assert days == pytest.approx(20 - exported, abs=1.5)


@pytest.mark.parametrize("exported", [0, 5])
@pytest.mark.parametrize("years", ["1y", "70y"])
def test_a_stray_label_time_does_not_make_the_labels_final(log, exported, years):
    clean = with_label_times(log, exported)
    is_stray = pl.int_range(pl.len()).is_in(clean["is_fraud"].arg_true().head(2).to_list())
    mistyped = pl.when(is_stray).then(pl.col("reported_at").dt.offset_by(years))
    frame = clean.with_columns(mistyped.otherwise("reported_at"))
    assert cut_days(frame) == cut_days(clean)
