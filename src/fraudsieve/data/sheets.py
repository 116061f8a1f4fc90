"""CSV and xlsx files as people save them, read into frames of text.

Cells stay text: a type guessed from the first rows would drop zeros or misread later ones.
"""

import csv
import gzip
import io
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from fraudsieve.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_TEXT = 16 * 2**30  # bytes in one file, once decompressed
MAX_GROWTH = 250  # times its size on disk, past the first _CHUNK bytes
MAX_COLUMNS = 5000
MAX_CELL = 100_000  # characters
BROKEN = (OSError, EOFError, zstd.ZstdError, gzip.zlib.error, zipfile.BadZipFile)  # type: ignore[attr-defined]

_CHUNK = 2**27
_TOP_ROWS = 40  # in which the header must stand
_VALUE = re.compile(r"[-+(]?\D?\d[\d ]*[.,:/-]\d.*").fullmatch  # a fraction, a date or a time


def read_csv(path: Path) -> pl.DataFrame:
    import clevercsv  # slow to import, and Parquet does without it

    content = read_text(path)
    start = content[: 20 * MAX_CELL].decode(errors="ignore")
    line_end = "\n" if "\n" in start else "\r"
    lines = [line + line_end for line in start.split(line_end)[: 5 * _TOP_ROWS]]
    if max(map(len, lines)) > 10 * MAX_CELL:
        raise InputError(f"{path} has a line of over {10 * MAX_CELL:,} characters.")
    sample = "".join(line for line in lines[:_TOP_ROWS] if line.strip())[: 2 * MAX_CELL]
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"), skip=False)
    separator = (dialect and dialect.delimiter) or ","

    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        top = [(row, reader.line_num) for row in islice(reader, _TOP_ROWS)]
    except csv.Error:
        raise InputError(
            f"Cannot read {path}: a cell is too long, or a quote is not closed."
        ) from None
    place = _header_place(path, [row for row, _ in top])
    names, above = top[place]
    # One column more shows the rows that have too many cells.
    schema = dict.fromkeys(map(str, range(len(names) + 1)), pl.String)
    frame = pl.read_csv(
        content,
        has_header=False,
        skip_lines=above,
        separator=separator,
        eol_char=line_end,
        schema=schema,
        missing_columns="insert",
        raise_if_empty=False,
    )
    if len(extra := (frame[:, -1].str.strip_chars() != "").arg_true()):
        raise InputError(
            f"{path}, row {extra[0] + 1:,} has more cells than the header has names. "
            f"Quote each cell that holds a {separator!r}."
        )
    return _named(path, frame[:, :-1], names)


def read_xlsx(path: Path) -> pl.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(part.file_size for part in archive.infolist()))
    try:
        book = CalamineWorkbook.from_path(path)
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except CalamineError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    tables = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets[:1]
    if len(tables) > 1:
        listed = " and ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{path} has tables in {listed}. Save each log as a file of its own.")
    rows = tables[0].to_python()
    top = [[_as_text(cell) or "" for cell in row] for row in rows[:_TOP_ROWS]]
    place = _header_place(path, top)
    columns = zip(*rows[place:], strict=True)
    cells = [pl.Series(map(_as_text, column[1:]), dtype=pl.String) for column in columns]
    return _named(path, pl.DataFrame(cells), top[place])


def read_text(path: Path) -> bytes:
    """As UTF-8, from UTF-8, Windows-1252, or whatever a byte-order mark names."""
    from bs4 import UnicodeDammit  # slow to import, and Parquet does without it

    content = _read_bytes(path)
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    encoding, text = decoded.original_encoding or "", decoded.unicode_markup or ""
    if content and (not encoding.startswith(("utf", "windows-1252")) or "\0" in text):
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8.")
    del content, decoded
    return text.encode()


def check_width(name: object, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def _read_bytes(path: Path) -> bytes:
    opener: Any = {".gz": gzip.open, ".zst": zstd.open}.get(path.suffix.lower())
    if opener is None:
        _check_size(path, path.stat().st_size)
        return path.read_bytes()
    content = io.BytesIO()
    with opener(path) as file:
        while content.write(file.read(_CHUNK)):
            _check_size(path, content.tell())
    return content.getvalue()


def _check_size(path: Path, size: int) -> None:
    if size > min(MAX_TEXT, _CHUNK + MAX_GROWTH * path.stat().st_size):
        raise InputError(
            f"{path} holds over {MAX_TEXT >> 30} GiB of text, or over {MAX_GROWTH} times its own "
            "size. Split it, or save it as Parquet."
        )


def _header_place(path: Path, top: Sequence[Sequence[str]]) -> int:
    """The first row that is about as wide as the table. A title above it is narrower."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in top]
    places = [place for place, cells in enumerate(filled) if cells]
    if not places:
        raise InputError(f"{path} is empty.")
    widths = Counter(len(filled[place]) for place in places)
    usual = max(widths, key=lambda width: widths[width] * width)
    wide = [place for place in places if 2 * len(filled[place]) > usual]

    def names_columns(place: int) -> bool:
        return not any(_VALUE(cell) or cell.isdigit() for cell in filled[place])

    # Such as "Account, 1234" over a table of three columns.
    while wide[1:] and len(filled[wide[0]]) < len(filled[wide[1]]) and names_columns(wide[1]):
        wide.pop(0)
    check_width(path, len(top[wide[0]]))
    if 4 * sum(map(bool, map(_VALUE, filled[wide[0]]))) >= len(filled[wide[0]]):
        raise InputError(f"The first row of {path} holds data. Add a row of column names.")
    return wide[0]


def _named(path: Path, frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Without empty rows, and without the empty columns that have no name."""
    columns, names = {}, [name.strip() for name in header]
    for place, (name, column) in enumerate(zip(names, frame, strict=True)):
        if name and name in columns:
            raise InputError(f"{path} has two columns named {name!r}. Rename one.")
        if name or (column.str.strip_chars() != "").any():
            columns[name or (f"Unnamed: {place}" if place else "")] = column
    frame = pl.DataFrame(columns)
    suspects = (frame[:, 0].str.strip_chars().fill_null("") == "").arg_true()
    is_empty = frame[suspects].select(
        pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == "")
    )
    if len(empty := suspects.filter(is_empty.to_series())):
        return frame.filter(~pl.int_range(pl.len()).is_in(empty.implode()))
    return frame


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, float):  # Excel keeps 15 digits, and writes longer numbers as this does
        return f"{cell:.15g}" if cell % 1 == 0 else repr(cell)
    if isinstance(cell, datetime):  # stored as a fraction of a day, which is a hair off
        return (cell + timedelta(microseconds=500)).isoformat(" ", "milliseconds")
    return None if cell == "" else str(cell)
