"""What `evaluate` reads of the payments beside the model's columns."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.io import cells
from fraudsieve.io.tables import Table, located
from fraudsieve.payments.derivations import can_supply, parsed_column
from fraudsieve.schema.exports import MODEL_COLUMN
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Schema


class SideColumns(NamedTuple):
    """Text, with a cell for each row of the input."""

    served_by: pl.Series
    """The name of the model that decided, where an export gives it."""
    bins: list[pl.Series]
    """An attack on one bank's cards is common, and a model that has seen none reads no BIN."""

    @classmethod
    def of(cls, tables: Sequence[Table], schema: Schema, rows: Ints) -> "SideColumns":
        """Read the columns. `rows` gives each input row's number within the tables."""
        schema = msgspec.structs.replace(schema, columns=schema.columns | schema.unread_ids)
        bins = [
            pl.concat(_parsed(table, name, schema) for table in tables).alias(name).gather(rows)
            for name, column in schema.columns.items()
            if column.meaning is Meaning.BIN and column.kind == "identifier"
        ]
        return cls(pl.concat(map(_model_names, tables)).gather(rows), bins)


def _parsed(table: Table, name: str, schema: Schema) -> pl.Series:
    if not can_supply(table, name, schema.columns[name].derivation):
        return cells.blanks(len(table.frame), pl.String)
    with located(table):
        return parsed_column(table.frame, name, schema).cast(pl.String)


def _model_names(table: Table) -> pl.Series:
    if MODEL_COLUMN not in table.frame:
        return cells.blanks(len(table.frame), pl.String)
    return cells.text(table.frame[MODEL_COLUMN])
