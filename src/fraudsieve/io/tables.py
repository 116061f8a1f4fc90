"""A table that has been read, and errors that point to one of its cells."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.messages import Option

_HARMLESS = re.compile(r"[\W_]{0,3}(?:\d[\W_]{0,2}){0,6}")  # no letter, and at most six digits
_MANY_ROWS = 20
_MANY_ROWS_SHARE = 0.01
_LONGEST_SHOWN = 40  # characters


class SetAside(Enum):
    """A reason why a row of a file is not read as a payment."""

    TOTALS = "totals"
    UNITS = "units"
    REPEATED_HEADER = "repeated_header"
    NOTE = "note"
    BLANK_TIME = "blank_time"
    STRAY_TIME = "stray_time"
    LINE_ITEM = "line_item"
    IN_TWO_FILES = "in_two_files"

    @property
    def description(self) -> str:
        """The reason in words, to follow "rows set aside:"."""
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    SetAside.TOTALS: "totals",
    SetAside.UNITS: "the columns' units",
    SetAside.REPEATED_HEADER: "the header again",
    SetAside.NOTE: "a note below the table",
    SetAside.BLANK_TIME: "a blank time",
    SetAside.STRAY_TIME: "a time years away from all the rest",
    SetAside.LINE_ITEM: "a further line item of an order",
    SetAside.IN_TWO_FILES: "a payment that another file has too",
}


class Table(NamedTuple):
    """One file or frame. `name` is what messages call it."""

    name: str
    frame: pl.DataFrame
    rows: pl.Series | None = None
    """Which of the file's rows these are, unless they are all."""
    reach: int | None = None
    """The file's last time, where later rows were not read."""
    times: pl.Series | None = None
    """The payments' times, once read. Only the whole file can settle how they are written."""
    set_aside: Mapping[SetAside, Sequence[int]] = {}
    """The file's rows that are no payments, counted from 0 as `rows` are."""
    unreadable: tuple[str, ...] = ()
    """The columns that hold lists or objects. In `frame`, they are blank."""

    @property
    def row_numbers(self) -> pl.Series:
        """Which of the file's rows these are, counted from 0 below the header."""
        return pl.int_range(len(self.frame), eager=True) if self.rows is None else self.rows

    def without(self, unwanted: pl.Series, reason: SetAside) -> "Table":
        """Set aside the rows for which `unwanted` is true."""
        if not unwanted.any():
            return self
        rows = [*self.set_aside.get(reason, ()), *self.row_numbers.filter(unwanted).to_list()]
        return self.where(~unwanted)._replace(set_aside={**self.set_aside, reason: rows})

    def where(self, wanted: pl.Series) -> "Table":
        """Keep the rows for which `wanted` is true."""
        if wanted.all():
            return self
        rows = wanted.arg_true() if self.rows is None else self.rows.filter(wanted)
        times = None if self.times is None else self.times.filter(wanted)
        return self._replace(frame=self.frame.filter(wanted), rows=rows, times=times)

    def part(self, start: int, length: int) -> "Table":
        """Keep up to `length` rows from `start` on."""
        frame = self.frame.slice(start, length)
        if self.rows is None:
            rows = pl.int_range(start, start + len(frame), eager=True)
        else:
            rows = self.rows.slice(start, length)
        times = None if self.times is None else self.times.slice(start, length)
        return self._replace(frame=frame, rows=rows, times=times)

    def require(self, names: Iterable[str]) -> None:
        """Refuse a table that lacks any of these columns."""
        missing = []
        for name in names:
            if name in self.unreadable:
                raise InputError(
                    f"{self.name}, column {name!r} holds lists. Give one value in each cell."
                )
            if name not in self.frame:
                missing.append(repr(name))
        if missing:
            noun = "column" if len(missing) == 1 else "columns"
            raise InputError(
                f"{self.name} lacks the {noun} {', '.join(missing[:10])}. Add it, or train with ",
                Option("ignore"),
                ".",
            )


class CellError(Exception):
    """A cell of a column cannot be read. `located` adds the file's name."""

    def __init__(self, column: pl.Series, row: int, problem: str) -> None:
        self.column = column
        self.row = row
        self.problem = problem


def refuse(column: pl.Series, bad: pl.Series, problem: str) -> None:
    """Raise for the first cell that is marked bad. `problem` goes on from the cell's value."""
    if bad.any():
        raise CellError(column, bad.arg_true()[0], problem)


@contextmanager
def located(*parts: Table) -> Iterator[None]:
    """Report a bad cell of these tables, taken one under another, by file, column and row."""
    try:
        yield
    except CellError as error:
        row = error.row
        for table in parts:
            if row < len(table.frame):
                raise _in_table(error, table, row) from None
            row -= len(table.frame)
        raise


def shapes(column: pl.Series, *, runs: bool = False) -> pl.Series:
    """Write each letter as x and each digit as 9, or with `runs` each run of them.

    >>> shapes(pl.Series(["30 Apr 2019"])).item()
    '99 xxx 9999'
    """
    repeat = "+" if runs else ""
    return column.str.replace_all(rf"[\w&&\D]{repeat}", "x").str.replace_all(rf"\d{repeat}", "9")


def _in_table(error: CellError, table: Table, row: int) -> InputError:
    place = f"{table.name}, column {error.column.name!r}, row {table.row_numbers[row] + 1:,}"
    return InputError(f"{place}: {shown(error.column, error.row)} ", error.problem)


def shown(column: pl.Series, row: int) -> str:
    """Quote a cell that cannot be personal, and describe any other by its form."""
    written = column.cast(pl.String)
    cell = written[row]
    if cell is None:
        return "a blank"
    is_shared = (written == cell).sum() >= max(_MANY_ROWS, _MANY_ROWS_SHARE * len(written))
    if is_shared or _HARMLESS.fullmatch(cell):
        return repr(cell[:_LONGEST_SHOWN])
    return f"a value of the form {shapes(written.slice(row, 1)).item()[:_LONGEST_SHOWN]!r}"
