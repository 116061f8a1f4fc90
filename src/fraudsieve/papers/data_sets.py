"""Recognising a paper's data set among the user's tables, and encoding it as the papers do."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fraudsieve.arrays import Floats
from fraudsieve.errors import InputError
from fraudsieve.io import cells
from fraudsieve.io.read import stack
from fraudsieve.io.tables import Table, located


class DataSet(NamedTuple):
    """A data set as a paper used it."""

    name: str
    label: str
    required_columns: tuple[str, ...]
    """The columns besides the label by which it is recognised."""
    shape: tuple[int, int]
    """The numbers of rows and columns that the paper reports."""

    def find(self, tables: Sequence[Table]) -> pl.DataFrame | None:
        """Stack the labelled rows of the tables that have this data set's columns, if any do."""
        columns = {self.label, *self.required_columns}
        frames = [table.frame for table in tables if columns <= set(table.frame.columns)]
        if not frames:
            return None
        frame = stack(frames)
        with located(Table(f"The {self.name} data", frame)):
            return frame.filter(cells.labels(frame[self.label]).is_not_null())

    def require(self, tables: Sequence[Table]) -> pl.DataFrame:
        """Find the data set, and refuse tables that lack it."""
        frame = self.find(tables)
        if frame is None:
            columns = ", ".join([*self.required_columns, self.label])
            raise InputError(
                f"This paper needs the {self.name} data set, with the columns {columns}."
            )
        return frame

    def notes(self, frame: pl.DataFrame) -> list[str]:
        """Warn if the frame's shape is not the one that the paper reports."""
        if frame.shape == self.shape:
            return []
        rows, columns = self.shape
        return [
            f"This is not the paper's whole {self.name} data set: it has {len(frame):,} rows and "
            f"{frame.width} columns, not {rows:,} and {columns}."
        ]


def label_encode(column: pl.Series) -> Floats:
    """Keep numbers as they are, and replace text by its place in alphabetical order."""
    numbers = column.cast(pl.Float64, strict=False)
    is_text = numbers.count() < cells.text(column).count()
    if is_text:
        numbers = column.rank("dense") - 1.0
    return numbers.to_numpy()
