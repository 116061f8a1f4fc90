"""Reading a column of a frame, or one value of a request, as its kind and format say.

Both go by the rules in `io.cell_rules` and `io.time_rules`, so a value reads as its cell does.
"""

import math
import re
from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.io import cell_rules, cells, time_rules, times
from fraudsieve.io.cell_rules import Problem, RuleError
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema.exports import TOKEN_PREFIX
from fraudsieve.schema.normal_forms import NORMAL_FORMS
from fraudsieve.schema.schema import Column

MAX_TEXT = 1000  # characters in one field
_MAX_INTEGER = 10**38

Reader = Callable[[Any], Any]
"""Reads one value. It gives None for a blank, and raises `FieldError`."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_FINITE = "is not a finite number."
_WORDING = {
    Problem.NOT_A_NUMBER: "is not a number.",
    Problem.UNCLEAR_DECIMAL_MARK: "may hold thousands or decimals.",
    Problem.LOST_DIGITS: "has lost digits, as long numbers do in a spreadsheet.",
}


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
            categories = _with_not_blank(cells.categories(frame[name]), frame[name], column)
            return _normal_column(categories, column)
        case "text":
            return cells.text(frame[name])
        case "identifier":
            return _normal_column(cells.keys(frame[name]), column)
        case "date":
            return times.read_times(frame, TimeColumn((name,), format=column.format))


def reader(column: Column) -> Reader:
    """Make the function that reads single values of this column.

    >>> reader(Column("number", ","))("1.234,50 €")
    1234.5
    """
    match column.kind:
        case "number":
            return partial(number, column)
        case "category":
            return partial(_category_of, column) if column.format or column.not_blank else category
        case "text":
            return text
        case "identifier":
            is_plain = not (column.format or column.placeholders)
            return identifier if is_plain else partial(_identifier_of, column)
        case "date":
            time_column = TimeColumn(("date",), format=column.format)
            return lambda value: moment(time_column, [value])


def number(column: Column, value: object) -> float | None:
    """Read a finite number, by the column's decimal mark where the value shows none."""
    if type(value) is float:
        parsed: float | None = value
    elif type(value) is int and abs(value) < _MAX_INTEGER:
        parsed = float(value)
    else:
        try:
            parsed = cell_rules.lone_number(_as_cell(value), column.format)
        except RuleError as error:
            raise FieldError(_WORDING[error.problem]) from None
    if parsed is None or math.isnan(parsed):
        return None
    if math.isinf(parsed):
        raise FieldError(_NOT_FINITE)
    return parsed + 0.0  # -0.0 and 0.0 are one value


def identifier(value: object) -> str | None:
    """Read an id as its entity key, which is the same for a number and for its text."""
    cell = _as_cell(value)
    if type(value) is int:
        return cell
    if isinstance(value, float) and abs(value) > cell_rules.LARGEST_EXACT_FLOAT:
        raise FieldError(_WORDING[Problem.LOST_DIGITS])
    try:
        return cell_rules.key(cell)
    except RuleError as error:
        raise FieldError(_WORDING[error.problem]) from None


def text(value: object) -> str | None:
    """Read trimmed text."""
    return cell_rules.text(_as_cell(value))


def category(value: object) -> str | None:
    """Read a category, without its letter case."""
    return cell_rules.category(_as_cell(value))


def moment(time_column: TimeColumn, values: Sequence[object]) -> int | None:
    """Read a time as microseconds, from one value for each of the time's columns."""
    unit = time_column.unit
    try:
        if len(values) > 1:
            return time_rules.lone_time(_joined(time_column, values), unit, time_column.format)
        value = values[0]
        if unit and type(value) is int and abs(value) < _MAX_INTEGER:
            return time_rules.time_from_count(float(value), unit)
        return time_rules.lone_time(_as_cell(value), unit, time_column.format)
    except RuleError:
        example = f"a number in the unit {unit}" if unit else "2024-01-31T23:59:00"
        raise FieldError(f"is not a time like those of the log, or {example}.") from None


def _identifier_of(column: Column, value: object) -> str | None:
    key = identifier(value)
    return None if key is None else _normal(column, key)


def _category_of(column: Column, value: object) -> str | None:
    parsed = category(value) or _not_blank(column, _as_cell(value))
    return None if parsed is None else _normal(column, parsed)


def _normal(column: Column, parsed: str) -> str | None:
    """Put a parsed cell into the column's normal form. A placeholder becomes a blank."""
    if column.kind == "identifier" and parsed.startswith(TOKEN_PREFIX):
        return parsed
    normal = NORMAL_FORMS[column.format](parsed) if column.format else parsed
    return None if normal in column.placeholders else normal


def _normal_column(parsed: pl.Series, column: Column) -> pl.Series:
    if column.format:
        return cells.apply_rule(
            partial(_normal, column), parsed, cells.blanks(len(parsed), pl.String)
        )
    if column.placeholders:
        return cells.where(~parsed.is_in(column.placeholders), parsed)
    return parsed


def _not_blank(column: Column, blank_cell: str) -> str | None:
    spelling = blank_cell.strip().lower()
    return spelling if spelling in column.not_blank else None


def _with_not_blank(parsed: pl.Series, written: pl.Series, column: Column) -> pl.Series:
    if not column.not_blank:
        return parsed
    return cells.apply_rule(partial(_not_blank, column), written.cast(pl.String), parsed)


def _joined(time_column: TimeColumn, values: Sequence[object]) -> str:
    """Put the parts of a time side by side. The time is blank if any part is."""
    parts = []
    for place, value in enumerate(values):
        part = time_rules.time_part(_as_cell(value), place, len(values), time_column.format)
        if part is None:
            return ""
        parts.append(part)
    return " ".join(parts)


def _as_cell(value: object) -> str:
    """Write a value from JSON, or from a frame's row, as it would stand in a file."""
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise FieldError(f"is longer than {MAX_TEXT:,} characters.")
        if not value.isascii() and _SURROGATE.search(value):
            raise FieldError("is not Unicode text.")
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        if abs(value) >= _MAX_INTEGER:
            raise FieldError("has too many digits. Send it as text.")
        return str(int(value))
    if isinstance(value, float):
        if math.isinf(value):
            raise FieldError(_NOT_FINITE)
        return cell_rules.float_as_text(float(value))
    if isinstance(value, list | dict):
        raise FieldError("must be text, a number or null.")
    if isinstance(value, np.bool_ | np.integer):
        return _as_cell(value.item())
    if isinstance(value, np.floating):
        return _as_cell(float(value))
    return value.isoformat() if isinstance(value, date) else str(value)
