"""Working out how to read a log, from its rows or a sample of them."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.read import ROW, Data, Scan
from fraudsieve.io.tables import Table
from fraudsieve.messages import Message
from fraudsieve.payments.derived_candidates import with_derived_columns
from fraudsieve.payments.doubtful_rows import find_doubtful_rows
from fraudsieve.payments.joins import Lookup, find_lookups
from fraudsieve.payments.label_files import read_label_file
from fraudsieve.payments.log import PART_ROWS
from fraudsieve.payments.money_inference import infer_money
from fraudsieve.payments.reading import PlacedLog, read_log
from fraudsieve.payments.refinement import refine_schema
from fraudsieve.payments.set_aside import RowFilter, set_aside_rows
from fraudsieve.payments.side_tables import SideTable
from fraudsieve.schema.choices import Choices
from fraudsieve.schema.exports import LABELLED_ENTITY_COLUMN
from fraudsieve.schema.inference import infer_schema
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Hints

_RUN = 32  # adjacent rows that are sampled together, so that an order's line items show


class Findings(NamedTuple):
    """What a log's rows, or a sample of them, show about how to read it."""

    header: list[str]
    """The tables' columns, with the joined ones."""
    schema: Schema
    reading_schema: Schema
    """The schema from before leaks were dropped. Any part of the log that is read by it has its
    rows in the same order."""
    lookups: list[Lookup]
    row_filter: RowFilter
    label_notes: list[Message]
    column_notes: list[Message]


class Examined(NamedTuple):
    """Findings, and the payments that they were made on."""

    findings: Findings
    tables: list[Table]
    placed: PlacedLog


def sample(scans: Sequence[Scan]) -> tuple[list[Table], bool]:
    """Read evenly spaced runs of a large log's rows, and tell whether those are all."""
    rows = sum(scan.collect(scan.frame.select(pl.len())).item() for scan in scans)
    if rows <= PART_ROWS:
        return [scan.read() for scan in scans], True
    step = -(-rows // PART_ROWS)
    return [scan.read(pl.col(ROW) // _RUN % step == 0) for scan in scans], False


def examine(
    tables: Sequence[Table],
    hints: Hints,
    labels: Data | None,
    earlier: Schema | None,
    sides: Sequence[SideTable],
    *,
    whole: bool,
) -> Examined:
    """Join the tables, infer their schema, and read them as a log in order to finish that."""
    lookups, time_column = find_lookups(tables, sides, hints, earlier)
    for lookup in lookups:
        tables = [lookup.add_to(table, time_column) for table in tables]
    header = list(dict.fromkeys(name for table in tables for name in table.frame.columns))
    joins = [lookup.join for lookup in lookups] or (earlier.joins if earlier else [])
    joined = [name for name in header if any(join.gives(name) for join in joins)]

    def infer() -> tuple[Schema, Choices]:
        return infer_schema(tables, hints, earlier, joined)

    schema, choices = infer()
    tables, row_filter = set_aside_rows(tables, schema)
    if row_filter.order_column:  # only now is the order's id that of one row
        schema, choices = infer()
    schema = with_derived_columns(schema, tables, earlier)
    schema.order_column = row_filter.order_column
    schema.joins = joins
    schema.labelled_entity = _labelled_entity(schema, tables)
    schema.money, money_notes = infer_money(
        tables, schema, hints, earlier.money if earlier else None
    )

    if labels is None and schema.label:
        _require_label_column(tables, schema.label)
    label_file = read_label_file(labels, schema, tables, whole=whole)
    schema.dated_chargebacks = label_file.is_dated
    placed = read_log(tables, schema, label_file.reports)
    refined, column_notes = refine_schema(placed.log, choices)
    findings = Findings(
        header=header,
        schema=refined,
        reading_schema=schema,
        lookups=lookups,
        row_filter=row_filter,
        label_notes=label_file.notes,
        column_notes=find_doubtful_rows(tables, placed.log) + money_notes + column_notes,
    )
    return Examined(findings, list(tables), placed)


def _labelled_entity(schema: Schema, tables: Sequence[Table]) -> str | None:
    """Find the id that has one label for all its payments, since that stands in its own table."""
    for join in schema.joins:
        has_the_label = schema.label and join.gives(schema.label)
        if has_the_label and join.column in schema.columns and join.valid_from is None:
            return join.column
    for table in tables:
        if LABELLED_ENTITY_COLUMN in table.frame and len(table.frame):
            name: str = table.frame[LABELLED_ENTITY_COLUMN][0]
            return name if name in schema.columns else None
    return None


def _require_label_column(tables: Sequence[Table], label: str) -> None:
    for table in tables:
        if label not in table.frame:
            raise InputError(f"{table.name} lacks the label column {label!r}. Add it.")
