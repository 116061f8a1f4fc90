"""Rows that are no payments with a true time are counted, and the rest are read as usual."""

from datetime import datetime, timedelta

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.io import periods
from fraudsieve.io.read import read_tables, scan_tables
from fraudsieve.io.tables import SetAside
from fraudsieve.payments.set_aside import RowFilter, count_set_aside, set_aside_rows
from fraudsieve.schema.inference import infer_schema
from fraudsieve.settings import Hints

ROWS = 1000
ODD_ROWS = [0, 400, 999]
LOG = pl.DataFrame({
    "order_id": [f"A{row:04d}" for row in range(ROWS)],
    "time": [datetime(2024, 3, 1) + timedelta(minutes=97 * row) for row in range(ROWS)],
    "amount": [row % 89 + 0.5 for row in range(ROWS)],
    "is_fraud": [int(row % 50 == 0) for row in range(ROWS)],
})  # fmt: skip
TIME = pl.col("time")
DAY_FIRST = TIME.dt.to_string("%d/%m/%Y %H:%M")


def set_aside(data, **hints):
    tables = read_tables(data)
    (table,), _ = set_aside_rows(tables, infer_schema(tables, Hints(**hints), None)[0])
    return table, count_set_aside([table])


def with_odd_times(written, odd_time, rows=ODD_ROWS):
    return LOG.with_columns(LOG.select(written).to_series().scatter(rows, odd_time))


@pytest.mark.parametrize(
    ("written", "odd_time", "reason"),
    [
        (TIME, None, SetAside.BLANK_TIME),
        (DAY_FIRST, "N/A", SetAside.BLANK_TIME),
        (TIME.dt.epoch("ms"), None, SetAside.BLANK_TIME),
        (TIME.dt.epoch("s"), 0, SetAside.STRAY_TIME),
        (TIME.dt.epoch("s"), 253_402_300_799, SetAside.STRAY_TIME),
        (TIME.dt.epoch("s") / 86_400 + 25_569, 0, SetAside.STRAY_TIME),
        (TIME, datetime(1970, 1, 1), SetAside.STRAY_TIME),
        (TIME, datetime(2014, 3, 5), SetAside.STRAY_TIME),
        (TIME, datetime(9999, 12, 31), SetAside.STRAY_TIME),
        (TIME.dt.to_string(), "0000-00-00 00:00:00", SetAside.STRAY_TIME),
        (TIME.dt.to_string(), "9999-12-31 23:59:59", SetAside.STRAY_TIME),
        (DAY_FIRST, "01/01/1900 00:00", SetAside.STRAY_TIME),
        (DAY_FIRST, "31/12/9999 00:00", SetAside.STRAY_TIME),
        (DAY_FIRST, "1970-01-01 00:00:00", SetAside.STRAY_TIME),
    ],
)
def test_a_few_blank_or_stray_times_are_set_aside(written, odd_time, reason):
    table, counts = set_aside(with_odd_times(written, odd_time))
    assert counts == {reason: 3}
    assert table.set_aside == {reason: ODD_ROWS}
    assert table.times.to_list() == LOG["time"].gather(table.rows).to_physical().to_list()


@pytest.mark.parametrize(("odd_time", "cause"), [(None, "blank"), (datetime(1970, 1, 1), "years")])
@pytest.mark.parametrize("count", [50, 700])
def test_many_are_refused(odd_time, cause, count):
    with pytest.raises(InputError, match=f"column 'time' is {cause}.* row "):
        set_aside(with_odd_times(TIME, odd_time, list(range(count))))


@pytest.mark.parametrize(
    "time",
    [
        pl.when(pl.row_index() < 30).then(TIME.dt.offset_by("-5y")).otherwise(TIME),
        pl.when(pl.row_index() < 3).then(TIME.dt.offset_by("-1y")).otherwise(TIME),
        pl.when(pl.row_index() < 3).then(0).otherwise(pl.row_index() + 2000),
    ],
    ids=["a pilot", "a quiet year", "its own zero"],
)
def test_a_real_quiet_stretch_stays(time):
    assert set_aside(LOG.with_columns(time=time), time_unit="d")[1] == {}


def test_the_readers_rows_are_counted_too(tmp_path):
    content = with_odd_times(TIME, None).write_csv() + "Total,,44000.5,20\n"
    (tmp_path / "log.csv").write_text(content)
    table, counts = set_aside(tmp_path)
    assert counts == {SetAside.TOTALS: 1, SetAside.BLANK_TIME: 3}
    assert len(table.frame) + sum(counts.values()) == ROWS + 1


@pytest.mark.parametrize("written", [TIME, DAY_FIRST])
@pytest.mark.parametrize("odd_time", [None, datetime(9999, 12, 31)])
def test_history_is_read_past_such_rows_but_payments_to_score_are_refused(written, odd_time):
    log = with_odd_times(TIME, odd_time).with_columns(written)
    clock = infer_schema(read_tables(log), Hints(), None)[0].time
    assert len(periods.read_between(*scan_tables(log), clock, 0, 2**62).frame) == ROWS - 3
    with pytest.raises(InputError, match="row 1: "):
        periods.payment_times(*read_tables(log), clock)


def line_items():
    items = LOG.with_columns(item=pl.int_ranges(pl.row_index() % 3 + 1)).explode("item")
    return items.with_columns(is_fraud=pl.col("is_fraud") * pl.col("item").is_in([0]))


@pytest.mark.parametrize("amount", [pl.col("amount"), pl.when(item=0).then("amount")])
def test_line_items_with_the_orders_total_are_one_payment(amount):
    items = line_items().with_columns(amount=amount)
    table, counts = set_aside(items)
    assert counts == {SetAside.LINE_ITEM: len(items) - ROWS}
    assert table.frame.drop("item").equals(LOG)
    assert set_aside(items.reverse())[0].frame.reverse().equals(table.frame)


def test_line_items_with_amounts_of_their_own_are_refused():
    items = line_items().with_columns(pl.col("amount") + pl.col("item"))
    with pytest.raises(InputError, match=r"line item: 'order_id' .* row 2\. .*`amount`"):
        set_aside(items)
    assert set_aside(items, ignore=["order_id"])[1] == {}


def test_copies_and_later_payments_of_an_order_are_no_line_items():
    assert set_aside(pl.concat([LOG, LOG.head(60)]))[1] == {}
    assert set_aside(pl.concat([LOG, LOG.with_columns(TIME.dt.offset_by("1h"))]))[1] == {}


def test_one_filter_serves_every_period():
    items = pl.concat([line_items(), line_items().head(1).with_columns(TIME.dt.offset_by("-9y"))])
    tables = read_tables(items)
    schema = infer_schema(tables, Hints(), None)[0]
    row_filter = RowFilter.of([tables[0].part(500, 300)], schema)
    middle = LOG["time"].to_physical()[500]
    parts = [
        row_filter.apply(periods.read_between(*scan_tables(items), schema.time, *period), schema)
        for period in [(0, middle), (middle, 2**62)]
    ]
    assert pl.concat(part.frame for part in parts).equals(set_aside(items)[0].frame)
