"""CSV files as people save them.

Cells stay text: a type guessed from the first rows would drop zeros or misread later ones.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.headers import TOP_ROWS, find_header, with_header
from fraudsieve.io.text_files import read_text

_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE = 8000  # characters from which the separator is found


class _Row(NamedTuple):
    cells: list[str]
    last_line: int


def scan_csv(path: Path, known_names: Sequence[str]) -> pl.LazyFrame:
    """Read the rows below the header."""
    import clevercsv  # slow to import, and Parquet does without it

    text = read_text(path)
    dialect = clevercsv.Detector().detect(text[:_SAMPLE], delimiters=_SEPARATORS, skip=False)
    separator = (dialect and dialect.delimiter) or ","  # a single column has none
    content = text.encode()
    del text  # a large file should stand in memory only once

    top = list(islice(_rows(path, content, separator), TOP_ROWS))
    header = top[find_header(path, [row.cells for row in top], known_names)]
    # Columns past the header's show the rows that have too many cells.
    width = max(len(row.cells) for row in top) + 1
    try:
        frame = pl.read_csv(
            content,
            has_header=False,
            skip_lines=header.last_line,
            separator=separator,
            schema={str(place): pl.String for place in range(width)},
            missing_columns="insert",
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        raise _malformed(path, content, separator, header, width) from None
    named = len(header.cells)
    is_too_long = frame[:, named:].select(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    long_rows = is_too_long.to_series().arg_true()
    if len(long_rows):
        raise _too_many_cells(path, long_rows[0] + 1, separator)
    columns = [_unquoted(column) for column in frame[:, :named]]
    return with_header(path, pl.DataFrame(columns), header.cells).lazy()


def _rows(path: Path, content: bytes, separator: str) -> Iterator[_Row]:
    """Read rows one by one, which Polars cannot do where they differ in width."""
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield _Row(cells, reader.line_num)
    except csv.Error:
        raise InputError(
            f"Cannot read {path}: a cell is too long, or a quote is not closed."
        ) from None


def _unquoted(column: pl.Series) -> pl.Series:
    """Take off the quotes that Polars leaves in a cell where a space stands before them."""
    if not column.str.starts_with(" ").any():
        return column
    return column.str.replace(r'^ +"(.*)" *$', "${1}")


def _malformed(path: Path, content: bytes, separator: str, header: _Row, width: int) -> InputError:
    """Find out why Polars could not read the rows into this many columns."""
    below = (row for row in _rows(path, content, separator) if row.last_line > header.last_line)
    for number, row in enumerate(below, 1):
        if len(row.cells) > width:
            return _too_many_cells(path, number, separator)
    return InputError(
        f"Cannot read {path}: a quote is not closed, or stands inside a cell that is not quoted."
    )


def _too_many_cells(path: Path, row_number: int, separator: str) -> InputError:
    return InputError(
        f"{path}, row {row_number:,} has more cells than the header has names. "
        f"Quote each cell that holds a {separator!r}."
    )
