"""Feeding the pipeline from files: read the payments and their history, and decide part by part."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.decisions.rules.rule_columns import read_rule_columns, with_rule_columns
from fraudsieve.detector import output
from fraudsieve.detector.model import Model
from fraudsieve.detector.side_columns import SideColumns
from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.features.history.batch import LogHistory
from fraudsieve.features.table import map_parts
from fraudsieve.io import periods
from fraudsieve.io.read import Data, Scan, read_tables, scan_tables, with_sheet
from fraudsieve.io.tables import Table
from fraudsieve.payments.joins import Lookup, lookups_for, with_joined
from fraudsieve.payments.label_files import read_label_file_for_scans
from fraudsieve.payments.line_items import merged_orders
from fraudsieve.payments.log import Log
from fraudsieve.payments.reading import Payments, read_payments, sort_into_log
from fraudsieve.payments.set_aside import as_history
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.schema.schema import Schema

logger = logging.getLogger(__name__)


class Sources(NamedTuple):
    """What a user gives to score or evaluate."""

    data: Data
    history: Data | None
    labels: Data | None
    join: JoinData | None
    sheet: str | None


class Input(NamedTuple):
    """The rows that a user gave, within a log that holds their look-back too."""

    log: Log
    places: Ints
    """For each row, its place in the log."""
    carried: output.Carried
    side_columns: SideColumns | None = None


def read_input(
    model: Model, sources: Sources, keep: Sequence[str] = (), *, with_side_columns: bool = False
) -> Input:
    """Read the payments to score, and as much of their history as the model looks back."""
    schema = model.schema
    lookups = lookups_for(schema, sources.join, [*keep, *model.rule_sources])
    tables = read_tables(with_sheet(sources.data, sources.sheet), like=schema.names)
    tables = with_joined(tables, lookups, schema)
    if not tables:
        raise InputError("Give at least one file or frame of payments.")
    positions = np.arange(sum(len(table.frame) for table in tables))
    carried = output.Carried.of(tables, model.schema, positions, keep)
    tables, rows = _one_row_an_order(tables, schema)
    rule_columns = read_rule_columns(model.pipeline.rules, tables, schema)
    side_columns = SideColumns.of(tables, schema, rows) if with_side_columns else None
    payments = _with_history(model, tables, sources, lookups)
    del tables  # the raw cells take more memory than all that follows
    log, places = sort_into_log(payments, model.schema)
    return Input(with_rule_columns(log, rule_columns, places), places[rows], carried, side_columns)


def score_input(model: Model, payments: Input, *, cold_start: bool) -> pl.DataFrame:
    """Decide on each row, and write the decisions as `output.scores_table` does."""
    is_wanted = np.zeros(len(payments.log), np.bool_)
    is_wanted[payments.places] = True
    rows = np.flatnonzero(is_wanted)
    if not cold_start:
        model.check_history(payments.log, rows, with_labels=True)
    decisions = decide_rows(model.pipeline, payments.log, rows)
    by_payment = output.decisions_table(decisions, model.pipeline, rows)
    by_row = by_payment[np.cumsum(is_wanted)[payments.places] - 1]
    return output.scores_table(payments.carried, by_row)


def decide_rows(pipeline: Pipeline, log: Log, rows: Ints) -> Decisions:
    """Decide on these sorted rows of a log, in parts whose features fit in memory."""
    logger.info("Scoring %s payments", f"{len(rows):,}")
    parts = map_parts(pipeline.full_plan, log, rows, partial(_decide_part, pipeline))
    return Decisions.concat(list(parts))


def _decide_part(pipeline: Pipeline, log: Log, rows: Ints) -> Decisions:
    return pipeline.decide(log[rows], LogHistory(log).of_rows(rows))


def _one_row_an_order(tables: list[Table], schema: Schema) -> tuple[list[Table], Ints]:
    """Merge line items, and give each input row the number of its row in the merged tables."""
    merged: list[Table] = []
    rows = []
    for table in tables:
        orders, places = merged_orders(table, schema)
        rows.append(places + sum(len(earlier.frame) for earlier in merged))
        merged.append(orders)
    return merged, np.concatenate(rows)


def _with_history(
    model: Model, tables: list[Table], sources: Sources, lookups: list[Lookup]
) -> Payments:
    schema = model.schema
    scans = []
    if model.coverage and sources.history is not None:
        scans = scan_tables(with_sheet(sources.history, sources.sheet), "the history", schema.names)
    label_file = read_label_file_for_scans(sources.labels, schema, [*map(Scan.of, tables), *scans])
    if schema.time and scans:
        tables = [periods.with_times(table, schema.time) for table in tables]
        times = [periods.payment_times(table, schema.time).to_numpy() for table in tables]
        start = min(time.min(initial=NEVER) for time in times) - model.look_back
        history = [periods.read_between(scan, schema.time, start, NEVER) for scan in scans]
        model.check_statuses(history)
        tables += with_joined([as_history(table, schema) for table in history], lookups, schema)
    del scans
    return read_payments(tables, schema, label_file.reports)
