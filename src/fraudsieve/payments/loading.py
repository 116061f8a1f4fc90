"""Reading a log for the first time: its schema, its payments, and which labels can be relied on."""

import logging
from collections import Counter
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np

from fraudsieve import durations
from fraudsieve.arrays import Ints
from fraudsieve.io.read import Data, scan_tables, with_sheet
from fraudsieve.io.tables import SetAside, Table
from fraudsieve.messages import Message, Option
from fraudsieve.payments.arrival import Arrival, estimate_arrival, labels_as_of
from fraudsieve.payments.examining import Findings, examine, sample
from fraudsieve.payments.joins import with_joined
from fraudsieve.payments.label_files import read_label_file
from fraudsieve.payments.log import BaseLog, Log
from fraudsieve.payments.maturity import maturity_of
from fraudsieve.payments.reading import read_payments, sort_into_log
from fraudsieve.payments.repeats import with_payer_labels
from fraudsieve.payments.set_aside import count_set_aside, set_aside_rows
from fraudsieve.payments.side_tables import JoinData, read_side_tables
from fraudsieve.schema.schema import Schema
from fraudsieve.settings import Hints

AnyLog = TypeVar("AnyLog", bound=BaseLog, covariant=True)
OneLog = TypeVar("OneLog", bound=BaseLog)

_LONGEST_SURE_DELAY = 2 / 3  # of the time in which the log could show a dispute

logger = logging.getLogger(__name__)


class LoadedLog(NamedTuple, Generic[AnyLog]):
    """A log that is ready to train on."""

    log: AnyLog
    usable: Ints
    """The rows whose labels are final, and so may be learnt from and judged."""
    young: Ints
    """The later rows that may be learnt from, although some of their disputes are still to come."""
    arrival: Arrival | None
    """None where no dispute has a date."""
    header: list[str]
    set_aside: dict[SetAside, int]
    """How many rows of the files are no payment of the log, for each reason."""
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
    return load_rows(data, hints, labels, earlier, join).loaded


class LoadedRows(NamedTuple):
    """A loaded log, and the input's rows that became its payments."""

    loaded: LoadedLog[Log]
    places: Ints
    """For each of those rows, its place in the log."""
    id_tables: list[Table]
    """Those rows with their ids alone, if they were asked for."""


def load_rows(
    data: Data,
    hints: Hints,
    labels: Data | None = None,
    earlier: Schema | None = None,
    join: JoinData | None = None,
    *,
    with_ids: bool = False,
) -> LoadedRows:
    """Do as `load_log`, for a caller that has a result for each row."""
    logger.info("Reading the log")
    scans = scan_tables(with_sheet(data, hints.sheet), like=earlier.names if earlier else ())
    tables, is_whole = sample(scans)
    sides = read_side_tables(join)
    findings, tables, placed = examine(tables, hints, labels, earlier, sides, whole=is_whole)
    schema = findings.reading_schema
    if not is_whole:
        del placed
        tables, _ = set_aside_rows([scan.read() for scan in scans], schema, findings.row_filter)
        tables = with_joined(tables, findings.lookups, schema)
    set_aside = count_set_aside(tables)
    id_tables = [_ids_alone(table, schema) for table in tables if with_ids]
    if not is_whole:
        label_file = read_label_file(labels, schema, tables)
        findings = findings._replace(label_notes=label_file.notes)
        payments = read_payments(tables, schema, label_file.reports)
        del scans, tables  # the raw cells take more memory than all that follows
        placed = sort_into_log(payments, schema)
    loaded = finish_loading(placed.log, len(placed.places), set_aside, findings, hints)
    return LoadedRows(loaded, placed.places, id_tables)


def finish_loading(
    log: OneLog, rows: int, set_aside: Counter[SetAside], findings: Findings, hints: Hints
) -> LoadedLog[OneLog]:
    """Settle what takes all times and labels. The log was read from this many `rows`."""
    arrival = estimate_arrival(log)
    log = log.with_schema(_with_delay(findings.schema, arrival, hints))
    set_aside = set_aside + Counter({SetAside.IN_TWO_FILES: rows - len(log)})
    counts = {reason: set_aside[reason] for reason in SetAside if reason in set_aside}
    usable, young, tail_notes = maturity_of(log, np.arange(len(log)))
    schema, payer_notes = with_payer_labels(log, usable)
    notes = findings.label_notes + _doubts_on_delay(log) + tail_notes
    notes += payer_notes + findings.column_notes
    log = log.with_schema(schema)
    return LoadedLog(log, usable, young, arrival, findings.header, counts, notes)


def _ids_alone(table: Table, schema: Schema) -> Table:
    name = schema.id if schema.id and schema.id in table.frame else table.frame.columns[0]
    return table._replace(frame=table.frame.select(name))


def _with_delay(schema: Schema, arrival: Arrival | None, hints: Hints) -> Schema:
    if hints.label_delay is not None:
        given = durations.parse(hints.label_delay, Option("label_delay"))
        return msgspec.structs.replace(schema, delay=given, delay_source="given")
    if arrival is None:
        return schema
    return msgspec.structs.replace(schema, delay=arrival.delay, delay_source="estimated")


def _doubts_on_delay(log: BaseLog) -> list[Message]:
    """Write a note if the estimated delay is nearly the longest that the log could show."""
    if log.time is None or log.schema.delay_source != "estimated":
        return []
    longest = labels_as_of(log) - int(log.time[0])
    if log.delay <= _LONGEST_SURE_DELAY * longest:
        return []
    doubt = (
        f"This log cannot show a dispute that takes over {durations.spell(longest)}, so the label "
        f"delay may be far more than {durations.spell(log.delay)}. If you know it, pass "
    )
    return [Message(doubt, Option("label_delay"), ".")]
