"""Reading times: one format for a whole column, and never a guess between day and month."""

import re
from datetime import datetime, timedelta
from typing import TypeVar

import msgspec
import polars as pl

from fraudsieve.durations import DAY, NEVER, SECOND, UNITS, YEAR
from fraudsieve.errors import InputError
from fraudsieve.io import cells

ISO = "%Y-%m-%d"
_ORDERS = ["%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d"]
_DATES = [order.replace(" ", mark) for order in _ORDERS for mark in "-/."]
_DATES += ["%Y%m%d", "%Y %m %d", "%d-%b-%Y", "%d-%b-%y", "%d %B %Y", "%B %d, %Y", "%B %d %Y"]
_CLOCKS = [" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M"]
_CLOCKS += [clock + zone for clock in _CLOCKS for zone in ("%#z", " %#z", " UTC")]
_CLOCKS += ["", " %I:%M:%S %p", " %I:%M %p", ", %H:%M:%S", ", %I:%M:%S %p", " %H %M %S", " %H %M"]
_DATE_SHAPE = r"^(?:\d{1,4}[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ]\d|[A-Za-z]{3,9} \d\d?,? \d{4})"
_EPOCH_YEARS = (20 * YEAR, 130 * YEAR)  # 1990 to 2100

OneOrMany = TypeVar("OneOrMany", int, pl.Series)


class TimeColumn(msgspec.Struct, frozen=True):
    """Where a time stands and how it is written: a number of `unit`s, or text in `format`."""

    columns: tuple[str, ...]
    unit: str | None = None
    format: str | None = None

    @property
    def name(self) -> str:
        return "+".join(self.columns)


def joined(frame: pl.DataFrame, clock: TimeColumn) -> pl.Series:
    """The column, or the text of several side by side."""
    if len(clock.columns) == 1:
        return frame[clock.name]
    parts = [
        cells.text(frame[name]).str.replace(r" 00:00:00(?:\.0+)?$", "") for name in clock.columns
    ]
    if packed := re.search(r" (%H%M(?:%S)?)$", clock.format or ""):  # 2927 is 00:29:27
        parts[-1] = parts[-1].str.zfill(len(packed[1]))
    whole = pl.select(pl.concat_str(parts, separator=" ")).to_series()
    return whole.str.replace(r"^(\S+|\d+ \d+ \d+) (\d\d?)$", "${1} ${2}:00").alias(clock.name)


def looks_like_dates(column: pl.Series) -> bool:
    if column.dtype.is_temporal():
        return True
    sample = cells.text(column.drop_nulls().head(200)).drop_nulls()
    if column.dtype != pl.String or 2 * sample.str.contains(_DATE_SHAPE).sum() <= len(sample):
        return False
    return any(_readable(sample.head(5), date) for date in _DATES)


def epoch_unit(values: pl.Series) -> str | None:
    """The unit in which these numbers are all plausible times since 1970."""
    for unit in ("s", "ms", "us", "ns"):
        if values.count() and (values * UNITS[unit]).is_between(*_EPOCH_YEARS).all():
            return unit
    return None


def find_format(column: pl.Series, remedy: str, like: str | None = None) -> str:
    """The one date format that reads the whole column. `like` settles a tie."""
    if column.dtype.is_temporal():
        return ISO
    written = cells.text(column)
    values = written.drop_nulls().str.replace(r"(?:,? |T)\d\d?:.*", "").unique(maintain_order=True)
    readings = {date: _parse(values, date) for date in _DATES if _readable(values.head(5), date)}
    if not readings:
        cells.refuse(column, written.is_not_null(), f"is in no known time format. {remedy}")
        return ISO
    fewest = min(times.null_count() for times in readings.values())
    fits = {date: times for date, times in readings.items() if times.null_count() == fewest}
    if like in fits:
        return like
    # Most dates with two-digit years can also be read year first, but then they span decades.
    span = {date: times.to_numpy().max() - times.to_numpy().min() for date, times in fits.items()}
    first, *others = fits
    for other in others:
        plausible = not other.startswith("%y") or span[other] < span[first]
        if plausible and not fits[other].equals(fits[first]):
            problem = f"can be read as {first} or as {other}, and no row settles it. {remedy}"
            cells.refuse(column, written.is_not_null(), problem)
    return first


def read_times(frame: pl.DataFrame, clock: TimeColumn) -> pl.Series:
    """Microseconds since 1970 (or since the log's own zero), with null for a blank."""
    column = joined(frame, clock)
    if column.dtype.is_temporal():
        return column.cast(pl.Datetime("us")).to_physical()
    if clock.unit and not looks_like_dates(column):
        return _from_numbers(column, clock.unit)
    if cells.looks_numeric(column) and (unit := epoch_unit(cells.try_numbers(column, "."))):
        return _from_numbers(column, unit)
    written = cells.text(column)
    date = clock.format or ISO
    if not _readable(written.drop_nulls().head(5), date):
        date = find_format(column, "Write it as 2024-01-31 23:59:00.")
    times = _parse(written, date)
    problem = f"is not a time like the others ({date}). Correct the cell."
    cells.refuse(column, times.is_null() & written.is_not_null(), problem)
    return times


def read_deadlines(frame: pl.DataFrame, clock: TimeColumn) -> pl.Series:
    """Read a column of label times as the moments from which the labels are known."""
    return label_known_at(read_times(frame, clock), clock)


def label_known_at(time: OneOrMany, clock: TimeColumn) -> OneOrMany:
    """Give the moment from which a label counts, for one label time or a column of them.

    Midnight is a bare date. It counts from the end of its day, so that no label is seen early.
    """
    if clock.unit:
        return time
    is_bare_date = time % DAY == 0
    end_of_day = time + DAY - 1
    if isinstance(time, pl.Series):
        return end_of_day.zip_with(is_bare_date, time)
    return end_of_day if is_bare_date else time


def check_format(written: str) -> None:
    """Refuse a user's format that Polars cannot apply."""
    try:
        pl.Series(["0"]).str.to_datetime(written, strict=False)
    except pl.exceptions.PolarsError:
        example = "%d/%m/%Y %H:%M"
        raise InputError(f"--time-format takes a form like {example}; got {written!r}.") from None


def show(time: int) -> str:
    """A moment as people write it. Times that count from the log's own zero read as `day 12`."""
    moment = datetime(1970, 1, 1) + timedelta(seconds=int(time) // SECOND)
    if 0 <= time < _EPOCH_YEARS[0] // 2:
        return f"day {time // DAY} {moment:%H:%M}"
    return f"{moment:%Y-%m-%d %H:%M}"


def _from_numbers(column: pl.Series, unit: str) -> pl.Series:
    times = cells.numbers(column) * UNITS[unit]
    problem = f"is out of range for a time in the unit {unit!r}. Check --time-unit."
    cells.refuse(column, times.abs() > min(1000 * YEAR, NEVER), problem)
    return times.round().cast(pl.Int64)


def _readable(sample: pl.Series, date: str) -> bool:
    return any(_layout_of(value, date) for value in sample)


def _layout_of(value: str, date: str) -> str | None:
    """The full format of one cell: the date format, or ISO, and whichever time of day follows."""
    cell = pl.Series([value])
    is_whole = "%H" in date or "%I" in date or not {" ", ":"} & set(value)
    clocks = [""] if is_whole else _CLOCKS
    layouts = (date + clock for clock in clocks)
    return next((layout for layout in layouts if not _apply(cell, layout).has_nulls()), None)


def _apply(written: pl.Series, layout: str) -> pl.Series:
    times = written.str.to_datetime(layout, strict=False, time_unit="us").to_physical()
    return cells.where(times.is_between(-100 * YEAR, 1000 * YEAR), times)  # %Y reads "19" too


def _parse(written: pl.Series, date: str) -> pl.Series:
    """Apply the date format, with as many forms of the time of day as the column holds."""
    times = pl.Series(written.name, dtype=pl.Int64).extend_constant(None, len(written))
    pending = written
    while len(sample := pending.drop_nulls().head(5)):
        layouts = (_layout_of(value, form) for value in sample for form in (date, ISO))
        if (layout := next(filter(None, layouts), None)) is None:
            break
        times = times.fill_null(_apply(pending, layout))
        pending = cells.where(times.is_null(), written)
    return times
