"""Excel workbooks, of which one sheet holds the table."""

import logging
import zipfile
import zlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from fraudsieve.errors import InputError
from fraudsieve.io.headers import TOP_ROWS, find_header, with_header
from fraudsieve.io.limits import check_size

_LONGEST_NOTE = 10  # rows

# What `zipfile` raises depends on which field of the archive is damaged.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

logger = logging.getLogger(__name__)


def scan_excel(path: Path, known_names: Sequence[str]) -> pl.LazyFrame:
    """Read the rows below the header, in the one visible sheet that holds a table."""
    _check_archive(path)
    try:
        rows = _only_table(path).to_python(preserve_errors=True)
    except CalamineError:
        raise _damaged(path) from None
    top = [[_as_text(cell) or "" for cell in row] for row in rows[:TOP_ROWS]]
    place = find_header(path, top, known_names)
    columns = [_as_column(column[1:]) for column in zip(*rows[place:], strict=True)]
    return with_header(path, pl.DataFrame(columns), top[place]).lazy()


def _check_archive(path: Path) -> None:
    """Refuse a workbook that unpacks to too much, or whose parts do not match their checksums."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            check_size(path, sum(part.file_size for part in archive.infolist()))
            damaged_part = archive.testzip()
        except InputError:
            raise
        except _ZIP_ERRORS:
            raise _damaged(path) from None
    if damaged_part is not None:
        raise _damaged(path)


def _damaged(path: Path) -> InputError:
    return InputError(f"Cannot read {path}: it is damaged, or is not an Excel workbook.")


def _only_table(path: Path) -> CalamineSheet:
    """Find the sheet with the table. A few rows beside a long sheet are notes."""
    with CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
    if not sheets:
        raise InputError(f"{path} has no visible sheet.")
    long_sheets = [sheet for sheet in sheets if sheet.height > _LONGEST_NOTE]
    tables = long_sheets or [sheet for sheet in sheets if sheet.height > 1] or sheets[:1]
    if len(tables) > 1:
        listed = " and ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{path} has tables in {listed}. Save each log as a file of its own.")
    if len(sheets) > 1:
        logger.info("Reading the sheet %r of %s", tables[0].name, path)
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
