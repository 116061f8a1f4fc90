"""Reading a log for the first time: its schema, its payments, and which labels can be relied on."""

import logging
from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
import polars as pl

from fraudsieve import durations
from fraudsieve.arrays import Ints
from fraudsieve.errors import InputError
from fraudsieve.io.read import ROW, Data, Scan, scan_tables
from fraudsieve.io.tables import Table
from fraudsieve.messages import Message, Option
from fraudsieve.payments.derived_candidates import with_derived_columns
from fraudsieve.payments.joins import Lookup, find_lookups, with_joined
from fraudsieve.payments.label_files import read_label_file
from fraudsieve.payments.log import PART_ROWS, BaseLog, Log
from fraudsieve.payments.maturity import complete_rows, estimate_delay
from fraudsieve.payments.money_inference import infer_money
from fraudsieve.payments.reading import PlacedLog, read_log, read_payments, sort_into_log
from fraudsieve.payments.refinement import refine_schema
from fraudsieve.payments.side_tables import JoinData, SideTable, read_side_tables
from fraudsieve.schema.inference import infer_schema
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Hints

AnyLog = TypeVar("AnyLog", bound=BaseLog, covariant=True)
OneLog = TypeVar("OneLog", bound=BaseLog)

logger = logging.getLogger(__name__)


class Findings(NamedTuple):
    """What a log's rows, or a sample of them, show about how to read it."""

    header: list[str]
    """The tables' columns, with the joined ones."""
    schema: Schema
    reading_schema: Schema
    """The schema from before leaks were dropped. Any part of the log that is read by it has its
    rows in the same order."""
    lookups: list[Lookup]
    label_notes: list[Message]
    column_notes: list[Message]


class LoadedLog(NamedTuple, Generic[AnyLog]):
    """A log that is ready to train on."""

    log: AnyLog
    usable: Ints
    """The rows whose labels may be learnt from and judged."""
    header: list[str]
    set_aside: dict[str, int]
    """How many rows of the files are no payment of the log, by the reason in words."""
    notes: list[Message]


class LogLoader(Protocol):
    """Something that reads a log elsewhere, such as a cluster."""

    def load_log(
        self,
        data: Data,
        hints: Hints,
        labels: Data | None,
        earlier: Schema | None,
        join: JoinData | None,
    ) -> LoadedLog[BaseLog]: ...


def load_log(
    data: Data,
    hints: Hints,
    labels: Data | None = None,
    earlier: Schema | None = None,
    join: JoinData | None = None,
) -> LoadedLog[Log]:
    """Read a log on this machine. `earlier` is the schema of a model that it is to be read like."""
    logger.info("Reading the log")
    known_names = earlier.names if earlier else ()
    return load_scans(scan_tables(data, like=known_names), hints, labels, earlier, join)[0]


def load_scans(
    scans: Sequence[Scan],
    hints: Hints,
    labels: Data | None = None,
    earlier: Schema | None = None,
    join: JoinData | None = None,
) -> tuple[LoadedLog[Log], Ints]:
    """Read opened tables, and also give each of their rows' place in the log."""
    tables, is_whole = sample(scans)
    findings, placed = examine(
        tables, hints, labels, earlier, read_side_tables(join), whole=is_whole
    )
    if not is_whole:
        del placed
        tables = with_joined(
            [scan.read() for scan in scans], findings.lookups, findings.reading_schema
        )
        label_file = read_label_file(labels, findings.reading_schema, tables)
        findings = findings._replace(label_notes=label_file.notes)
        payments = read_payments(tables, findings.reading_schema, label_file.reports)
        del scans, tables  # the raw cells take more memory than all that follows
        placed = sort_into_log(payments, findings.reading_schema)
    return finish_loading(placed.log, len(placed.places), findings, hints), placed.places


def sample(scans: Sequence[Scan]) -> tuple[list[Table], bool]:
    """Read evenly spaced rows of a large log, and tell whether those are all."""
    rows = sum(scan.collect(scan.frame.select(pl.len())).item() for scan in scans)
    if rows <= PART_ROWS:
        return [scan.read() for scan in scans], True
    step = -(-rows // PART_ROWS)
    return [scan.read(pl.col(ROW) % step == 0) for scan in scans], False


def examine(
    tables: Sequence[Table],
    hints: Hints,
    labels: Data | None,
    earlier: Schema | None,
    sides: Sequence[SideTable],
    *,
    whole: bool,
) -> tuple[Findings, PlacedLog]:
    """Infer the schema of these tables, which takes reading them as a log."""
    lookups, time_column = find_lookups(tables, sides, hints, earlier)
    for lookup in lookups:
        tables = [lookup.add_to(table, time_column) for table in tables]
    joins = [lookup.join for lookup in lookups] or (earlier.joins if earlier else [])
    header = list(dict.fromkeys(name for table in tables for name in table.frame.columns))
    reading_schema, choices = infer_schema(tables, hints, earlier)
    reading_schema = with_derived_columns(reading_schema, tables, earlier)
    reading_schema.joins = joins
    reading_schema.labelled_entity = _labelled_entity(reading_schema)
    earlier_money = earlier.money if earlier else None
    reading_schema.money, money_notes = infer_money(tables, reading_schema, hints, earlier_money)
    if labels is None and reading_schema.label:
        _require_label_column(tables, reading_schema.label)
    label_file = read_label_file(labels, reading_schema, tables, whole=whole)
    reading_schema.dated_chargebacks = label_file.is_dated
    placed = read_log(tables, reading_schema, label_file.reports)
    schema, column_notes = refine_schema(placed.log, choices)
    return Findings(
        header, schema, reading_schema, lookups, label_file.notes, money_notes + column_notes
    ), placed


def finish_loading(log: OneLog, rows: int, findings: Findings, hints: Hints) -> LoadedLog[OneLog]:
    """Settle what takes all times and labels. The tables had this many `rows`."""
    log = log.with_schema(_with_delay(findings.schema, log, hints))
    notes = list(findings.label_notes)
    set_aside = {}
    if len(log) < rows:
        set_aside["a payment that another file has too"] = rows - len(log)
        notes.append(Message(f"{rows - len(log):,} payments stand in two files and count once."))
    usable, tail_notes = complete_rows(log, np.arange(len(log)))
    return LoadedLog(
        log, usable, findings.header, set_aside, notes + tail_notes + findings.column_notes
    )


def _labelled_entity(schema: Schema) -> str | None:
    """Find the id that has one label for all its payments, since that stands in its own table."""
    for join in schema.joins:
        has_the_label = schema.label and schema.label.startswith(f"{join.table}.")
        if has_the_label and join.column in schema.columns:
            return join.column
    return None


def _require_label_column(tables: Sequence[Table], label: str) -> None:
    for table in tables:
        if label not in table.frame:
            raise InputError(f"{table.name} lacks the label column {label!r}. Add it.")


def _with_delay(schema: Schema, log: BaseLog, hints: Hints) -> Schema:
    if hints.label_delay is not None:
        given = durations.parse(hints.label_delay, Option("label_delay"))
        return msgspec.structs.replace(schema, delay=given, delay_source="given")
    estimate = estimate_delay(log)
    if estimate is None:
        return schema
    return msgspec.structs.replace(schema, delay=estimate, delay_source="estimated")
