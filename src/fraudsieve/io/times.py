"""Reading a column of times, in one format for the whole column.

The rules stand in `time_rules`. Polars takes a shortcut for cells that follow a layout strictly.
"""

from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

import msgspec
import polars as pl

from fraudsieve.durations import DAY, SECOND, UNITS
from fraudsieve.errors import InputError
from fraudsieve.io import cells, time_rules, time_words
from fraudsieve.io.cell_rules import Problem
from fraudsieve.io.tables import refuse
from fraudsieve.io.time_formats import EARLIEST, LATEST, compile_format, with_zone_as_offset
from fraudsieve.io.time_rules import DATE_FORMATS, FAR_OFF, ISO
from fraudsieve.messages import Message, Option

OneOrMany = TypeVar("OneOrMany", int, pl.Series)

_CLOCKS = (" %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M")
_ZONES = ("", "%#z", " %#z", " UTC")
_STRICT_ENDINGS = (
    *(clock + zone for zone in _ZONES for clock in _CLOCKS),
    *("", " %I:%M:%S %p", " %I:%M %p", ", %H:%M:%S", ", %I:%M:%S %p", " %H %M %S", " %H %M"),
    *(" %I:%M:%S %p %#z", " %I:%M %p %#z"),
)
_FEW_CELLS = 200  # which the rule reads sooner than a shortcut is found
_DAY_COUNT = r"^[0-9]{1,5}\b"
_FULL_TIME_OF_DAY = r"^[0-9]{2}:[0-9]{2}:[0-9.]{2,}$"


class TimeColumn(msgspec.Struct, frozen=True):
    """Where a time stands and how it is written: a number of `unit`s, or text in `format`."""

    columns: tuple[str, ...]
    unit: str | None = None
    format: str | None = None

    @property
    def name(self) -> str:
        """The column's name, or the names of several with plus signs between them."""
        return "+".join(self.columns)


def read_times(frame: pl.DataFrame, clock: TimeColumn, *, far_off: bool = False) -> pl.Series:
    """Read microseconds since 1970 (or since the log's own zero), with null for a blank.

    With `far_off`, a placeholder such as 9999-12-31 is not refused, but read as beyond `LATEST`.
    """
    column = joined(frame, clock)
    if column.dtype.is_temporal():
        return column.cast(pl.Datetime("us")).to_physical()
    unit = _unit_of(column, clock)
    if unit:
        return _read_counts(column, unit, far_off=far_off)
    written = _as_text(column)
    time_format = _format_of(written, clock.format or ISO)
    read_cell = time_rules.time_or_far_off if far_off else time_rules.time_from_text
    rule = partial(read_cell, time_format=time_format)
    wording = {
        Problem.NOT_A_TIME: f"is not a time like the others ({time_format}). Correct the cell.",
        Problem.UNCLEAR_ZONE: (
            "has a time zone whose abbreviation is unknown, or stands for several, as CST and IST "
            "do. Write its offset in its place, such as -06:00."
        ),
    }
    return cells.apply_rule(rule, written, read_strict_layouts(written, time_format), wording)


def read_label_times(frame: pl.DataFrame, clock: TimeColumn) -> pl.Series:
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


def joined(frame: pl.DataFrame, clock: TimeColumn) -> pl.Series:
    """Give the time's column, or the text of its several columns side by side."""
    if len(clock.columns) == 1:
        return frame[clock.name]
    parts = []
    for place, name in enumerate(clock.columns):
        rule = partial(
            time_rules.time_part, place=place, parts=len(clock.columns), time_format=clock.format
        )
        written = frame[name].cast(pl.String)
        complete = cells.where(written.str.contains(_FULL_TIME_OF_DAY), written)
        parts.append(cells.apply_rule(rule, written, complete))
    return pl.select(pl.concat_str(parts, separator=" ")).to_series().alias(clock.name)


def looks_like_dates(column: pl.Series) -> bool:
    """Tell whether most of the first filled cells are dates in a format that can be found."""
    if column.dtype != pl.String:
        return column.dtype.is_temporal()
    sample = cells.text(column.drop_nulls().head(200)).drop_nulls()
    if 2 * sample.str.contains(time_rules.DATE_SHAPE).sum() <= len(sample):
        return False
    return any(_starts_in_format(sample, date_format) for date_format in DATE_FORMATS)


def looks_like_serial_dates(column: pl.Series) -> bool:
    """Tell whether nearly all cells are counts of days, as spreadsheets keep dates."""
    sample = cells.text(column.gather_every(len(column) // 1000 + 1))
    return sample.str.contains(time_rules.SERIAL_DATE).sum() > 0.9 * sample.count()


def epoch_unit(values: pl.Series) -> str | None:
    """Find the unit in which these numbers are all plausible times since 1970."""
    counts = values.drop_nulls().to_numpy()
    if len(counts) == 0:
        return None
    unit = time_rules.epoch_unit(float(counts.min()))
    return unit if unit == time_rules.epoch_unit(float(counts.max())) else None


def usual_epoch_unit(values: pl.Series) -> str | None:
    """Find the unit in which most of these numbers are such times, whatever a few strays are."""
    return epoch_unit(without_extremes(values))


def without_extremes(values: pl.Series) -> pl.Series:
    """Leave out the lowest tenth and the highest tenth of some numbers."""
    lowest = values.quantile(0.1, "lower")
    highest = values.quantile(0.9, "higher")
    return values.clear() if lowest is None else values.filter(values.is_between(lowest, highest))


def find_format(column: pl.Series, remedy: str, like: str | None = None) -> str:
    """Find the one date format that reads the whole column, or refuse it with the `remedy`.

    `like` is the format to take where the dates fit several.
    """
    if column.dtype.is_temporal():
        return ISO
    written = _as_text(column)
    if looks_like_serial_dates(column):
        return ISO
    formats = time_rules.fitting_formats(_distinct_dates(written), DATE_FORMATS, like)
    return _only_format(written, formats, Message("is in no known time format. ", remedy), remedy)


def check_format(written: str) -> None:
    """Refuse a user's format that has an unknown code, or only half of a time of day."""
    try:
        compile_format(written)
        pl.Series(["0"]).str.to_datetime(written.replace("%J", "%j"), strict=False)
    except (ValueError, pl.exceptions.PolarsError):
        raise InputError(
            Option("time_format"), f" takes a form like %d/%m/%Y %H:%M; got {written!r}."
        ) from None


def show(time: int) -> str:
    """Write a moment as people do. Times that count from the log's own zero read as `day 12`."""
    moment = datetime(1970, 1, 1) + timedelta(seconds=int(time) // SECOND)
    if counts_from_zero(time):
        return f"day {time // DAY} {moment:%H:%M}"
    return f"{moment:%Y-%m-%d %H:%M}"


def counts_from_zero(time: int) -> bool:
    """Tell whether a time counts from the log's own zero, and so has no place in the calendar."""
    return 0 <= time < time_rules.EARLIEST_EPOCH_TIME // 2


def read_strict_layouts(written: pl.Series, time_format: str) -> pl.Series:
    """Read the cells that follow a layout to the letter, and leave the rest null.

    A layout is the format, or ISO 8601, with one way to write the time of day.
    """
    if time_format.startswith("%J"):
        days = written.str.extract(_DAY_COUNT, 0).cast(pl.Int64)
        on_first_day = cells.where(
            days.is_not_null(), written.str.replace(_DAY_COUNT, "1970-01-01")
        )
        return days * DAY + _read_layouts(on_first_day, time_format.replace("%J", ISO))
    times = _read_layouts(written, time_format)
    if times.null_count() - written.null_count() > _FEW_CELLS:
        pending = cells.where(times.is_null(), written)
        times = times.fill_null(_read_layouts(_respelled(pending), time_format))
        if time_format == ISO:
            times = times.fill_null(_read_serial_dates(pending))
    return times


def _respelled(written: pl.Series) -> pl.Series:
    """Apply `time_words.respelled` to a column."""
    words = written.str.extract_all(time_words.WORD).explode().drop_nulls().unique().to_list()
    longest_first = sorted(words, key=len, reverse=True)
    new_words = [time_words.respelled_word(word) for word in longest_first]
    if new_words == longest_first:
        return written
    return written.str.replace_many(longest_first, new_words, leftmost=True)


def _read_serial_dates(written: pl.Series) -> pl.Series:
    serials = cells.where(written.str.contains(time_rules.SERIAL_DATE), written)
    days = serials.str.replace(",", ".", literal=True).cast(pl.Float64) - time_rules.SERIAL_1970
    return (days * (DAY // SECOND)).round().cast(pl.Int64) * SECOND


def _read_layouts(written: pl.Series, time_format: str) -> pl.Series:
    times = cells.blanks(len(written), pl.Int64)
    pending = written
    for layout in _layouts(time_format):
        if pending.count() <= _FEW_CELLS:
            break
        shape = compile_format(layout).strict_shape
        sample = pending.gather_every(len(pending) // _FEW_CELLS)
        if not sample.str.contains(shape).any():
            continue
        strict = cells.where(pending.str.contains(shape), pending)
        parsed = strict.str.to_datetime(layout, strict=False, time_unit="us", cache=False)
        micros = parsed.to_physical()
        times = times.fill_null(cells.where(micros.is_between(EARLIEST, LATEST), micros))
        pending = cells.where(times.is_null(), written)
    return times


def _layouts(time_format: str) -> list[str]:
    if compile_format(time_format).is_date_alone:
        layouts = [time_format + ending for ending in _STRICT_ENDINGS]
    else:
        layouts = [with_zone_as_offset(time_format)]
    if time_format != ISO and ISO in time_rules.other_formats(time_format):
        layouts += [ISO + ending for ending in _STRICT_ENDINGS]
    return layouts


def _as_text(column: pl.Series) -> pl.Series:
    """Read text in which 20190430.0, as pandas writes it beside a blank, is 20190430."""
    written = cells.text(column)
    if not written.head(_FEW_CELLS).str.contains(r"^\d{8}\.0$").any():
        return written
    return written.str.strip_suffix(".0")


def _unit_of(column: pl.Series, clock: TimeColumn) -> str | None:
    """Find the unit of a column that holds numbers. One that holds dates has none."""
    if clock.unit:
        return None if looks_like_dates(column) else clock.unit
    if len(clock.columns) == 1 and cells.looks_numeric(column):
        return usual_epoch_unit(cells.try_numbers(column, "."))
    return None


def _read_counts(column: pl.Series, unit: str, *, far_off: bool) -> pl.Series:
    times = cells.numbers(column) * UNITS[unit]
    if far_off and (times.abs() > LATEST).sum() < times.count() / 2:  # else the unit is wrong
        return times.clip(-FAR_OFF, FAR_OFF).round().cast(pl.Int64)
    problem = Message(
        f"is out of range for a time in the unit {unit!r}. Check ", Option("time_unit"), "."
    )
    refuse(column, times.abs() > LATEST, problem)
    return times.round().cast(pl.Int64)


def _format_of(written: pl.Series, known: str) -> str:
    """Keep the known format if the column starts in it. Else find one that may stand in for it."""
    first_cells = written.drop_nulls().head(5)
    if any(time_rules.try_time_from_text(cell, known) is not None for cell in first_cells):
        return known
    formats = time_rules.fitting_formats(_distinct_dates(written), time_rules.other_formats(known))
    remedy = "Write it as 2024-01-31 23:59:00."
    return _only_format(
        written, formats, f"is not a time like the log's ({known}). {remedy}", remedy
    )


def _only_format(written: pl.Series, formats: list[str], if_none: str, remedy: str) -> str:
    """Give the one format that fits. With none or several, refuse the first filled cell."""
    if written.count() == 0:
        return ISO
    if not formats:
        refuse(written, written.is_not_null(), if_none)
    if len(formats) > 1:
        doubt = f"can be read as {formats[0]} or as {formats[1]}, and no row settles it. "
        refuse(written, written.is_not_null(), Message(doubt, remedy))
    return formats[0]


def _distinct_dates(written: pl.Series) -> list[str]:
    dates = written.str.extract(time_rules.DATE_PART, 0)
    distinct = dates.drop_nulls().unique(maintain_order=True)
    is_placeholder = distinct.str.contains(time_rules.PLACEHOLDER_DATE)
    return (distinct if is_placeholder.all() else distinct.filter(~is_placeholder)).to_list()


def _starts_in_format(written: pl.Series, time_format: str) -> bool:
    first_cells = written.filter(~written.str.contains(time_rules.PLACEHOLDER_DATE)).head(5)
    return any(compile_format(time_format).read(cell) is not None for cell in first_cells)
