"""Finding the columns that hold the payments' times and their labels'."""

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema import names
from fraudsieve.schema.roles import only, resolve
from fraudsieve.settings import Hints

# Layouts whose documentation gives the unit that the file does not: ULB, IEEE-CIS, PaySim.
_KNOWN_UNITS = {
    ("Time", "V1", "V28", "Amount"): "s",
    ("TransactionDT", "TransactionAmt"): "s",
    ("step", "nameOrig", "oldbalanceOrg"): "h",
}


def find_time(frame: pl.DataFrame, hints: Hints) -> TimeColumn | None:
    if hints.time is not None:
        columns = resolve(hints.time, frame.columns, "--time", joins=True)
    elif not (columns := _dated_columns(frame) or _counted_columns(frame)):
        return None
    column = times.joined(frame, TimeColumn(columns))
    if hints.time_format:
        times.check_format(hints.time_format)
        return TimeColumn(columns, format=hints.time_format)
    if len(columns) == 2 and _is_packed_clock(frame[columns[1]]):
        date = times.find_format(frame[columns[0]], "Pass --time-format.")
        has_seconds = (cells.numbers(frame[columns[1]]) > 2359).any()
        return TimeColumn(columns, format=f"{date} %H%M" + "%S" * has_seconds)
    is_count = len(columns) == 1 and cells.looks_numeric(column)
    if not is_count or (not hints.time_unit and _is_compact_date(column)):
        return TimeColumn(columns, format=times.find_format(column, "Pass --time-format."))
    unit = hints.time_unit or times.epoch_unit(cells.numbers(column)) or _stated_unit(frame, column)
    if unit is None:
        raise InputError(
            f"The time column {column.name!r} holds numbers of an unknown unit. Pass --time-unit "
            f"s, ms, h or d, or --ignore {column.name} if it is not the payment's time."
        )
    if unit not in UNITS:
        raise InputError(f"--time-unit takes s, ms, h or d; got {unit!r}.")
    return TimeColumn(columns, unit=unit)


def find_label_time(
    frame: pl.DataFrame, given: str | None, time: TimeColumn | None
) -> TimeColumn | None:
    """The column of label times, which is written like the payments' times where that fits."""
    if given is not None:
        found = list(resolve(given, frame.columns, "--label-time"))
        if time is None:
            raise InputError("--label-time needs the payments' time too. Name it with --time.")
    else:
        found = [n for n in names.matching(frame.columns, names.LABEL_TIME) if frame[n].count()]
        found = [
            n for n in found if times.looks_like_dates(frame[n]) or cells.looks_numeric(frame[n])
        ]
    if time is None or not found:
        return None
    column = frame[only(found, "label time", "--label-time")]
    if cells.looks_numeric(column) and not _is_compact_date(column):
        unit = times.epoch_unit(cells.numbers(column)) or time.unit
        return TimeColumn((column.name,), unit=unit) if unit else None
    remedy = "Write it as 2024-01-31, or as the payments' times are written."
    like = time.format and time.format.partition(" %H")[0].partition(" %I")[0]
    return TimeColumn((column.name,), format=times.find_format(column, remedy, like))


def _dated_columns(frame: pl.DataFrame) -> tuple[str, ...]:
    """The date column that is the payment's own, with its time of day if that stands apart."""
    dated = [name for name in frame.columns if _is_dated(frame[name])]
    dated = names.matching(dated, r"\w*", unless=f"{names.OTHER_DATE}|{names.LABEL_TIME}")
    dated = names.matching(dated, names.TIME) or dated
    timed = [name for name in dated if _has_time_of_day(frame[name])]
    if timed:
        return (only(timed, "time", "--time"),)
    if dated:
        date: tuple[str, ...] = (only(dated, "time", "--time"),)
    else:
        parts = [names.matching(frame.columns, part) for part in ("year", "month", "day")]
        if not all(parts):
            return ()
        date = tuple(part[0] for part in parts)
    clocks = [name for name in frame.columns if _is_time_of_day(frame[name])]
    clocks += [n for n in names.matching(frame.columns, names.TIME) if _is_packed_clock(frame[n])]
    if clocks:
        return (*date, only(names.matching(clocks, names.TIME) or clocks, "time of day", "--time"))
    if hour := names.matching(frame.columns, names.HOUR):
        return (*date, hour[0], *names.matching(frame.columns, "minute"))
    return date


def _counted_columns(frame: pl.DataFrame) -> tuple[str, ...]:
    """The finest numeric column that is named like a time, or else runs like one since 1970."""
    units = "|".join(names.TIME_UNITS.values())
    named = names.matching(frame.columns, f"(?:{names.TIME})(?:_(?:{units}))?", names.CALENDAR)
    found = [name for name in named if cells.looks_numeric(frame[name])]
    if not found:
        for name in names.matching(frame.columns, r"\w*", f"{names.IDENTIFIER}|{names.PAYMENT_ID}"):
            values = frame[name].cast(pl.Float64, strict=False)
            ordered = values.is_sorted() or values.is_sorted(descending=True)
            if ordered and not values.has_nulls() and times.epoch_unit(values):
                found.append(name)
    return (max(found, key=lambda name: frame[name].n_unique()),) if found else ()


def _stated_unit(frame: pl.DataFrame, column: pl.Series) -> str | None:
    for unit, pattern in names.TIME_UNITS.items():
        if names.matches(column.name, rf"\w+_(?:{pattern})"):
            return unit
    for layout, unit in _KNOWN_UNITS.items():
        if column.name == layout[0] and set(layout) <= set(frame.columns):
            return unit
    return None


def _is_dated(column: pl.Series) -> bool:
    """Under a time's name, a year anywhere will do: an unknown format then gets its error."""
    if times.looks_like_dates(column):
        return True
    if not names.matches(column.name, names.TIME) or column.count() == 0:
        return False
    if cells.looks_numeric(column):
        return _is_compact_date(column)
    return cells.text(column.drop_nulls().head(20)).str.contains(r"(?:19|20)\d\d").all()


def _is_compact_date(column: pl.Series) -> bool:
    shape = r"^(?:19|20)\d\d(?:0\d|1[0-2])[0-3]\d$"
    return bool(cells.text(column).str.contains(shape).all())


def _is_packed_clock(column: pl.Series) -> bool:
    """Whether it holds times of day such as 1530 or 153059."""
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
