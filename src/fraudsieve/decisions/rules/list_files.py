"""A list's entries as they are written, in a file of their own or in the rule file."""

import csv
import io
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.sources import DataFile, content_suffix
from fraudsieve.io.text_files import read_text

ENTRY_FIELDS = ("value", "start", "expiry", "note")

_ENTRY_TYPES = {"line": pl.Int64, "value": pl.String, "start": pl.String, "expiry": pl.String}
_SEPARATORS = ",;\t"
_NOT_TEXT = (".xlsx", ".xlsm", ".parquet", ".json", ".jsonl", ".zip")


class WrittenList(NamedTuple):
    """A list's entries as text. Notes are for people, and are not kept."""

    place: str
    """What messages put before an entry's `line`."""
    entries: pl.DataFrame
    """The columns `line`, `value`, `start` and `expiry`."""


def read_file(path: Path) -> str:
    """Read a rule file or a list, in any encoding that a log may have."""
    if content_suffix(path) in _NOT_TEXT:
        raise InputError(f"Rules and lists are text, and {path} is not. Save a list as CSV.")
    try:
        return read_text(DataFile(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_list(path: Path) -> WrittenList:
    """Read one value a line, or a table whose header names the start, expiry and note.

    Empty lines, and those that start with `#`, are passed over.
    """
    lines = pl.Series("value", [read_file(path)]).str.split("\n").explode().str.strip_chars(" ")
    rows = lines.to_frame().with_row_index("line", offset=1)
    rows = rows.filter(pl.col("value") != "", ~pl.col("value").str.starts_with("#"))
    place = f"{path}, line"
    first_line = rows["value"][0] if len(rows) else ""
    separator = max(_SEPARATORS, key=first_line.count)
    if len(next(csv.reader([first_line[:1000]], delimiter=separator), [])) > 1:
        entries = _table_entries(rows, separator, place)
    else:
        entries = _lone_values(rows, place)
    absent = {name: None for name in _ENTRY_TYPES if name not in entries}
    entries = entries.with_columns(**absent).select(*_ENTRY_TYPES).cast(pl.Schema(_ENTRY_TYPES))
    return WrittenList(place, entries)


def inline_list(items: Sequence[Any], place: str) -> WrittenList:
    """Read an array of values, or of tables with the `ENTRY_FIELDS`."""
    rows = []
    for number, item in enumerate(items, 1):
        fields = item if isinstance(item, dict) else {"value": item}
        cells = [fields.get(name) for name in ("value", "start", "expiry")]
        are_plain = all(isinstance(cell, str | int | date | None) for cell in cells)
        if "value" not in fields or fields.keys() - ENTRY_FIELDS or not are_plain:
            raise InputError(
                f"{place}, entry {number:,}: an entry is a value, or a table with a value and "
                "perhaps a start, an expiry and a note."
            )
        rows.append([number, *map(_as_text, cells)])
    return WrittenList(f"{place}, entry", pl.DataFrame(rows, _ENTRY_TYPES, orient="row"))


def _as_text(cell: str | int | date | None) -> str | None:
    if isinstance(cell, date):
        return cell.isoformat()
    return None if cell is None else str(cell)


def _lone_values(rows: pl.DataFrame, place: str) -> pl.DataFrame:
    value = pl.col("value")
    is_quoted = value.str.contains(r'^".*"$')
    unclear = rows.filter(~is_quoted, value.str.contains(f"[{_SEPARATORS}]"))
    if len(unclear):
        raise _needs_header(place, unclear["line"][0])
    unquoted = value.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
    return rows.with_columns(pl.when(is_quoted).then(unquoted).otherwise(value))


def _table_entries(rows: pl.DataFrame, separator: str, place: str) -> pl.DataFrame:
    """Read the values from the first column, whatever the header calls it."""
    line_numbers = rows["line"].to_list()
    text = io.StringIO(rows["value"].str.join("\n").item())
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = ["value", *(name.strip().lower() for name in next(reader)[1:])]
        if not set(header) <= set(ENTRY_FIELDS) or len(set(header)) < len(header):
            raise _needs_header(place, line_numbers[0])
        records = [(line_numbers[reader.line_num - 1], cells) for cells in reader]
    except csv.Error:
        line = line_numbers[reader.line_num - 1]
        raise InputError(f"{place} {line:,}: a quotation mark is out of place.") from None

    columns: dict[str, list[Any]] = {"line": [line for line, _ in records]}
    for position, name in enumerate(header):
        columns[name] = [cells[position] if position < len(cells) else "" for _, cells in records]
    for line, cells in records:
        if len(cells) > len(header) and header[-1] != "note":
            raise InputError(f"{place} {line:,} has more cells than the header.")
    return pl.DataFrame(columns)


def _needs_header(place: str, line: int) -> InputError:
    return InputError(
        f"{place} {line:,}: a list with several columns starts with a header, such as "
        "value,start,expiry,note. Those after the first take only these names. Put a value that "
        "holds a comma in double quotation marks."
    )
