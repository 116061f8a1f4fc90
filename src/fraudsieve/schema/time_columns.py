"""Finding the columns that hold the payments' times and their labels'."""

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.times import TimeColumn
from fraudsieve.messages import Message, Option
from fraudsieve.schema import names
from fraudsieve.schema.roles import only, resolve
from fraudsieve.settings import Hints

# Layouts whose documentation gives the unit that the file does not: ULB, IEEE-CIS, PaySim.
# The first column of each is its time.
_KNOWN_UNITS = {
    ("Time", "V1", "V28", "Amount"): "s",
    ("TransactionDT", "TransactionAmt"): "s",
    ("step", "nameOrig", "oldbalanceOrg"): "h",
}
_NAMED_UNITS = {"s": "in_seconds", "ms": "in_milliseconds", "h": "in_hours", "d": "in_days"}
_ASK_FOR_FORMAT = Message("Pass ", Option("time_format"), ".")


def find_time(frame: pl.DataFrame, hints: Hints) -> TimeColumn | None:
    """Find where the payments' times stand and how they are written, if the log has any."""
    if hints.time is not None:
        columns = resolve(hints.time, frame.columns, Option("time"), joins=True)
    else:
        columns = _dated_columns(frame) or _counted_columns(frame)
    if not columns:
        return None
    if hints.time_format:
        times.check_format(hints.time_format)
        return TimeColumn(columns, format=hints.time_format)
    if len(columns) == 2 and _is_packed_time_of_day(frame[columns[1]]):
        return TimeColumn(columns, format=_packed_format(frame[columns[0]], frame[columns[1]]))
    column = times.joined(frame, TimeColumn(columns))
    is_numeric = len(columns) == 1 and cells.looks_numeric(column)
    if is_numeric and (hints.time_unit or not _is_compact_date(column)):
        return TimeColumn(columns, unit=_find_unit(frame, column, hints))
    return TimeColumn(columns, format=times.find_format(column, _ASK_FOR_FORMAT))


def find_label_time(
    frame: pl.DataFrame, given: str | None, time: TimeColumn | None
) -> TimeColumn | None:
    """Find the column of label times, which is written like the payments' times where that fits.

    `given` is the name that the user gave it, if any.
    """
    option = Option("label_time")
    if given is not None:
        candidates = list(resolve(given, frame.columns, option))
        if time is None:
            raise InputError(
                option, " needs the payments' time too. Name it with ", Option("time"), "."
            )
    else:
        named = names.matching(frame.columns, "label_time")
        candidates = [name for name in named if _could_hold_times(frame[name])]
    if time is None or not candidates:
        return None
    column = frame[only(candidates, "label time", option)]
    if cells.looks_numeric(column) and not _is_compact_date(column):
        unit = times.epoch_unit(cells.numbers(column)) or time.unit
        return TimeColumn((column.name,), unit=unit) if unit else None
    remedy = "Write it as 2024-01-31, or as the payments' times are written."
    date_format = time.format and time.format.partition(" %H")[0].partition(" %I")[0]
    return TimeColumn((column.name,), format=times.find_format(column, remedy, date_format))


def _dated_columns(frame: pl.DataFrame) -> tuple[str, ...]:
    """Find the date that is the payment's own, with its time of day if that stands apart."""
    dated = [name for name in frame.columns if _is_dated(frame[name])]
    dated = names.not_matching(dated, "other_date", "label_time")
    dated = names.matching(dated, "time") or dated
    timed = [name for name in dated if _has_time_of_day(frame[name])]
    if timed:
        return (only(timed, "time", Option("time")),)
    if dated:
        return (only(dated, "time", Option("time")), *_time_of_day_columns(frame))
    parts = [names.matching(frame.columns, part) for part in ("year", "month", "day")]
    if not all(parts):
        return ()
    date_columns = [matches[0] for matches in parts]
    return (*date_columns, *_time_of_day_columns(frame))


def _time_of_day_columns(frame: pl.DataFrame) -> tuple[str, ...]:
    """Find the column with the time of day, or else those with the hour and the minute."""
    named = names.matching(frame.columns, "time")
    candidates = [name for name in frame.columns if _is_time_of_day(frame[name])]
    candidates += [name for name in named if _is_packed_time_of_day(frame[name])]
    if candidates:
        candidates = names.matching(candidates, "time") or candidates
        return (only(candidates, "time of day", Option("time")),)
    hours = names.matching(frame.columns, "hour")
    if hours:
        return (hours[0], *names.matching(frame.columns, "minute"))
    return ()


def _counted_columns(frame: pl.DataFrame) -> tuple[str, ...]:
    """Find the finest column of numbers that is named like a time, or else runs like one."""
    named = names.not_matching(names.matching(frame.columns, "counted_time"), "calendar")
    candidates = [name for name in named if cells.looks_numeric(frame[name])]
    if not candidates:
        not_ids = names.not_matching(frame.columns, "identifier", "payment_id")
        candidates = [name for name in not_ids if _runs_like_epoch_times(frame[name])]
    if not candidates:
        return ()
    return (max(candidates, key=lambda name: frame[name].n_unique()),)


def _packed_format(dates: pl.Series, times_of_day: pl.Series) -> str:
    """Make the format of a date beside a time of day such as 1530 or 153059."""
    date_format = times.find_format(dates, _ASK_FOR_FORMAT)
    has_seconds = (cells.numbers(times_of_day) > 2359).any()
    return f"{date_format} %H%M%S" if has_seconds else f"{date_format} %H%M"


def _find_unit(frame: pl.DataFrame, column: pl.Series, hints: Hints) -> str:
    unit = hints.time_unit or times.epoch_unit(cells.numbers(column)) or _stated_unit(frame, column)
    if unit is None:
        raise InputError(
            f"The time column {column.name!r} holds numbers of an unknown unit. Pass ",
            Option("time_unit"),
            " s, ms, h or d, or ",
            Option("ignore", column.name),
            " if it is not the payment's time.",
        )
    if unit not in UNITS:
        raise InputError(Option("time_unit"), f" takes s, ms, h or d; got {unit!r}.")
    return unit


def _stated_unit(frame: pl.DataFrame, column: pl.Series) -> str | None:
    """Find the unit that the column's name gives, or that of a well-known data set."""
    for unit, entry in _NAMED_UNITS.items():
        if names.matches(column.name, entry):
            return unit
    for layout, unit in _KNOWN_UNITS.items():
        if column.name == layout[0] and set(layout) <= set(frame.columns):
            return unit
    return None


def _could_hold_times(column: pl.Series) -> bool:
    return column.count() > 0 and (times.looks_like_dates(column) or cells.looks_numeric(column))


def _runs_like_epoch_times(column: pl.Series) -> bool:
    values = column.cast(pl.Float64, strict=False)
    is_ordered = values.is_sorted() or values.is_sorted(descending=True)
    return is_ordered and not values.has_nulls() and times.epoch_unit(values) is not None


def _is_dated(column: pl.Series) -> bool:
    """Tell whether a column holds dates.

    Under a time's name, a year anywhere will do, so that an unknown format gets its error.
    """
    if times.looks_like_dates(column):
        return True
    if not names.matches(column.name, "time") or column.count() == 0:
        return False
    if cells.looks_numeric(column):
        return _is_compact_date(column)
    return cells.text(column.drop_nulls().head(20)).str.contains(r"(?:19|20)\d\d").all()


def _is_compact_date(column: pl.Series) -> bool:
    """Tell whether a column holds dates such as 20190430."""
    shape = r"^(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d$"
    return cells.text(column).str.contains(shape).all()


def _is_packed_time_of_day(column: pl.Series) -> bool:
    """Tell whether a column holds times of day such as 1530 or 153059."""
    if not cells.text(column.head(20)).str.contains(r"^\d{1,6}$").all():
        return False
    values = column.cast(pl.Int64, strict=False)
    return (values > 59).any() and ((values % 100 < 60) & (values < 240_000)).all()


def _has_time_of_day(column: pl.Series) -> bool:
    sample = cells.text(column.gather_every(len(column) // 1000 + 1))
    return sample.str.contains(r"[1-9]\d?:|:\d?[1-9]").any()


def _is_time_of_day(column: pl.Series) -> bool:
    sample = cells.text(column.drop_nulls().head(20)).drop_nulls()
    shape = r"^\d\d?:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])?$"
    return len(sample) > 0 and sample.str.contains(shape).all()
