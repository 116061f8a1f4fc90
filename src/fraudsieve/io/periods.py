"""The payments' times, and reading only those rows that fall in a stretch of time."""

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.io import times
from fraudsieve.io.read import ROW, Scan
from fraudsieve.io.tables import Table, located, refuse
from fraudsieve.io.time_formats import LATEST
from fraudsieve.io.times import TimeColumn

_FURTHEST = (2**63 - 1) // 1000  # microseconds that every unit of time can hold


def read_times(scan: Scan, clock: TimeColumn) -> pl.Series:
    """Read the time of every row, from the time's columns alone."""
    return payment_times(scan.only(clock.columns).read(), clock)


def payment_times(table: Table, clock: TimeColumn) -> pl.Series:
    """Give the time of every row, and refuse a row that has none."""
    if table.times is not None:
        return table.times
    table.require(clock.columns)
    with located(table):
        row_times = times.read_times(table.frame, clock)
        if row_times.has_nulls():
            written = times.joined(table.frame, clock)
            refuse(written, row_times.is_null(), "is not a time. Every payment needs one.")
        problem = "microseconds from 1970 is too far off for a payment's time."
        refuse(row_times.alias(clock.name), ~row_times.is_between(-LATEST, LATEST), problem)
    return row_times


def with_times(table: Table, clock: TimeColumn) -> Table:
    """Give the table with its times read."""
    return table._replace(times=payment_times(table, clock))


def read_between(scan: Scan, clock: TimeColumn, start: int, end: int) -> Table:
    """Read the payments from `start` up to, but not at, `end`."""
    is_near = _rough_filter(scan, clock, start, end)
    if is_near is None:
        table = _read_stretch(scan, clock, start, end)
    else:
        table = with_times(scan.read(is_near | pl.col(clock.name).is_null()), clock)
    return table.where(payment_times(table, clock).is_between(start, end, "left"))


def _rough_filter(scan: Scan, clock: TimeColumn, start: int, end: int) -> pl.Expr | None:
    """Make a filter by which Parquet's statistics skip other rows, unless the times are text."""
    dtype = scan.frame.collect_schema().get(clock.name)
    start = max(start, -_FURTHEST)
    end = min(end, _FURTHEST)
    if isinstance(dtype, pl.Datetime | pl.Date):
        first = pl.lit(start).cast(pl.Datetime("us")).cast(dtype)
        last = pl.lit(end).cast(pl.Datetime("us")).cast(dtype)
        return (pl.col(clock.name) >= first) & (pl.col(clock.name) <= last)
    if dtype and dtype.is_numeric() and clock.unit:
        unit = UNITS[clock.unit]
        return pl.col(clock.name).is_between(start // unit - 1, end // unit + 1)
    return None


def _read_stretch(scan: Scan, clock: TimeColumn, start: int, end: int) -> Table:
    """Read all the times, and then the rows from the first that is wanted to the last."""
    all_times = read_times(scan, clock)
    rows = all_times.is_between(start, end, "left").arg_true()
    if rows.is_empty():
        return scan.read(pl.lit(False))._replace(times=all_times.clear())
    table = scan.read(pl.col(ROW).is_between(rows[0], rows[-1]))
    return table._replace(times=all_times.slice(rows[0], len(table.frame)))
