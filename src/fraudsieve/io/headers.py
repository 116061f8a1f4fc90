"""Finding the header among the top rows of a CSV file or a sheet, and naming the columns by it."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.limits import check_width

TOP_ROWS = 40  # in which the header must stand

_FRACTION_OR_DATE = re.compile(r"[-+(]?[$€£]?\d[\d ]*[.,:/-]\d.*")


class _Row:
    """One of the top rows, and what tells a header from a title or a payment."""

    def __init__(self, place: int, cells: Sequence[str]) -> None:
        self.place = place
        self.filled = [cell.strip() for cell in cells if cell.strip()]
        # A row index has no name, and yet counts towards the header's width.
        has_row_index = len(cells) > 0 and cells[0] == ""
        self.width = len(self.filled) + 1 if has_row_index else len(self.filled)
        self.values = sum(bool(_FRACTION_OR_DATE.fullmatch(cell)) for cell in self.filled)
        self.is_words = self.values == 0 and not any(cell.isdigit() for cell in self.filled)


def find_header(path: Path, top: Sequence[Sequence[str]], known_names: Sequence[str]) -> int:
    """Find the header's place: the row with the known names, else one as wide as the table."""
    rows = [_Row(place, cells) for place, cells in enumerate(top)]
    rows = [row for row in rows if row.filled]
    if not rows:
        raise InputError(f"{path} is empty.")
    check_width(path, max(map(len, top)))
    header = _row_with_names(rows, known_names) or _first_row_of_table(path, rows)
    return header.place


def with_header(path: Path, frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Name the columns, and drop empty rows and the empty columns that have no name."""
    columns = {}
    for place, column in enumerate(frame):
        name = header[place].strip()
        if name and name in columns:
            raise InputError(f"{path} has two columns named {name!r}. Rename one.")
        if name:
            columns[name] = column
        elif not _is_empty(column).all():
            columns[f"Unnamed: {place}" if place else ""] = column
    return _without_empty_rows(pl.DataFrame(columns))


def _row_with_names(rows: Sequence[_Row], known_names: Sequence[str]) -> _Row | None:
    """Find the row with the most known names, if they make up half of it."""
    wanted = {name.casefold() for name in known_names}

    def matches(row: _Row) -> int:
        return len(wanted.intersection(map(str.casefold, row.filled)))

    best = max(rows, key=matches)
    return best if 2 * matches(best) >= len(best.filled) else None


def _first_row_of_table(path: Path, rows: Sequence[_Row]) -> _Row:
    """Find the first row that is about as wide as the table. A title above it is narrower."""
    widths = Counter(len(row.filled) for row in rows)
    usual_width = max(widths, key=lambda width: widths[width] * width)
    wide = [row for row in rows if 2 * row.width > usual_width]
    first = wide[0]
    if first.is_words and first.width >= usual_width:
        return first
    # Above the header may stand "Account, 1234". Below it stand no rows of words alone, unless
    # the whole table is words.
    for place, row in enumerate(wide[:5]):
        if row.is_words and len(row.filled) >= usual_width:
            if not any(below.is_words for below in wide[place + 1 :]):
                return row
            break
    if 2 * first.values > len(first.filled):
        raise InputError(f"The first row of {path} holds data. Add a row of column names.")
    return first


def _is_empty(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().fill_null("") == ""


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty_rows = pl.int_range(len(frame), eager=True)
    for column in frame:
        empty_rows = empty_rows.filter(_is_empty(column.gather(empty_rows)))
        if empty_rows.is_empty():
            return frame
    return frame.filter(~pl.int_range(pl.len()).is_in(empty_rows.implode()))
