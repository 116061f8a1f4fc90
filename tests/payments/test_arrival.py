import numpy as np
import polars as pl
import pytest

from fraudsieve.durations import DAY
from fraudsieve.payments.arrival import Arrival, truncated_distribution
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

START = np.datetime64("2025-01-01", "us")


def loaded(lag_days, days=120, **columns):
    """Read a log of 6,000 payments, a third of them frauds, as it stood on its last day."""
    time = np.linspace(0, days * DAY, len(lag_days)).astype(np.int64)
    reported = time + (lag_days * DAY).astype(np.int64)
    is_known = (np.arange(len(time)) % 3 == 0) & (reported <= time[-1])
    frame = pl.DataFrame({
        "time": START + time,
        "amount": np.random.default_rng(1).gamma(2, 30, len(time)).round(2),
        "is_fraud": is_known,
        "reported_at": pl.Series(START + reported).set(pl.Series(~is_known), None),
        **columns,
    })  # fmt: skip
    return load_log(frame, Hints())


def test_the_estimator_agrees_with_its_definition():
    rng = np.random.default_rng(0)
    lag = rng.integers(0, 40, 600)
    age = rng.integers(0, 90, 600)
    lag, age = lag[lag <= age], age[lag <= age]
    lags, shares = truncated_distribution(lag, age)
    for each, share in zip(lags, shares, strict=True):
        later = lags[lags > each]
        hazards = [(lag == t).sum() / ((lag <= t) & (t <= age)).sum() for t in later]
        assert share == pytest.approx(np.prod(1 - np.array(hazards)))


def test_slow_disputes_count_although_few_of_them_have_come():
    found = loaded(np.random.default_rng(0).uniform(10, 90, 6000))
    assert found.log.delay / DAY == pytest.approx(82, abs=4)
    shares = found.arrival.share_by(np.array([5, 30, 50, 100]) * DAY)
    assert shares == pytest.approx([0, 0.25, 0.5, 1], abs=0.06)


def test_prompt_verdicts_beside_slow_disputes_do_not_shorten_the_delay():
    rng = np.random.default_rng(0)
    is_reviewed = rng.random(6000) < 0.93
    found = loaded(np.where(is_reviewed, 0.1, rng.uniform(20, 63, 6000)), days=300)
    assert found.log.delay / DAY == pytest.approx(59, abs=3)


def test_labels_that_all_come_within_days_are_disputes():
    found = loaded(np.random.default_rng(0).uniform(0, 3.2, 6000))
    assert found.log.delay == 3 * DAY


def test_the_assumed_curve_has_the_delay():
    assert Arrival.assumed(30 * DAY).delay == 30 * DAY
    assert Arrival.assumed(0).share_by(np.array([0, DAY])).tolist() == [1, 1]


@pytest.mark.parametrize(("days", "is_doubted"), [(40, True), (150, False)])
def test_a_note_doubts_a_delay_that_is_nearly_as_long_as_the_log(days, is_doubted):
    found = loaded(np.random.default_rng(0).uniform(3, 90, 6000), days=days)
    assert ("the label delay may be far more" in " ".join(found.notes)) == is_doubted
