"""Finding the header among the top rows of a CSV file or a sheet, and naming the columns by it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.extra_rows import is_empty
from fraudsieve.io.limits import check_width
from fraudsieve.io.sources import DataFile

TOP_ROWS = 40  # in which the header must stand

_FRACTION_OR_DATE = re.compile(r"[-+(]?[$€£]?\d[\d ]*[.,:/-]\d.*")
_LONG_DIGITS = re.compile(r"\d{5}")
_NOT_IN_KEY = re.compile(r"(?<!\d)[\W_]+|[\W_]+(?![\d\W_])")


class _Row:
    """One of the top rows, and what tells a header from a title or a payment."""

    def __init__(self, place: int, cells: Sequence[str]) -> None:
        self.place = place
        self.cells = [cell.strip() for cell in cells]
        self.filled = [cell for cell in self.cells if cell]
        # A row index has no name, and yet counts towards the header's width.
        has_row_index = len(cells) > 0 and cells[0] == ""
        self.width = len(self.filled) + 1 if has_row_index else len(self.filled)
        self.values = sum(bool(_FRACTION_OR_DATE.fullmatch(cell)) for cell in self.filled)
        self.is_words = self.values == 0 and not any(cell.isdigit() for cell in self.filled)


def name_key(name: str) -> str:
    """Reduce a column's name to what stays when its case, accents or punctuation change.

    >>> name_key("Card Id") == name_key("card_id"), name_key("V1.1") == name_key("V11")
    (True, False)
    """
    letters = unicodedata.normalize("NFKD", name.casefold())
    return _NOT_IN_KEY.sub("", letters) or name


def holds_data(file: DataFile | str) -> InputError:
    """Make the error for a table without a header, whose first row must not be shown."""
    return InputError(f"The first row of {file} holds data. Add a row of column names.")


def find_header(file: DataFile, top: Sequence[Sequence[str]], known_names: Sequence[str]) -> int:
    """Find the header's place: the row with the known names, else one as wide as the table."""
    rows = [_Row(place, cells) for place, cells in enumerate(top)]
    rows = [row for row in rows if row.filled]
    if not rows:
        raise InputError(f"{file} is empty.")
    check_width(str(file), max(map(len, top)))
    header = _row_with_names(rows, known_names) or _first_row_of_table(file, rows)
    return header.place


def with_header(file: DataFile, frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Name the columns, and drop the empty columns that have no name."""
    columns = {}
    for place, column in enumerate(frame):
        name = header[place].strip()
        if name and name in columns:
            raise InputError(f"{file} has two columns named {name!r}. Rename one.")
        if name:
            columns[name] = column
        elif not is_empty(column).all():
            columns[f"Unnamed: {place}" if place else ""] = column
    return pl.DataFrame(columns)


def _row_with_names(rows: Sequence[_Row], known_names: Sequence[str]) -> _Row | None:
    """Find the row with the most known names, if they make up half of it."""
    wanted = set(map(name_key, known_names))

    def matches(row: _Row) -> int:
        return len(wanted.intersection(map(name_key, row.filled)))

    best = max(rows, key=matches)
    return best if 2 * matches(best) >= len(best.filled) else None


def _first_row_of_table(file: DataFile, rows: Sequence[_Row]) -> _Row:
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
    if 2 * first.values > len(first.filled) or _is_like_rows_below(first, wide[1:]):
        raise holds_data(file)
    return first


def _is_like_rows_below(row: _Row, below: Sequence[_Row]) -> bool:
    """Tell whether a row has a date, a fraction or a long number where the next rows have one."""
    for place, cell in enumerate(row.cells):
        column = [other.cells[place] for other in below if place < len(other.cells)]
        for shape in (_FRACTION_OR_DATE, _LONG_DIGITS):
            alike = [other for other in column if shape.match(other)]
            if shape.match(cell) and 2 * len(alike) > len(column):
                return True
    return False
