"""Results as tables: one row for each input row, with its id and the columns asked for."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.card_numbers import LONG_NUMBER, mask
from fraudsieve.errors import InputError
from fraudsieve.io.read import Data, Table, is_pandas, stack
from fraudsieve.schema import names
from fraudsieve.schema.roles import Schema, resolve

_OWN_COLUMNS = ("score", "decision", "reasons", "expected_loss")


def ids(tables: Sequence[Table], schema: Schema, positions: Ints) -> pl.DataFrame:
    """The id column, else `row`: the positions in the input, from 0."""
    if schema.id and all(schema.id in table.frame for table in tables):
        return stack([table.frame.select(schema.id) for table in tables])
    return pl.DataFrame({"row": positions})


def kept(tables: Sequence[Table], keep: Sequence[str], schema: Schema) -> list[pl.Series]:
    """Input columns to copy through, with card numbers masked."""
    for name in keep:
        if name in _OWN_COLUMNS:
            raise InputError(f"--keep {name} would hide the result's own column. Rename it.")
    keep = [resolve(name, table.frame.columns, "--keep")[0] for name in keep for table in tables]
    harmless = [schema.amount, *(schema.time.columns if schema.time else ())]
    columns = (stack([t.frame.select(name) for t in tables])[name] for name in dict.fromkeys(keep))
    return [c if c.name in harmless else _masked(c) for c in columns if c.name != schema.id]


def like_input(frame: pl.DataFrame, data: Data, rows: Ints | slice = slice(None)) -> Any:
    """A pandas frame, under the index of these rows, for pandas input. Else the frame itself."""
    if not is_pandas(data):
        return frame
    given: Any = data
    columns = {
        column.name: column.to_list()
        if column.has_nulls() and column.dtype.is_integer()
        else column.to_numpy()
        for column in frame
    }
    return type(given)(columns, index=given.index[rows])


def _masked(column: pl.Series) -> pl.Series:
    """In a column that is not named like a card's, only numbers that pass the Luhn check."""
    if column.dtype.is_temporal():
        return column
    text = column.cast(pl.String)
    is_fraction = text.str.contains(r"^-?\d{1,10}\.\d+(?:e-\d+)?$")
    suspects = text.filter(text.str.contains(LONG_NUMBER) & ~is_fraction).unique().to_list()
    hide = partial(mask, checked_only=names.entity_noun(column.name) != "card")
    changes = {value: hidden for value in suspects if (hidden := hide(value)) != value}
    return text.replace(changes) if changes else column
