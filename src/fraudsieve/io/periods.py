"""Reading only those payments of a table that fall in a stretch of time."""

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.io import cells, times
from fraudsieve.io.cells import Table
from fraudsieve.io.read import ROW, Scan
from fraudsieve.io.times import TimeColumn

_REACH = (2**63 - 1) // 1000  # microseconds that every unit of time can hold


def read_times(scan: Scan, clock: TimeColumn) -> pl.Series:
    """Of every row, from the time's columns alone."""
    return payment_times(scan.only(clock.columns).read(), clock)


def payment_times(table: Table, clock: TimeColumn) -> pl.Series:
    if table.times is not None:
        return table.times
    table.require(clock.columns)
    with cells.located(table):
        found = times.read_times(table.frame, clock)
        problem = "is not a time. Every payment needs one."
        cells.refuse(times.joined(table.frame, clock), found.is_null(), problem)
    return found


def timed(table: Table, clock: TimeColumn) -> Table:
    return table._replace(times=payment_times(table, clock))


def read_between(scan: Scan, clock: TimeColumn, start: int, end: int) -> Table:
    """From `start` up to `end`. Parquet's statistics let a typed time column skip the rest."""
    dtype, column = scan.frame.collect_schema().get(clock.name), pl.col(clock.name)
    if isinstance(dtype, pl.Datetime | pl.Date):
        rough = column >= pl.lit(max(start, -_REACH)).cast(pl.Datetime("us")).cast(dtype)
        rough &= column <= pl.lit(min(end, _REACH)).cast(pl.Datetime("us")).cast(dtype)
    elif dtype and dtype.is_numeric() and clock.unit:
        unit = UNITS[clock.unit]
        rough = column.is_between(max(start, -_REACH) // unit - 1, min(end, _REACH) // unit + 1)
    else:
        every = read_times(scan, clock)
        rows = every.is_between(start, end, "left").arg_true()
        first, last = (rows[0], rows[-1]) if len(rows) else (0, -1)
        table = scan.read(pl.col(ROW).is_between(first, last) if len(rows) else pl.lit(False))
        table = table._replace(times=every.slice(first, last - first + 1))
        return table.where(payment_times(table, clock).is_between(start, end, "left"))
    table = timed(scan.read(rough | column.is_null()), clock)
    return table.where(payment_times(table, clock).is_between(start, end, "left"))
