"""Reading one JSON value as a file's cell is read.

A value that needs no cleaning is taken as it stands. Any other goes through the files' own readers,
which take a thousand times as long.
"""

import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any, cast

import polars as pl

from fraudsieve.durations import UNITS, YEAR
from fraudsieve.io import cells, times
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema.roles import Column

MAX_TEXT = 1000  # characters in one field

Reader = Callable[[Any], Any]
"""Gives None for a blank, and raises `FieldError`."""

_CLEAN = re.compile(r"[!-~](?:[ -~]*[!-~])?").fullmatch
_RESPELT = re.compile(r"\d{4}(?:[ -]\d{3,6}){2,4}|[\d+]*[.,eE][\d.,eE+]*").fullmatch
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]+)?").fullmatch
_ISO = re.compile(
    r"(?:19|2[0-8])\d\d-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d:[0-5]\d)?)?",
    re.ASCII,
).fullmatch
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)


class FieldError(Exception):
    """A value cannot be read. `problem` goes on from the field's name, and never quotes it."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem


def read_column(frame: pl.DataFrame, name: str, column: Column) -> pl.Series:
    """Read a column of a frame as its kind and format say."""
    match column.kind:
        case "number":
            return cells.numbers(frame[name], column.format) + 0.0  # -0.0 and 0.0 are one value
        case "category":
            return cells.categories(frame[name])
        case "text":
            return cells.text(frame[name])
        case "identifier":
            return cells.keys(frame[name])
        case "date":
            return times.read_times(frame, TimeColumn((name,), format=column.format))


def reader(column: Column) -> Reader:
    match column.kind:
        case "number":
            return partial(number, column)
        case "date":
            return lambda value: moment(TimeColumn(("time",), format=column.format), [value])
        case kind:
            return {"identifier": identifier, "category": category, "text": text}[kind]


def number(column: Column, value: Any) -> float | None:
    if type(value) is not float:
        value = _plain(value)
        if isinstance(value, str) and not (column.format != "," and _DECIMAL(value)):
            value = _as_in_files(column, value)
        if value is None:
            return None
        value = float(value)
    if math.isinf(value):
        raise FieldError("is not a finite number.")
    return None if math.isnan(value) else float(value + 0.0)


def identifier(value: Any) -> str | None:
    if (type(value) is int and abs(value) < 10**38) or (_is_clean(value) and not _RESPELT(value)):
        return str(value)
    value = _plain(value)
    return str(value) if type(value) is int else _text_in_files("identifier", value)


def text(value: Any) -> str | None:
    return str(value) if _is_clean(value) else _text_in_files("text", _plain(value))


def category(value: Any) -> str | None:
    if _is_clean(value) and not value.endswith("0"):
        return str(value.lower())
    return _text_in_files("category", _plain(value))


def moment(clock: TimeColumn, values: Sequence[Any]) -> int | None:
    """Microseconds, from a value for each of the clock's columns."""
    values = list(map(_plain, values))
    if len(values) == 1:
        (value,) = values
        if (
            clock.unit
            and type(value) in (int, float)
            and abs(value) * UNITS[clock.unit] < 900 * YEAR
        ):
            return round(float(value) * UNITS[clock.unit])
        if type(value) is str and _ISO(value) and not (clock.format or "").startswith("%Y-%d"):
            try:
                parsed = datetime.fromisoformat(value)
            except ValueError:
                raise FieldError("is not a time.") from None
            return (parsed - (_EPOCH_IN_UTC if parsed.tzinfo else _EPOCH)) // _MICROSECOND
    frame = pl.DataFrame([_cell(*pair) for pair in zip(clock.columns, values, strict=True)])
    try:
        found: int | None = times.read_times(frame, clock)[0]
    except cells.CellError:
        example = f"a number in the unit {clock.unit}" if clock.unit else "2024-01-31T23:59:00"
        raise FieldError(f"is not a time like those of the log, or {example}.") from None
    return found


def _is_clean(value: Any) -> bool:
    if type(value) is not str or len(value) > MAX_TEXT or not _CLEAN(value):
        return False
    return len(value) > 4 or value.lower() not in cells.BLANKS


def _plain(value: Any) -> str | int | float | None:
    """Also what a frame's row holds in Python: NumPy's numbers, dates and missing values."""
    if type(value) is str:
        if len(value) > MAX_TEXT:
            raise FieldError(f"is longer than {MAX_TEXT:,} characters.")
        if not value.isascii() and re.search("[\ud800-\udfff]", value):
            raise FieldError("is not Unicode text.")
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        if abs(value) >= 10**38:
            raise FieldError("has too many digits. Send it as text.")
        return int(value)
    if isinstance(value, float):
        if math.isinf(value):
            raise FieldError("is not a finite number.")
        return None if math.isnan(value) else float(value)
    if isinstance(value, list | dict):
        raise FieldError("must be text, a number or null.")
    if hasattr(value, "dtype") and value.dtype.kind in "biuf":
        return _plain(value.item())
    return None if value is None else value.isoformat() if isinstance(value, date) else str(value)


def _cell(name: str, value: str | float | None) -> pl.Series:
    if isinstance(value, float):
        return pl.Series(name, [value])
    return pl.Series(name, [None if value is None else str(value)], pl.String)


def _text_in_files(kind: Any, value: str | float | None) -> str | None:
    return None if value is None else cast("str | None", _as_in_files(Column(kind), value))


@lru_cache(10_000, typed=True)
def _as_in_files(column: Column, value: str | float | None) -> Any:
    try:
        return read_column(_cell("cell", value).to_frame(), "cell", column)[0]
    except cells.CellError as error:
        raise FieldError(
            error.problem.partition(" like the others")[0].partition(". ")[0] + "."
        ) from None
