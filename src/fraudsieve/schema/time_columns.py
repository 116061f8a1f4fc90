"""Finding the columns that hold the payments' times and their labels'."""

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.errors import InputError
from fraudsieve.io import cells, time_rules, times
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
_DAY_COUNT = "%J"
_NEARLY_ALL = 0.9  # of the filled cells, so that a few strays decide nothing


def find_time(frame: pl.DataFrame, hints: Hints) -> TimeColumn | None:
    """Find where the payments' times stand and how they are written, if the log has any."""
    if hints.time is not None:
        columns = resolve(hints.time, frame.columns, Option("time"), joins=True)
    else:
        columns = _dated_columns(frame) or _undated_columns(frame, hints)
    if not columns:
        return None
    if hints.time_format:
        times.check_format(hints.time_format)
        return TimeColumn(columns, format=hints.time_format)
    if len(columns) > 1:
        return TimeColumn(columns, format=_format_of_parts(frame, columns))
    column = frame[columns[0]]
    if cells.looks_numeric(column):
        unit = _known_unit(frame, column, hints)
        if unit or not _is_numeric_date(column):
            return TimeColumn(columns, unit=_checked_unit(unit, column.name))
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
    is_date = _is_compact_date(column) or (not time.unit and _is_numeric_date(column))
    if cells.looks_numeric(column) and not is_date:
        counts_days = (time.format or "").startswith(_DAY_COUNT)
        unit = times.epoch_unit(cells.numbers(column)) or ("d" if counts_days else time.unit)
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
    named = names.not_matching(names.matching(frame.columns, "time"), "calendar")
    hours = names.matching(frame.columns, "hour")
    candidates = [name for name in frame.columns if _is_time_of_day(frame[name])]
    candidates += [name for name in [*named, *hours] if _is_packed_time_of_day(frame[name])]
    if candidates:
        candidates = names.matching(candidates, "time") or candidates
        return (only(list(dict.fromkeys(candidates)), "time of day", Option("time")),)
    hours = hours or [name for name in named if _is_hour_or_fraction_of_day(frame[name])]
    if hours:
        return (hours[0], *names.matching(frame.columns, "minute"))
    return ()


def _undated_columns(frame: pl.DataFrame, hints: Hints) -> tuple[str, ...]:
    """Find a count in a known unit, else a count of days beside a time of day, else any count."""
    counted = _counted_columns(frame)
    if counted and _known_unit(frame, frame[counted[0]], hints):
        return counted
    days = [name for name in names.matching(frame.columns, "day") if _counts_days(frame[name])]
    if days and not names.matching(frame.columns, "month"):
        time_of_day = _time_of_day_columns(frame.drop(days))
        if time_of_day:
            return (days[0], *time_of_day)
    return counted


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


def _format_of_parts(frame: pl.DataFrame, columns: tuple[str, ...]) -> str:
    """Find the format of a time that is spread over several columns."""
    first = frame[columns[0]]
    last = frame[columns[-1]]
    is_packed = len(columns) in (2, 4) and _is_packed_time_of_day(last)
    is_one_day_column = len(columns) == 2 or names.matches(columns[1], "hour")
    is_count = cells.looks_numeric(first) and not _is_numeric_date(first)
    if is_one_day_column and is_count and not names.matches(first.name, "year"):
        date_format = _DAY_COUNT
    else:
        dates = times.joined(frame, TimeColumn(columns))
        date_format = times.find_format(dates, _ASK_FOR_FORMAT)
    if not is_packed:
        return date_format
    has_seconds = (cells.numbers(last) > 2359).any()
    return f"{date_format} %H%M%S" if has_seconds else f"{date_format} %H%M"


def _known_unit(frame: pl.DataFrame, column: pl.Series, hints: Hints) -> str | None:
    if hints.time_unit:
        return hints.time_unit
    return times.usual_epoch_unit(cells.numbers(column)) or _stated_unit(frame, column)


def _checked_unit(unit: str | None, name: str) -> str:
    if unit is None:
        raise InputError(
            f"The time column {name!r} holds numbers of an unknown unit. Pass ",
            Option("time_unit"),
            " s, ms, h or d, or ",
            Option("ignore", name),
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
        return _is_numeric_date(column)
    return _nearly_all(column.drop_nulls().head(200), rf"(?:19|20)\d\d|{time_rules.SERIAL_DATE}")


def _is_numeric_date(column: pl.Series) -> bool:
    """Tell whether numbers are dates such as 20190430, or a spreadsheet's of up to ten years."""
    if not times.looks_like_serial_dates(column):
        return _is_compact_date(column)
    days = times.without_extremes(cells.try_numbers(column, cells.decimal_mark(column))).to_numpy()
    return bool(days.max() - days.min() < 3650)


def _counts_days(column: pl.Series) -> bool:
    """Tell whether a column counts days on and on, unlike a day of the week or of the month."""
    days = column.cast(pl.Float64, strict=False).drop_nulls()
    if days.is_empty() or (days % 1 != 0).any() or (days < 0).any():
        return False
    return (days > 31).any() or (days.is_sorted() and days.n_unique() > 7)


def _is_compact_date(column: pl.Series) -> bool:
    """Tell whether a column holds dates such as 20190430."""
    return _nearly_all(_spread(column), r"^(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d(?:\.0)?$")


def _is_packed_time_of_day(column: pl.Series) -> bool:
    """Tell whether a column holds times of day such as 1530 or 153059."""
    if not cells.text(column.head(20)).str.contains(r"^\d{1,6}(?:\.0)?$").all():
        return False
    values = column.cast(pl.Float64, strict=False)
    is_clock = (values % 100 < 60) & (values % 10_000 < 6000) & (values < 240_000)
    return (values > 59).any() and is_clock.all()


def _is_hour_or_fraction_of_day(column: pl.Series) -> bool:
    sample = _spread(column)
    is_hour_or_fraction = _nearly_all(sample, r"^(?:(?:[01]?\d|2[0-3])(?:\.0)?|0[.,]\d+)$")
    return is_hour_or_fraction and sample.n_unique() > 1


def _has_time_of_day(column: pl.Series) -> bool:
    sample = cells.text(_spread(column))
    real = sample.filter(~sample.str.contains(time_rules.PLACEHOLDER_DATE))
    return real.str.contains(r"[1-9]\d?:|:\d?[1-9]|^\d{5}[.,]0*[1-9]").any()


def _is_time_of_day(column: pl.Series) -> bool:
    sample = cells.text(column.drop_nulls().head(20)).drop_nulls()
    shape = r"^\d\d?:\d\d(?::[\d.]+)?(?: ?[AaPp][Mm])?(?: [A-Z]{3,4})?$"
    return len(sample) > 0 and sample.str.contains(shape).all()


def _nearly_all(column: pl.Series, shape: str) -> bool:
    filled = cells.text(column).drop_nulls()
    return filled.str.contains(shape).sum() > _NEARLY_ALL * len(filled)


def _spread(column: pl.Series) -> pl.Series:
    return column.gather_every(len(column) // 1000 + 1)
