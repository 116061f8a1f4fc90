"""The payments' times, and reading only those rows that fall in a stretch of time."""

import logging

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.io import times
from fraudsieve.io.read import ROW, Scan
from fraudsieve.io.tables import SetAside, Table, located, refuse
from fraudsieve.io.time_formats import LATEST
from fraudsieve.io.times import TimeColumn

_FURTHEST = (2**63 - 1) // 1000  # microseconds that every unit of time can hold

logger = logging.getLogger(__name__)


def read_times(scan: Scan, clock: TimeColumn) -> pl.Series:
    """Read the time of every row, from the time's columns alone."""
    return payment_times(scan.only(clock.columns).read(), clock)


def written_times(table: Table, clock: TimeColumn) -> pl.Series:
    """Give the time of every row as it stands: null for a blank, and however far off."""
    if table.times is not None:
        return table.times
    table.require(clock.columns)
    with located(table):
        return times.read_times(table.frame, clock, far_off=True)


def with_written_times(table: Table, clock: TimeColumn) -> Table:
    """Give the table with its times read as they stand."""
    return table._replace(times=written_times(table, clock))


def payment_times(table: Table, clock: TimeColumn) -> pl.Series:
    """Give the time of every row, and refuse a row that has none."""
    row_times = written_times(table, clock)
    is_far_off = ~row_times.is_between(-LATEST, LATEST)
    with located(table):
        if row_times.has_nulls():
            written = times.joined(table.frame, clock)
            refuse(written, row_times.is_null(), "is not a time. Every payment needs one.")
        if is_far_off.any():
            times.read_times(table.frame, clock)  # which names the cause, unless they are typed
            problem = "is too far off for a payment's time."
            refuse(row_times.alias(clock.name), is_far_off, problem)
    return row_times


def with_times(table: Table, clock: TimeColumn) -> Table:
    """Give the table with its times read."""
    return table._replace(times=payment_times(table, clock))


def read_between(scan: Scan, clock: TimeColumn, start: int, end: int) -> Table:
    """Read the payments from `start` up to, but not at, `end`.

    A row whose time is blank, or beyond the calendar, is in no stretch of time.
    """
    is_near = _rough_filter(scan, clock, start, end)
    if is_near is None:
        table = _read_stretch(scan, clock, start, end)
    else:
        table = with_written_times(scan.read(is_near | pl.col(clock.name).is_null()), clock)
        _log_blank_times(table, clock)
    is_within = written_times(table, clock).is_between(
        max(start, -LATEST), min(end, LATEST + 1), "left"
    )
    return table.where(is_within.fill_null(False))


def _log_blank_times(table: Table, clock: TimeColumn) -> None:
    blanks = written_times(table, clock).null_count()
    if blanks:
        reason = SetAside.BLANK_TIME.description
        logger.info("Passing over %s of the rows of %s: %s", f"{blanks:,}", table.name, reason)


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
    timed = with_written_times(scan.only(clock.columns).read(), clock)
    _log_blank_times(timed, clock)
    all_times = written_times(timed, clock)
    places = all_times.is_between(start, end, "left").arg_true()
    if places.is_empty():
        return scan.read(pl.lit(False))._replace(times=all_times.clear())
    rows = timed.row_numbers
    table = scan.read(pl.col(ROW).is_between(rows[places[0]], rows[places[-1]]))
    return table._replace(times=all_times.slice(places[0], len(table.frame)))
