"""Excel workbooks, of which one sheet holds the table."""

import io
import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fraudsieve.errors import InputError
from fraudsieve.io.headers import TOP_ROWS, find_header, with_header
from fraudsieve.io.sources import DataFile, damaged, open_zip
from fraudsieve.messages import Option

_LONGEST_NOTE = 10  # rows
_KIND = "an Excel workbook"

logger = logging.getLogger(__name__)


def scan_excel(file: DataFile, known_names: Sequence[str]) -> pl.LazyFrame:
    """Read the rows below the header, in the named sheet or the one that holds a table."""
    content = io.BytesIO(file.read_bytes())
    with open_zip(file, content, _KIND) as archive:
        if archive.testzip() is not None:
            raise damaged(file, _KIND)
    content.seek(0)
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            sheet = _named_sheet(file, book, file.sheet) if file.sheet else _only_table(file, book)
        rows = sheet.to_python(preserve_errors=True)
    except CalamineError:
        raise damaged(file, _KIND) from None
    top = [[_as_text(cell) or "" for cell in row] for row in rows[:TOP_ROWS]]
    place = find_header(file, top, known_names)
    columns = [_as_column(column[1:]) for column in zip(*rows[place:], strict=True)]
    return with_header(file, pl.DataFrame(columns), top[place]).lazy()


def _named_sheet(file: DataFile, book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return book.get_sheet_by_name(name, load_merged_cells=False)
    listed = ", ".join(map(repr, book.sheet_names))
    raise InputError(Option("sheet"), f" names {wanted!r}, but the sheets of {file} are {listed}.")


def _only_table(file: DataFile, book: CalamineWorkbook) -> CalamineSheet:
    """Find the visible sheet with the table. A few rows beside a long sheet are notes."""
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    ]
    if not sheets:
        raise InputError(f"{file} has no visible sheet.")
    long_sheets = [sheet for sheet in sheets if sheet.height > _LONGEST_NOTE]
    tables = long_sheets or [sheet for sheet in sheets if sheet.height > 1] or sheets[:1]
    if len(tables) > 1:
        listed = " and ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{file} has tables in {listed}. Name one with ", Option("sheet"), ".")
    if len(sheets) > 1:
        logger.info("Reading the sheet %r of %s", tables[0].name, file)
    return tables[0]


def _as_column(cells: Sequence[object]) -> pl.Series:
    """Keep fractions as numbers, whose decimal mark is then in no doubt. All else becomes text.

    Whole numbers do too, since they may be ids.
    """
    values = [None if cell == "" else cell for cell in cells]
    floats = [value for value in values if isinstance(value, float)]
    is_numeric = len(floats) + values.count(None) == len(values)
    if is_numeric and not all(value.is_integer() for value in floats):
        return pl.Series(values, dtype=pl.Float64)
    return pl.Series(map(_as_text, cells), dtype=pl.String)


def _as_text(cell: object) -> str | None:
    if isinstance(cell, float):  # Excel keeps 15 digits, and writes longer numbers as this does
        return f"{cell:.15g}" if cell.is_integer() else repr(cell)
    if isinstance(cell, datetime):  # stored as a fraction of a day, which is a hair off
        return (cell + timedelta(microseconds=500)).isoformat(" ", "milliseconds")
    return None if cell == "" else str(cell)
