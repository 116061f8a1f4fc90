"""Reading from tables the columns that only rules need, while their cells are still readable."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace as replace_fields

from fraudsieve.arrays import Ints
from fraudsieve.decisions.rules.inputs import ListInput
from fraudsieve.decisions.rules.rule_set import RuleColumn, RuleSet
from fraudsieve.errors import InputError
from fraudsieve.io.tables import Table, located
from fraudsieve.messages import Option
from fraudsieve.payments.derivations import can_supply, parsed_column
from fraudsieve.payments.hashed_ids import find_key
from fraudsieve.payments.log import Log
from fraudsieve.schema.exports import STATE_COLUMN, key_fingerprints
from fraudsieve.schema.normal_forms import DIGEST_PREFIX
from fraudsieve.schema.schema import Schema


def read_rule_columns(
    rules: RuleSet | None, tables: Sequence[Table], schema: Schema
) -> list[pl.Series]:
    """Read each of the rules' columns from the tables, one under another."""
    if rules is None:
        return []
    columns = []
    for working_name, rule_column in rules.columns.items():
        parts = [_read(rule_column, table, schema) for table in tables]
        column = pl.concat(parts).alias(working_name)
        if column.dtype == pl.String:
            column = _unhashed(column, rules, tables)
        columns.append(column)
    return columns


def with_rule_columns(log: Log, columns: Sequence[pl.Series], places: Ints) -> Log:
    """Add the cells of the first rows that a log was read from. Its history gets blanks."""
    if not columns:
        return log
    row = np.full(len(log), -1)
    row[places[: len(columns[0])]] = np.arange(len(columns[0]))
    rows = pl.Series(row).replace(-1, None)
    return log.with_columns([column.gather(rows) for column in columns])


def _read(rule_column: RuleColumn, table: Table, schema: Schema) -> pl.Series:
    name, column, _ = rule_column
    if not can_supply(table, name, column.derivation):
        raise _lacking(rule_column, table, schema)
    if STATE_COLUMN in table.frame and column.kind == "number":
        column = replace_fields(column, format=".")
    with located(table):
        return parsed_column(table.frame, name, Schema(columns={name: column}))


def _lacking(rule_column: RuleColumn, table: Table, schema: Schema) -> InputError:
    missing = [source for source in rule_column.sources if source not in table.frame]
    if not missing:
        return _only_hashes(next(iter(rule_column.sources)))
    cause = f"A rule reads {missing[0]!r}, which {table.name} lacks."
    for join in schema.joins:
        if join.gives(missing[0]):
            return InputError(f"{cause} Give the table {join.table} with ", Option("join"), ".")
    return InputError(f"{cause} Add the column, blank where it is not known.")


def _unhashed(column: pl.Series, rules: RuleSet, tables: Sequence[Table]) -> pl.Series:
    """Turn an export's tokens back into the values that the rules and their lists hold.

    Any other token equals none of those, and stays.
    """
    rule_column = rules.columns[column.name]
    if column.str.starts_with(DIGEST_PREFIX).any():
        raise _only_hashes(rule_column.name)
    fingerprints = key_fingerprints(column)
    if not fingerprints:
        return column
    list_names = {
        program_input.list_name
        for program_input in rules.inputs
        if isinstance(program_input, ListInput) and program_input.text.column == column.name
    }
    if rule_column.is_looked_into or any(rules.lists[name].range_sizes for name in list_names):
        raise _only_hashes(rule_column.name)
    known = set(rules.texts)
    for name, value_list in rules.lists.items():
        known.update(value_list.texts_in(rules.file.lists[name]))
    if not known:
        return column
    key = find_key(tables, fingerprints.pop())
    return column.replace({key.token(value): value for value in known})


def _only_hashes(name: str) -> InputError:
    return InputError(
        f"A rule looks into the values of {name!r}, but an export holds only their hashes. "
        "Use the original log."
    )
