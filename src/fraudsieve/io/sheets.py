"""CSV and xlsx files as people save them, read into frames of text.

Cells stay text: a type guessed from the first rows would drop zeros or misread later ones.
"""

import csv
import gzip
import io
import logging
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
_VALUE = re.compile(r"[-+(]?[$€£]?\d[\d ]*[.,:/-]\d.*").fullmatch  # a fraction, a date or a time
_UTF8 = rb"^\xef\xbb\xbf|[\xc2\xc3][\xa0-\xbf]|\xe2\x82\xac"  # its mark, accents and the euro

logger = logging.getLogger(__name__)
logging.getLogger("bs4").addHandler(logging.NullHandler())  # what it cannot decode, we refuse


def read_csv(path: Path, known: Sequence[str]) -> pl.DataFrame:
    """The header is the row with the `known` names, if one has some."""
    import clevercsv  # slow to import, and Parquet does without it

    content = read_text(path)
    start = content[: 20 * MAX_CELL].decode(errors="ignore")
    line_end = "\r" if start.count("\r") > 2 * start.count("\n") else "\n"
    lines = [re.sub("[\r\n]", "", line) + "\n" for line in start.split(line_end)[: 5 * _TOP_ROWS]]
    if max(map(len, lines)) > 10 * MAX_CELL:
        raise InputError(f"{path} has a line of over {10 * MAX_CELL:,} characters.")
    sample = "".join(line for line in lines[:_TOP_ROWS] if line.strip())
    sample = re.sub(r'[^,;\t|"\n]{60,}', "text", sample)[: 2 * MAX_CELL]  # long cells stall it
    dialect = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"), skip=False)
    separator = (dialect and dialect.delimiter) or ","

    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        top = [(row, reader.line_num) for row in islice(reader, _TOP_ROWS)]
    except csv.Error:
        raise InputError(
            f"Cannot read {path}: a cell is too long, or a quote is not closed."
        ) from None
    place = _header_place(path, [row for row, _ in top], known)
    names, above = top[place]
    # Columns past the header's show the rows that have too many cells.
    schema = dict.fromkeys(map(str, range(max(len(row) for row, _ in top) + 1)), pl.String)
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
    if re.match(f'.*[{separator}] +"', lines[above - 1]):  # after a space, quotes stay in the cell
        frame = frame.with_columns(pl.all().str.strip_chars(' "'))
    is_long = frame[:, len(names) :].select(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    if len(extra := is_long.to_series().arg_true()):
        raise InputError(
            f"{path}, row {extra[0] + 1:,} has more cells than the header has names. "
            f"Quote each cell that holds a {separator!r}."
        )
    return _named(path, frame[:, : len(names)], names)


def read_xlsx(path: Path, known: Sequence[str]) -> pl.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(part.file_size for part in archive.infolist()))
    try:
        book = CalamineWorkbook.from_path(path)
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
    except CalamineError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
    # A few rows beside a long sheet are notes.
    tables = (
        [s for s in sheets if s.height > 10] or [s for s in sheets if s.height > 1] or sheets[:1]
    )
    if len(tables) == 1 < len(sheets):
        logger.info("Reading the sheet %r of %s", tables[0].name, path)
    if len(tables) > 1:
        listed = " and ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{path} has tables in {listed}. Save each log as a file of its own.")
    rows = tables[0].to_python(preserve_errors=True)
    top = [[_as_text(cell) or "" for cell in row] for row in rows[:_TOP_ROWS]]
    place = _header_place(path, top, known)
    columns = zip(*rows[place:], strict=True)
    cells = [_as_column(column[1:]) for column in columns]
    return _named(path, pl.DataFrame(cells), top[place])


def read_text(path: Path) -> bytes:
    """As UTF-8, from UTF-8, Windows-1252, or whatever a byte-order mark names."""
    from bs4 import UnicodeDammit  # slow to import, and Parquet does without it

    content = _read_bytes(path)
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    encoding, text = decoded.original_encoding or "", decoded.unicode_markup or ""
    if content and (not encoding.startswith(("utf", "windows-1252")) or "\0" in text[:4]):
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8.")
    if encoding == "windows-1252" and re.search(_UTF8, content):
        raise InputError(f"{path} is partly UTF-8 and partly not. Save it again as CSV UTF-8.")
    del content, decoded
    return text.encode()


def check_width(name: object, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        opener: Any = {b"\x1f\x8b": gzip.open, b"\x28\xb5": zstd.open}.get(file.read(2))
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


def _header_place(path: Path, top: Sequence[Sequence[str]], known: Sequence[str]) -> int:
    """The first row that is about as wide as the table. A title above it is narrower."""
    filled = [[cell.strip() for cell in row if cell.strip()] for row in top]
    places = [place for place, cells in enumerate(filled) if cells]
    if not places:
        raise InputError(f"{path} is empty.")
    check_width(path, max(map(len, top)))
    wanted = {name.casefold() for name in known}
    matches = [len(wanted.intersection(map(str.casefold, cells))) for cells in filled]
    if 2 * max(matches) >= len(filled[matches.index(max(matches))]) and any(matches):
        return matches.index(max(matches))

    widths = Counter(len(filled[place]) for place in places)
    usual = max(widths, key=lambda width: widths[width] * width)
    # A row index has no name, and yet counts towards the header's width.
    wide = [p for p in places if 2 * (len(filled[p]) + (top[p][0] == "")) > usual] or places

    def is_words(place: int) -> bool:
        return not any(_VALUE(cell) or cell.isdigit() for cell in filled[place])

    # Above the header may stand "Account, 1234". Below it stand no rows of words alone, unless
    # the whole table is words.
    words = [place for place in wide[:5] if is_words(place) and len(filled[place]) >= usual]
    if words and sum(map(is_words, wide[wide.index(words[0]) :])) == 1:
        is_header = is_words(wide[0]) and len(filled[wide[0]]) + (top[wide[0]][0] == "") >= usual
        return wide[0] if is_header else words[0]
    if 2 * sum(map(bool, map(_VALUE, filled[wide[0]]))) > len(filled[wide[0]]):
        raise InputError(f"The first row of {path} holds data. Add a row of column names.")
    return wide[0]


def _named(path: Path, frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Without empty rows, and without the empty columns that have no name."""
    columns, names = {}, [name.strip() for name in header]
    for place, (name, column) in enumerate(zip(names, frame, strict=True)):
        if name and name in columns:
            raise InputError(f"{path} has two columns named {name!r}. Rename one.")
        if name or (column.cast(pl.String).str.strip_chars() != "").any():
            columns[name or (f"Unnamed: {place}" if place else "")] = column
    frame = pl.DataFrame(columns)
    suspects = (frame[:, 0].cast(pl.String).str.strip_chars().fill_null("") == "").arg_true()
    is_empty = (
        frame[suspects]
        .cast(pl.String)
        .select(pl.all_horizontal(pl.all().str.strip_chars().fill_null("") == ""))
    )
    if len(empty := suspects.filter(is_empty.to_series())):
        return frame.filter(~pl.int_range(pl.len()).is_in(empty.implode()))
    return frame


def _as_column(cells: Sequence[Any]) -> pl.Series:
    """Fractions stay numbers, whose decimal mark is then in no doubt. Whole numbers may be ids."""
    filled = [cell for cell in cells if cell != ""]
    if all(type(cell) is float for cell in filled) and any(cell % 1 for cell in filled):
        return pl.Series([None if cell == "" else cell for cell in cells], dtype=pl.Float64)
    return pl.Series(map(_as_text, cells), dtype=pl.String)


def _as_text(cell: Any) -> str | None:
    if isinstance(cell, float):  # Excel keeps 15 digits, and writes longer numbers as this does
        return f"{cell:.15g}" if cell % 1 == 0 else repr(cell)
    if isinstance(cell, datetime):  # stored as a fraction of a day, which is a hair off
        return (cell + timedelta(microseconds=500)).isoformat(" ", "milliseconds")
    return None if cell == "" else str(cell)
