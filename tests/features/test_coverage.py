from datetime import timedelta

import polars as pl
import pytest

from fraudsieve import InputError

TIME = pl.col("time")


def test_no_history_is_refused_with_the_dates(detector, later):
    with pytest.raises(InputError, match=r"97 days.* from 2025-02-03 .* to 2025-05-11.*`history`"):
        detector.score(later)
    assert len(detector.score(later, cold_start=True)) == len(later)


def test_one_day_of_history_is_refused(detector, past, later):
    with pytest.raises(InputError, match="to 2025-05-10"):
        detector.score(later, history=past.filter(pl.datetime(2025, 5, 10) <= TIME))


def test_a_missing_week_is_refused(detector, past, later):
    holed = past.filter(~TIME.is_between(pl.datetime(2025, 4, 1), pl.datetime(2025, 4, 8)))
    with pytest.raises(InputError, match=r"from 2025-03-31 .* to 2025-04-08"):
        detector.score(later, history=holed)


def test_history_without_labels_is_refused(detector, past, later):
    with pytest.raises(InputError, match="have no labels"):
        detector.score(later, history=past.drop("is_fraud"))


def test_labels_may_be_missing_for_as_long_as_they_take(detector, past, later, scores):
    week = later.filter(TIME.min() + timedelta(days=7) > TIME).drop("is_fraud")
    assert detector.score(week, history=past).equals(scores[: len(week)])


def test_a_hole_before_the_look_back_does_not_matter(detector, past, later, scores):
    holed = past.filter(~TIME.is_between(pl.datetime(2025, 1, 5), pl.datetime(2025, 1, 25)))
    assert detector.score(later, history=holed).equals(scores)


def test_the_training_log_is_its_own_history(detector, past):
    assert len(detector.score(past.head(3000))) == 3000
