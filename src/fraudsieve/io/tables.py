"""A table that has been read, and errors that point to one of its cells."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.messages import Option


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
        missing = [repr(name) for name in names if name not in self.frame.columns]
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


def _in_table(error: CellError, table: Table, row: int) -> InputError:
    value = error.column.cast(pl.String)[error.row]
    cell = "a blank" if value is None else repr(value[:60])
    row_in_file = row if table.rows is None else table.rows[row]
    place = f"{table.name}, column {error.column.name!r}, row {row_in_file + 1:,}"
    return InputError(f"{place}: {cell} ", error.problem)
