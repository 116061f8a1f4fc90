"""The derived columns that are worth trying on a log. Training keeps those that gain."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import msgspec
import polars as pl

from fraudsieve.io.tables import Table, located
from fraudsieve.payments.derivations import DERIVATIONS, can_supply, currency_in_amount
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Column, Derivation, Schema
from fraudsieve.schema.values import read_column

_SAMPLE = 5000
_MOST_COMPARED = 60  # columns
_MOST_PAIRS = 12
_LEAST_AGREEMENT = 0.3
_LEAST_VALUES = 3


def with_derived_columns(schema: Schema, tables: Sequence[Table], earlier: Schema | None) -> Schema:
    """Add the candidates to the schema, or the derived columns that an earlier model kept."""
    if earlier:
        candidates = [c.derivation for c in earlier.columns.values() if c.derivation]
    else:
        largest = max(tables, key=lambda table: len(table.frame))
        candidates = [*_by_meaning(schema), *_pairs(schema, largest), *_currency(schema, tables)]
    columns = dict(schema.columns)
    left_out = dict(schema.left_out)
    for derivation in candidates:
        kind = DERIVATIONS[derivation.kind]
        name = kind.name.format(*derivation.sources)
        is_ignored = any(left_out.get(n) is LeftOut.IGNORED for n in (name, *derivation.sources))
        if is_ignored or not all(can_supply(table, name, derivation) for table in tables):
            continue
        columns[name] = msgspec.structs.replace(kind.result, derivation=derivation)
        left_out.pop(name, None)
        if kind.result.kind == "identifier":
            left_out[name] = LeftOut.IDENTIFIER
    return msgspec.structs.replace(schema, columns=dict(sorted(columns.items())), left_out=left_out)


def _by_meaning(schema: Schema) -> Iterator[Derivation]:
    for name, column in schema.columns.items():
        for key, kind in DERIVATIONS.items():
            if column.meaning in kind.sources and column.kind == "identifier":
                yield Derivation(key, {name: column})


def _pairs(schema: Schema, table: Table) -> list[Derivation]:
    """Find columns of one kind by their values: they often agree, but not always."""
    sample = table.where(pl.int_range(len(table.frame), eager=True) % _step(table) == 0)
    comparable = {
        name: column
        for name, column in schema.columns.items()
        if column.kind in ("category", "identifier") and name in sample.frame
    }
    with located(sample):
        values = {
            name: read_column(sample.frame, name, comparable[name]).str.to_lowercase()
            for name in list(comparable)[:_MOST_COMPARED]
        }
    varied = [name for name in values if values[name].drop_nulls().n_unique() >= _LEAST_VALUES]
    agreement = {}
    for one, other in combinations(varied, 2):
        agrees = (values[one] == values[other]).drop_nulls()
        by_chance = int((values[one] == values[other].reverse()).sum())
        if max(_LEAST_AGREEMENT * len(agrees), 1.2 * by_chance) < agrees.sum() < len(agrees):
            agreement[one, other] = agrees.sum()
    pairs = sorted(agreement, key=agreement.__getitem__, reverse=True)[:_MOST_PAIRS]
    return [Derivation("differs", {name: comparable[name] for name in pair}) for pair in pairs]


def _step(table: Table) -> int:
    return len(table.frame) // _SAMPLE + 1


def _currency(schema: Schema, tables: Sequence[Table]) -> list[Derivation]:
    """Take the currency from the amounts' own cells, if it stands there and in no column."""
    has_column = any(column.meaning is Meaning.CURRENCY for column in schema.columns.values())
    if schema.amount is None or has_column:
        return []
    samples = [table.frame[schema.amount].gather_every(_step(table)) for table in tables]
    written = (
        cell for sample in samples if sample.dtype == pl.String for cell in sample.drop_nulls()
    )
    if not any(map(currency_in_amount, written)):
        return []
    return [Derivation("currency", {schema.amount: Column("text")})]
