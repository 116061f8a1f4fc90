"""CSV files as people save them.

Cells stay text: a type guessed from the first rows would drop zeros or misread later ones.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.csv_quotes import check_no_rows_in_cells, without_backslashes
from fraudsieve.io.headers import TOP_ROWS, find_header, with_header
from fraudsieve.io.json_files import is_json, parse_json
from fraudsieve.io.sources import DataFile
from fraudsieve.io.text_files import read_text

_SEPARATORS = (",", ";", "\t", "|")
_SAMPLE = 8000  # characters from which the separator is found


class _Row(NamedTuple):
    cells: list[str]
    last_line: int


def scan_csv(file: DataFile, known_names: Sequence[str]) -> pl.LazyFrame:
    """Read the rows below the header. Text that turns out to be JSON is read as that."""
    import clevercsv  # slow to import, and Parquet does without it

    text = read_text(file)
    start = text[:_SAMPLE]
    content = text.encode()
    del text  # a large file should stand in memory only once
    if is_json(content):
        return parse_json(file, content)
    dialect = clevercsv.Detector().detect(start, delimiters=_SEPARATORS, skip=False)
    separator = (dialect and dialect.delimiter) or ","  # a single column has none
    content = without_backslashes(content, separator)

    top = list(islice(_rows(file, content, separator), TOP_ROWS))
    header = top[find_header(file, [row.cells for row in top], known_names)]
    # Columns past the header's show the rows that have too many cells.
    width = max(len(row.cells) for row in top) + 1
    try:
        frame = _read_cells(content, separator, header.last_line, width)
    except pl.exceptions.PolarsError:
        frame = _read_cells(_requoted(file, content, separator, header, width), separator, 0, width)
    named = len(header.cells)
    has_quotes = b'"' in content
    if has_quotes and content.count(b"\n", 0, -1) >= header.last_line + len(frame):
        check_no_rows_in_cells(file, frame[:, :named], separator)
    is_too_long = frame[:, named:].select(pl.any_horizontal(pl.all().str.strip_chars() != ""))
    long_rows = is_too_long.to_series().arg_true()
    if len(long_rows):
        raise _too_many_cells(file, long_rows[0] + 1, separator)
    columns = [_unquoted(column) if has_quotes else column for column in frame[:, :named]]
    return with_header(file, pl.DataFrame(columns), header.cells).lazy()


def _read_cells(content: bytes, separator: str, skipped_lines: int, width: int) -> pl.DataFrame:
    return pl.read_csv(
        content,
        has_header=False,
        skip_lines=skipped_lines,
        separator=separator,
        schema={str(place): pl.String for place in range(width)},
        missing_columns="insert",
        raise_if_empty=False,
    )


def _rows(
    file: DataFile, content: bytes, separator: str, header: _Row | None = None
) -> Iterator[_Row]:
    """Read rows one by one, which Polars cannot do where they differ in width.

    Given the `header`, read those below it, in which every quoted cell must end at its quote.
    """
    all_lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    lines = islice(all_lines, header.last_line if header else 0, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=bool(header))
    rows_read = 0
    try:
        for cells in reader:
            yield _Row(cells, reader.line_num)
            rows_read += 1
    except csv.Error:
        place = f", row {rows_read + 1:,}" if header else ""
        raise InputError(
            f"Cannot read {file}{place}: a quote is not closed where its cell ends, "
            "or a cell is too long."
        ) from None


def _unquoted(column: pl.Series) -> pl.Series:
    """Take off the quotes that Polars leaves in a cell where a space stands before them."""
    if not column.str.starts_with(" ").any():
        return column
    return column.str.replace(r'^ +"(.*)" *$', "${1}")


def _requoted(file: DataFile, content: bytes, separator: str, header: _Row, width: int) -> bytes:
    """Write the rows again so that Polars can read them, or say which row is at fault.

    Polars takes a quote inside a cell that is not quoted, as in `TV 55"`, for an opening one.
    """
    rewritten = io.StringIO()
    writer = csv.writer(rewritten, delimiter=separator, lineterminator="\n")
    for number, row in enumerate(_rows(file, content, separator, header), 1):
        if len(row.cells) > width:
            raise _too_many_cells(file, number, separator)
        writer.writerow(row.cells)
    return rewritten.getvalue().encode()


def _too_many_cells(file: DataFile, row_number: int, separator: str) -> InputError:
    return InputError(
        f"{file}, row {row_number:,} has more cells than the header has names. "
        f"Quote each cell that holds a {separator!r}."
    )
