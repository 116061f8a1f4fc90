"""Reading a log for the first time: its roles, its payments, and which labels can be relied on."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np
import polars as pl

from fraudsieve import durations
from fraudsieve.arrays import Ints
from fraudsieve.io.read import ROW, Data, Scan, Table, scan_tables
from fraudsieve.payments.inference import Inference, infer_schema
from fraudsieve.payments.label_files import read_chargebacks
from fraudsieve.payments.log import SMALL, Log, read_log
from fraudsieve.payments.maturity import complete_rows, estimate_delay
from fraudsieve.schema.roles import Schema
from fraudsieve.settings import Hints

logger = logging.getLogger(__name__)


class LoadedLog(NamedTuple):
    columns: list[str]
    """Of the first table."""
    schema: Schema
    log: Log
    places: Ints
    """For each row of the tables, its place in the log."""
    usable: Ints
    """The rows of the log whose labels may be learnt from and judged."""
    notes: list[str]


class LogLoader(Protocol):
    """Something that reads a log elsewhere, such as a cluster."""

    def load_log(
        self, data: Data, hints: Hints, labels: Data | None, like: Schema | None
    ) -> LoadedLog: ...


def load_log(
    data: Data, hints: Hints, labels: Data | None = None, like: Schema | None = None
) -> LoadedLog:
    logger.info("Reading the log")
    return load_scans(scan_tables(data, like=like.names if like else ()), hints, labels, like)


def load_scans(
    scans: list[Scan], hints: Hints, labels: Data | None, like: Schema | None
) -> LoadedLog:
    """The list is emptied, so that a large table can be freed."""
    tables, is_whole = sample(scans)
    found, log, places = infer_schema(tables, hints, labels, like, whole=is_whole)
    columns = tables[0].frame.columns
    if not is_whole:
        del log, places
        tables = [scans.pop(0).read() for _ in range(len(scans))]
        listed, notes = read_chargebacks(labels, found.reading, tables)
        found = found._replace(notes=notes)
        log, places = read_log(tables, found.reading, listed)
    return concluded(found, columns, log, places, len(places), hints)


def sample(scans: Sequence[Scan]) -> tuple[list[Table], bool]:
    """Evenly spaced rows of a large log, and whether those are all."""
    step = (
        sum(scan.collect(scan.frame.select(pl.len())).item() for scan in scans) - 1
    ) // SMALL + 1
    return [scan.read(pl.col(ROW) % step == 0 if step > 1 else None) for scan in scans], step <= 1


def concluded(
    found: Inference, columns: list[str], log: Log, places: Ints, rows: int, hints: Hints
) -> LoadedLog:
    """Settle what takes all times and labels. The tables had this many `rows`."""
    schema, notes = found.schema, list(found.notes)
    if len(log) < rows:
        notes.append(f"{rows - len(log):,} payments stand in two files and count once.")
    if hints.label_delay is not None:
        schema.delay, schema.delay_source = (
            durations.parse(hints.label_delay, "--label-delay"),
            "given",
        )
    elif (delay := estimate_delay(log)) is not None:
        schema.delay, schema.delay_source = delay, "estimated"
    log = replace(log, delay=schema.delay)
    usable, tail = complete_rows(log, np.arange(len(log)))
    return LoadedLog(columns, schema, log, places, usable, notes + tail + found.doubts)
