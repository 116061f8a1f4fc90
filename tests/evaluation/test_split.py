import polars as pl
import pytest

import fraudsieve
from fraudsieve.durations import DAY
from fraudsieve.evaluation.split import split_rows
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints


def split_of(frame):
    found = load_log(frame, Hints(label_delay="7d"))
    return found.log, split_rows(found.log, found.usable, seed=0)


def test_parts_follow_time_with_the_delay_between_them(past):
    log, split = split_of(past.with_columns(pl.col("time").dt.date()))
    assert log.time[split.validation[0]] - log.time[split.fit[-1]] > 7 * DAY
    assert log.time[split.test[0]] - log.time[split.known[-1]] > 7 * DAY
    for part in (split.validation, split.test):
        assert log.time[part[0] - 1] < log.time[part[0]]
    assert split.notes == []


def test_a_short_log_gets_a_shorter_gap(past):
    _, split = split_of(past.head(6000))
    assert 3 * DAY < split.gap < 5 * DAY


def test_without_time_cards_and_duplicates_stay_on_one_side(past):
    table = past.select("card_id", "amount", "is_fraud").with_columns(
        pl.col("amount") + pl.int_range(pl.len()) / 1e7
    )
    twins = table.head(8).with_columns(card_id=None)
    log, split = split_of(pl.concat([table, twins]))
    for column in ("card_id", "amount"):
        fit, validation, test = (
            set(log.frame[column].gather(part).drop_nulls()) for part in split[:3]
        )
        assert len(fit | validation | test) == len(fit) + len(validation) + len(test)
    shares = [log.label[part].sum() / log.label.sum() for part in split[:3]]
    assert shares == pytest.approx([0.6, 0.2, 0.2], abs=0.04)


@pytest.mark.parametrize("days", [1, 2])
def test_too_few_times_are_refused_with_a_remedy_that_works(days):
    frame = fraudsieve.simulate(3000, days=days).with_columns(pl.col("time").dt.date())
    with pytest.raises(fraudsieve.InputError, match=r"different times.* ignore='time'"):
        fraudsieve.Detector().fit(frame)
    found = load_log(frame, Hints(ignore="time"))
    assert split_rows(found.log, found.usable, seed=0).gap is None


def test_a_log_that_is_all_young_is_refused_with_that_cause():
    reported = pl.when(pl.col("is_fraud") == 1).then(pl.col("time").dt.offset_by("1h"))
    frame = fraudsieve.simulate(3000, days=21).with_columns(reported_at=reported)
    with pytest.raises(fraudsieve.InputError, match="labels take 30 days to come") as refusal:
        fraudsieve.Detector(label_delay="30d").fit(frame)
    assert "Blank" not in str(refusal.value)
