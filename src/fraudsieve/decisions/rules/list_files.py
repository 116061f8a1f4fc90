"""A list's entries as they are written, in a file of their own or in the rule file."""

import csv
import io
import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.headers import TOP_ROWS
from fraudsieve.io.sources import DataFile, content_suffix
from fraudsieve.io.text_files import read_text

ENTRY_FIELDS = ("value", "start", "expiry", "note")
MAX_ENTRIES = 10_000_000

_ENTRY_TYPES = {"line": pl.Int64, "value": pl.String, "start": pl.String, "expiry": pl.String}
_SEPARATORS = ",;\t"
_PASSED_OVER = rf'^(?:#|"?sep=.$|(?:""|[\s{_SEPARATORS}])*$)'
_TITLE = r"\p{L}{2}.* \S"
_DATE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}\b")
_NOT_TEXT = (".xlsx", ".xlsm", ".parquet", ".json", ".jsonl", ".zip")


class WrittenList(NamedTuple):
    """A list's entries as text. Notes are for people, and are not kept."""

    place: str
    """What messages put before an entry's `line`."""
    entries: pl.DataFrame
    """The columns `line`, `value`, `start` and `expiry`."""
    may_have_header: bool = False
    """Whether these are lone lines, of which the first may be a column's name."""


class _Header(NamedTuple):
    row: int
    separator: str
    names: list[str]


def read_file(path: Path) -> str:
    """Read a rule file or a list, in any encoding that a log may have."""
    if content_suffix(path) in _NOT_TEXT:
        raise InputError(f"Rules and lists are text, and {path} is not. Save a list as CSV.")
    try:
        return read_text(DataFile(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_list(path: Path) -> WrittenList:
    """Read one value a line, or a table whose header names some of the `ENTRY_FIELDS`.

    Empty lines, and those that start with `#`, are passed over.
    """
    lines = pl.Series("value", [read_file(path)]).str.split("\n").explode()
    lines = lines.str.strip_chars(" \ufeff")  # of files that were joined, each brings its BOM
    rows = lines.to_frame().with_row_index("line", offset=1)
    rows = rows.filter(~pl.col("value").str.contains(_PASSED_OVER))
    place = f"{path}, line"
    header = _find_header(rows["value"][:TOP_ROWS])
    if len(rows) - (header.row + 1 if header else 0) > MAX_ENTRIES:
        raise InputError(f"A list takes at most {MAX_ENTRIES:,} entries, and {path} has more.")
    entries = _table_entries(rows, header, place) if header else _lone_values(rows, place)
    absent = {name: None for name in _ENTRY_TYPES if name not in entries}
    entries = entries.with_columns(**absent).select(*_ENTRY_TYPES).cast(pl.Schema(_ENTRY_TYPES))
    return WrittenList(place, entries, may_have_header=header is None)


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


def _find_header(top: pl.Series) -> _Header | None:
    for row, line in enumerate(top):
        for separator in (*_SEPARATORS, "|"):
            cells = next(csv.reader([line[:1000]], delimiter=separator, skipinitialspace=True))
            names = [cell.strip().lower() for cell in cells]
            if len(names) > 1 and set(names) & set(ENTRY_FIELDS):
                return _Header(row, separator, names)
    return None


def _lone_values(rows: pl.DataFrame, place: str) -> pl.DataFrame:
    """Read lines without a header. A comment after a value has spaces around its `#`."""
    value = pl.col("value")
    rows = rows.with_columns(
        value.str.replace(r'\s+#\s[^"]*$', "").str.strip_chars_end(_SEPARATORS)
    )
    is_quoted = value.str.contains(r'^"(?:[^"]|"")*"$')
    unclear = rows.filter(~is_quoted, value.str.contains(f'^"|[{_SEPARATORS}]'))
    if len(unclear):
        raise InputError(
            f"{place} {unclear['line'][0]:,}: a list with several columns starts with a header, "
            "such as value,start,expiry,note. A value that holds a comma stands on one line, in "
            "double quotation marks."
        )
    unquoted = value.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"')
    return rows.with_columns(pl.when(is_quoted).then(unquoted).otherwise(value))


def _table_entries(rows: pl.DataFrame, header: _Header, place: str) -> pl.DataFrame:
    no_titles = rows[: header.row].filter(~pl.col("value").str.contains(_TITLE))
    if len(no_titles):
        raise InputError(f"{place} {no_titles['line'][0]:,} stands above the header.")
    header_line, header_text = rows.row(header.row)
    body = rows[header.row :].filter(pl.col("value") != header_text)
    line_numbers, columns = _columns(body, header, place)
    positions = _positions(header.names, columns, f"{place} {header_line:,}")
    fields = {name: columns[position] for name, position in positions.items() if name != "note"}
    return pl.DataFrame({"line": line_numbers, **fields})


def _columns(body: pl.DataFrame, header: _Header, place: str) -> tuple[list[int], list[list[str]]]:
    """Split the rows into a column for each name, and give each row's line."""
    all_lines = body["line"].to_list()
    text = io.StringIO(body["value"].str.join("\n").item())
    reader = csv.reader(text, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = len(header.names)
    line_numbers = []
    all_cells: list[str] = []
    try:
        for cells in reader:
            line_numbers.append(all_lines[reader.line_num - 1])
            if any(cells[width:]) and header.names[-1] != "note":
                raise InputError(f"{place} {line_numbers[-1]:,} has more cells than the header.")
            all_cells += cells[:width] + [""] * (width - len(cells))
    except csv.Error:
        line = all_lines[reader.line_num - 1]
        raise InputError(f"{place} {line:,}: a quotation mark is out of place.") from None
    return line_numbers, [all_cells[position::width] for position in range(width)]


def _positions(names: list[str], columns: list[list[str]], place: str) -> dict[str, int]:
    """Find the column of each field. The only other column holds the values, whatever its name."""
    if any(names.count(field) > 1 for field in ENTRY_FIELDS):
        raise InputError(f"{place}: two columns have the same name. Rename one.")
    positions = {name: position for position, name in enumerate(names) if name in ENTRY_FIELDS}
    others = [position for position, name in enumerate(names) if name not in ENTRY_FIELDS]
    if "value" not in positions:
        candidates = [position for position in others if names[position]] or others
        if len(candidates) != 1:
            raise InputError(f"{place}: call the column that holds the list's values value.")
        positions["value"] = candidates[0]
        others.remove(candidates[0])
    if "start" not in positions or "expiry" not in positions:
        for position in others:  # passed over, a start would let a backtest see the future
            if any(map(_DATE.match, columns[position])):
                raise InputError(
                    f"{place}: column {position + 1} holds dates. Call it start or expiry, or "
                    "remove it."
                )
    return positions
