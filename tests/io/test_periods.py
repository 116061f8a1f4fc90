"""Only the rows of a stretch of time are read."""

from datetime import datetime

import polars as pl
import pytest

import fraudsieve
from fraudsieve import InputError
from fraudsieve.io import periods
from fraudsieve.io.read import read_tables, scan_tables
from fraudsieve.io.times import TimeColumn


@pytest.mark.parametrize(
    "time",
    [
        pl.col("time"),
        pl.col("time")
        .dt.cast_time_unit("ns")
        .dt.replace_time_zone("UTC")
        .dt.convert_time_zone("Asia/Tokyo"),
        pl.col("time").dt.epoch("s"),
        pl.col("time").dt.to_string(),
    ],
)
def test_only_the_rows_between_two_times_are_read(payments, tmp_path, time):
    log = payments[::6]
    log.with_columns(time).write_parquet(tmp_path / "log.parquet", row_group_size=100)
    start, end = log["time"].to_physical().gather([1000, 3000])
    table = periods.read_between(*scan_tables(tmp_path), TimeColumn(("time",), "s"), start, end)
    assert table.rows.to_list() == list(range(1000, 3000))


def test_history_before_the_look_back_is_not_read(detector, past, later, scores, tmp_path):
    """The first row groups are destroyed, which only reading them would show."""
    path = tmp_path / "past.parquet"
    past.write_parquet(path, row_group_size=1000)
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(len(content) // 10) + content[4 + len(content) // 10 :])
    assert detector.score(later, history=path).equals(scores)
    with pytest.raises(InputError, match="Cannot read"):
        fraudsieve.inspect(path)


def test_the_whole_history_settles_its_dates_although_only_some_is_kept(
    detector, past, later, scores
):
    past = past.filter(pl.col("time") >= pl.datetime(2025, 1, 13))
    history = past.with_columns(pl.col("time").dt.to_string("%m/%d/%Y %H:%M:%S"))
    assert detector.score(later, history=history).equals(scores)
    times = past["time"].to_physical()
    start = times.filter(past["time"] >= datetime(2025, 3, 2))[0]
    end = times.filter(past["time"] >= datetime(2025, 3, 12))[0]
    table = periods.read_between(
        *scan_tables(history), TimeColumn(("time",), format="%Y-%m-%d"), start, end
    )
    assert len(table.frame) == times.is_between(start, end, "left").sum()


def test_a_typed_time_beyond_the_calendar_is_refused():
    frame = pl.DataFrame({"time": [0, 2**62]}).cast(pl.Datetime("us"))
    with pytest.raises(InputError, match=r"row 2: .* too far off"):
        periods.payment_times(read_tables(frame)[0], TimeColumn(("time",)))
