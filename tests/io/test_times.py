from datetime import UTC, datetime

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.io.read import read_tables
from fraudsieve.io.tables import CellError
from fraudsieve.io.times import TimeColumn, label_known_at, read_times
from fraudsieve.payments.loading import load_log
from fraudsieve.schema import values
from fraudsieve.schema.time_columns import find_time
from fraudsieve.settings import Hints

MOMENTS = [datetime(2019, 4, 30, 9, 5, tzinfo=UTC), datetime(2019, 5, 1, 15, 0, tzinfo=UTC)]
SECONDS = [int(moment.timestamp()) for moment in MOMENTS]


def seconds(columns, **hints):
    return (load_log(pl.DataFrame(columns), Hints(**hints)).log.time // 1_000_000).tolist()


SPELLINGS = [
    {"time": MOMENTS},
    {"time": ["2019-04-30 09:05:00", "2019-05-01T15:00"]},
    {"time": ["2019-04-30T09:05:00Z", "2019-05-01T17:00:00.000+02:00"]},
    {"time": ["30/04/19 09:05", "01/05/19 15:00"]},
    {"time": ["4/30/2019 9:05 AM", "5/1/2019 3:00 PM"]},
    {"time": ["30.04.2019 09:05", "01.05.2019 15:00"]},
    {"time": ["30-Apr-19 09:05", "01-May-19 15:00"]},
    {"date": ["30/04/2019", "01/05/2019"], "time": ["09:05:00", "15:00:00"]},
    {"Year": [2019, 2019], "Month": [4, 5], "Day": [30, 1], "Time": ["09:05", "15:00"]},
    {"date": ["2019-04-30", "2019-05-01"], "hour": [9, 15], "minute": [5, 0]},
    {"TXN_DATE": [20190430, 20190501], "TXN_TIME": [90500, 150000]},
    {"date": ["2019-04-30", "2019-05-01"], "time": ["0905", "1500"]},
    {"Year": [2019, 2019], "Month": [4, 5], "Day": [30, 1], "Time": [905, 1500]},
    {"Year": [2019, 2019], "Month": [4, 5], "Day": [30, 1], "Time": [90500, 150000]},
    {"Year": [2019, 2019], "Month": ["April", "May"], "Day": [30, 1], "Time": ["9:05", "15:00"]},
    {"date": [20190430.0, 20190501.0], "time": [905.0, 1500.0]},
    {"fecha": ["30/04/2019", "01/05/2019"], "hora": [905, 1500]},
    {"date": [43585.378472222, 43586.625]},
    {"date": ["43585,37847", "43586,625"]},
    {"date": [43585, 43586], "time": ["09:05", "15:00"]},
    {"date": [43585, 43586], "time": [0.378472222, 0.625]},
    {"time": ["2019-04-30 09:05", "43586.625"]},
    {"time": ["2019-04-30 04:05:00 EST", "2019-05-01 08:00:00 PDT"]},
    {"date": ["4/30/2019", "5/1/2019"], "time": ["5:05 AM EDT", "5:00 PM CEST"]},
    {"time": ["30 de abril de 2019 09:05", "1 de mayo de 2019 15:00"]},
    {"time": ["30/abr/2019 09:05", "01/mai/2019 15:00"]},
    {"time": ["30 avr. 2019 09:05", "1 mai 2019 15:00"]},
    {"time": ["30. April 2019 11:05 MESZ", "1. Mai 2019 17:00 MESZ"]},
    {"timestamp": SECONDS},
    {"timestamp": [str(1000 * second) for second in SECONDS]},
    {"c3": SECONDS},
]


@pytest.mark.parametrize("columns", SPELLINGS, ids=str)
def test_the_same_instants_however_they_are_written(columns):
    assert seconds(columns) == SECONDS


@pytest.mark.parametrize("columns", SPELLINGS, ids=str)
def test_a_long_column_and_a_lone_value_read_alike(columns):
    frame = pl.DataFrame(columns)
    clock = find_time(read_tables(frame)[0].frame, Hints())
    micros = [second * 1_000_000 for second in SECONDS]
    assert read_times(pl.concat([frame] * 300), clock).to_list() == micros * 300
    assert [values.moment(clock, row) for row in frame.select(clock.columns).rows()] == micros


@pytest.mark.parametrize("name", ["hour", "time"])
@pytest.mark.parametrize("hours", [[9, 15], [9.0, 15.0], ["09", "15"]])
def test_a_date_beside_an_hour(name, hours):
    columns = {"date": [moment.date() for moment in MOMENTS], name: hours}
    assert seconds(columns) == [SECONDS[0] - 300, SECONDS[1]]


@pytest.mark.parametrize("repeats", [1, 300])
@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        ({"time": [14450, 235959]}, [6290, 86_399]),
        ({"time": ["01:44", "23:59"]}, [6240, 86_340]),
        ({"hour": [1, 23]}, [3600, 82_800]),
        ({"hour": [1, 23], "minute": [44, 5]}, [6240, 83_100]),
    ],
)
def test_a_count_of_days_beside_a_clock(clock, expected, repeats):
    frame = pl.concat([pl.DataFrame({"day": [0, 1234], **clock})] * repeats)
    found = find_time(frame, Hints())
    micros = [expected[0] * 1_000_000, (1234 * 86_400 + expected[1]) * 1_000_000]
    assert read_times(frame, found).to_list() == micros * repeats
    assert [values.moment(found, row) for row in frame.head(2).rows()] == micros
    assert find_time(frame, Hints(time=found.name, time_format=found.format)) == found


@pytest.mark.parametrize("days", [[6, 0, 3, 1], [31, 2, 17, 9]])
def test_a_day_of_the_week_or_month_is_no_count(days):
    assert find_time(pl.DataFrame({"day": days, "hour": [1, 2, 3, 4]}), Hints()) is None


def test_seconds_from_the_logs_own_zero_are_no_serial_dates():
    with pytest.raises(InputError, match="time_unit"):
        seconds({"time": list(range(40_000, 50_000, 50))})


@pytest.mark.parametrize("rows", [1, 300])
@pytest.mark.parametrize("time_format", [None, "%F %T %Z"])
def test_a_zone_is_an_offset_or_is_refused(rows, time_format):
    eastern = {"time": ["2019-04-30 04:05:00 EST"] * rows}
    assert seconds(eastern, time_format=time_format) == SECONDS[:1] * rows
    with pytest.raises(InputError, match=r"row 1: .* stands for several"):
        seconds({"time": ["2019-04-30 04:05:00 CST"] * rows}, time_format=time_format)


def test_day_against_month_is_never_guessed():
    unsettled = {"date": ["01/05/19", "02/05/19"]}
    with pytest.raises(InputError, match="time_format"):
        seconds(unsettled)
    first, second = seconds(unsettled, time_format="%d/%m/%y")
    assert second - first == 86_400


def test_a_year_in_front_is_not_taken_for_a_day():
    with pytest.raises(InputError, match="time_format"):
        seconds({"date": ["19-04-30", "19-05-01"]})


def test_a_remembered_format_reads_one_row_and_iso_too():
    clock = TimeColumn(("time",), format="%d/%m/%y")
    for written in ("01/05/19 15:00", "2019-05-01 15:00:00"):
        assert read_times(pl.DataFrame({"time": [written]}), clock)[0] == SECONDS[1] * 1_000_000


def test_a_counted_time_needs_its_unit():
    with pytest.raises(InputError, match="time_unit"):
        seconds({"step": [0, 1, 2]})
    assert seconds({"step": [0, 1, 2]}, time_unit="h") == [0, 3600, 7200]


@pytest.mark.parametrize("bad", ["2019-02-30 10:00", "soon", None])
def test_a_bad_time_is_named_with_its_row(bad):
    with pytest.raises(InputError, match=r"column 'time'.*, row 3"):
        seconds({"time": ["2019-04-30 09:05", "2019-05-01 15:00", bad], "amount": [1, 2, 3]})


def test_a_time_in_an_unknown_format_is_not_passed_over():
    written = {"time": ["30Apr2019:09:05:00", "01May2019:15:00:00"]}
    with pytest.raises(InputError, match="time_format"):
        seconds(written)
    assert seconds(written, time_format="%d%b%Y:%H:%M:%S") == SECONDS


def read(cells, known_format):
    time_column = TimeColumn(("time",), format=known_format)
    return (read_times(pl.DataFrame({"time": cells}), time_column) // 1_000_000).to_list()


@pytest.mark.parametrize(
    ("known_format", "turned_round"),
    [
        ("%d/%m/%Y", ["04/13/2025", "04/14/2025"]),
        ("%d/%m/%Y", ["04/12/2025", "04/13/2025"]),
        ("%d/%m/%Y %H:%M", ["04-13-25 10:00"]),
        ("%m/%d/%y", ["13.04.2025"]),
        ("%Y-%d-%m", ["2025-04-13"]),
    ],
)
def test_a_known_format_is_never_turned_round(known_format, turned_round):
    with pytest.raises(CellError, match="is not a time like"):
        read(turned_round, known_format)


@pytest.mark.parametrize(
    "cell", ["2019-05-01 15:00", "2019/05/01 15:00", "01-May-19 15:00", "01.05.2019 15:00:00"]
)
def test_a_format_that_cannot_turn_the_known_one_round_is_read(cell):
    assert read([cell], "%d/%m/%y") == SECONDS[1:]


def test_a_format_with_the_year_first_lets_another_file_settle_its_own():
    assert read(["4/30/2019 09:05", "5/1/2019 15:00"], "%Y-%m-%d") == SECONDS
    with pytest.raises(CellError, match="no row settles it"):
        read(["5/1/2019 15:00"], "%Y-%m-%d")


def test_an_hour_alone_is_not_taken_for_a_year_or_minutes():
    assert seconds({"time": ["4/30/2019 9", "5/1/2019 15"]}) == [SECONDS[0] - 300, SECONDS[1]]


def test_a_label_at_midnight_counts_from_the_end_of_its_day():
    dated = TimeColumn(("reported",), format="%Y-%m-%d")
    end_of_day = 86_400_000_000 - 1
    assert label_known_at(0, dated) == end_of_day
    assert label_known_at(pl.Series([0, 1, None]), dated).to_list() == [end_of_day, 1, None]
    assert label_known_at(0, TimeColumn(("reported",), unit="s")) == 0
