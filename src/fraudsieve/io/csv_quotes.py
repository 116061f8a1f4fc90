"""Quotes that other programs write in their own way, and quotes that would swallow rows."""

import csv
import re
from itertools import islice

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.sources import DataFile
from fraudsieve.io.tables import shapes

_ESCAPED_QUOTE = re.compile(rb'\\"')
_SAMPLE = 100  # lines or cells


def without_backslashes(content: bytes, separator: str) -> bytes:
    """Double the quotes that a backslash escapes, if the file is written so, as Spark's are.

    In any other file, a backslash before a quote is the last character of a cell.
    """
    if b"\\" not in content:
        return content
    escapes = islice(_ESCAPED_QUOTE.finditer(content), _SAMPLE)
    lines = [_line_at(content, escape.start()) for escape in escapes]
    sound_as_written = sum(_is_sound(line, separator) for line in lines)
    sound_if_escaped = sum(_is_sound(_unescaped(line), separator) for line in lines)
    return _unescaped(content) if sound_if_escaped > sound_as_written else content


def check_no_rows_in_cells(file: DataFile, frame: pl.DataFrame, separator: str) -> None:
    """Refuse a cell whose quote was closed only in a later row, so that it holds those between.

    Such a cell has as many separators as rows have, and a line that starts as rows do.
    """
    has_line_ends = frame.select(pl.all().str.contains("\n", literal=True).any())
    for name in (flag.name for flag in has_line_ends if flag.item()):
        column = frame[name]
        rows = column.str.contains("\n", literal=True).arg_true()
        long_cells = column.gather(rows)
        line_ends = long_cells.str.count_matches("\n", literal=True)
        separators = long_cells.str.count_matches(separator, literal=True)
        second_line = long_cells.str.split("\n").list.get(1)
        first_cell = second_line.str.split(separator).list.first().str.strip_chars('"')
        usual_shapes = shapes(frame.to_series().head(_SAMPLE).fill_null(""), runs=True)
        starts_like_row = shapes(first_cell, runs=True).is_in(usual_shapes.implode())
        is_as_wide = 3 * separators >= 2 * line_ends * (frame.width - 1)
        opened_in_first_column = name == frame.columns[0] and (separators == frame.width - 1)
        swallowing = rows.filter(is_as_wide & (starts_like_row | opened_in_first_column))
        if len(swallowing) and frame.width > 1:
            raise InputError(
                f"{file}, row {swallowing[0] + 1:,}: a quote opens a cell and is closed only in a "
                "later row, so the rows between would be lost. Remove the quote."
            )


def _line_at(content: bytes, place: int) -> bytes:
    start = content.rfind(b"\n", 0, place) + 1
    end = content.find(b"\n", place)
    return content[start:end] if end >= 0 else content[start:]


def _unescaped(content: bytes) -> bytes:
    # Text holds no NUL, which so can stand for an escaped backslash.
    return content.replace(b"\\\\", b"\0").replace(b'\\"', b'""').replace(b"\0", b"\\")


def _is_sound(line: bytes, separator: str) -> bool:
    try:
        next(csv.reader([line.decode()], delimiter=separator, strict=True))
    except csv.Error:
        return False
    return True
