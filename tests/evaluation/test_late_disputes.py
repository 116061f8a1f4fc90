import numpy as np
import polars as pl
import pytest

from fraudsieve.durations import DAY, NEVER
from fraudsieve.evaluation.late_disputes import allowing_for_late_disputes, share_known
from fraudsieve.payments.arrival import estimate_arrival
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.log import Log
from fraudsieve.schema.schema import Schema

ROWS = 20_000
TIME = np.linspace(0, 300 * DAY, ROWS).astype(np.int64)


def log_of(is_known, label_time):
    return Log(
        schema=Schema(columns={}, entities=[]),
        time=TIME,
        amount=np.ones(ROWS),
        label=is_known.astype(np.int8),
        label_time=np.where(is_known, label_time, NEVER),
        label_source=np.full(ROWS, LabelSource.DISPUTE, np.int8),
        failed=np.zeros(ROWS, bool),
        served=None,
        frame=pl.DataFrame({"row": np.arange(ROWS)}),
    )


def test_the_share_of_frauds_that_are_known_is_estimated_from_label_times():
    rng = np.random.default_rng(0)
    is_fraud = rng.random(ROWS) < 0.5
    disputed_at = TIME + (rng.lognormal(np.log(30), 0.5, ROWS) * DAY).astype(np.int64)
    is_known = is_fraud & (disputed_at <= TIME[-1])
    log = log_of(is_known, disputed_at)
    arrival = estimate_arrival(log)
    rows = np.flatnonzero((TIME > 210 * DAY) & (TIME < 245 * DAY))
    truth = is_known[rows].sum() / is_fraud[rows].sum()
    assert truth < 0.97
    assert share_known(log, rows, arrival) == pytest.approx(truth, abs=0.02)
    assert share_known(log_of(is_known, NEVER), rows, arrival) == 1


def test_only_the_tops_of_the_precisions_rise(detector):
    before = detector.summary_.metrics
    after, (note,) = allowing_for_late_disputes(detector.summary_, 0.95)
    for name in ("precision_interval", "average_precision_interval"):
        low, high = getattr(before, name)
        assert getattr(after.metrics, name) == (low, min(high / 0.95, 1))
    assert after.metrics.recall_interval == before.recall_interval
    assert "About 5% of the judged frauds" in str(note)
