"""From tables to a `Log`: parse, count each payment once, apply the reported labels, and sort.

Reading and sorting are two calls, so that the caller can let go of the raw tables in between.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.io.tables import Table
from fraudsieve.payments import labels, privacy
from fraudsieve.payments.duplicates import TypedFile, count_once
from fraudsieve.payments.entities import column_keys
from fraudsieve.payments.hashed_ids import Hashing, plan_hashing
from fraudsieve.payments.labels import LabelSource, Verdicts
from fraudsieve.payments.log import FrameColumns, Log
from fraudsieve.payments.money import converted_amounts, count_without_rate
from fraudsieve.payments.row_hashes import row_hashes
from fraudsieve.payments.served import DECISION, Served
from fraudsieve.payments.tokens import Key
from fraudsieve.payments.typed_frame import (
    FAILED,
    ID,
    LABEL,
    LABEL_SOURCE,
    LABEL_TIME,
    TIME,
    Finish,
    typed_frame,
    verdicts_of,
    with_verdicts,
)
from fraudsieve.schema.schema import Column, Schema

logger = logging.getLogger(__name__)


class Payments(NamedTuple):
    """Typed payments, each once, in no particular order."""

    frame: pl.DataFrame
    places: Ints | None
    """For each row of the tables, its place in the frame. None where that is its own position."""


class PlacedLog(NamedTuple):
    """A log, and where the rows that it was read from went."""

    log: Log
    places: Ints
    """For each row of the tables, in order, its place in the log."""


def read_log(
    tables: Sequence[Table], schema: Schema, reports: pl.DataFrame | None = None
) -> PlacedLog:
    """Read and sort in one call, where the tables are kept anyway."""
    return sort_into_log(read_payments(tables, schema, reports), schema)


def read_payments(
    tables: Sequence[Table], schema: Schema, reports: pl.DataFrame | None
) -> Payments:
    """Read payments to compute features from. Identifiers become entity keys.

    `reports` holds the verdicts from a file of labels, as a typed frame.
    """
    hashing = plan_hashing(tables, schema, None, None if reports is None else reports[ID])
    if len(tables) == 1 and reports is None:  # nothing is matched by id
        schema = msgspec.structs.replace(schema, id=None)

    def finish(column: pl.Series) -> pl.Series:
        if hashing.key and column.name in hashing.columns:
            column = privacy.stored_column(column, "identifier", hashing.key)
        is_identifier = schema.columns[column.name].kind == "identifier"
        return column_keys(column) if is_identifier else column

    frame, places = _merged(tables, schema, hashing, finish, has_reports=reports is not None)
    if reports is not None:
        frame = _with_reports(frame, with_stored_ids(reports, hashing.key))
    return Payments(frame.drop(ID), places)


def read_payments_to_store(
    tables: Sequence[Table], schema: Schema, key: Key, *, has_reports: bool
) -> pl.DataFrame:
    """Read payments with their ids and the tables' own labels, in their stored form."""
    hashing = plan_hashing(tables, schema, key, None)

    def finish(column: pl.Series) -> pl.Series:
        is_hashed = column.name in hashing.columns
        kind = "identifier" if is_hashed else schema.columns[column.name].kind
        return privacy.stored_column(column, kind, key)

    return _merged(tables, schema, hashing, finish, has_reports=has_reports).frame


def with_stored_ids(frame: pl.DataFrame, key: Key | None) -> pl.DataFrame:
    """Write a typed frame's ids as the service with this key stores them."""
    return frame.with_columns(privacy.stored_payment_ids(frame[ID], key)) if key else frame


def sort_into_log(payments: Payments, schema: Schema) -> PlacedLog:
    """Sort the payments by time, and those with one timestamp by a hash of their content."""
    frame = payments.frame
    content = (frame[name] for name in (LABEL, LABEL_TIME, *sorted(schema.columns)))
    tie_break = pl.Series(row_hashes(content, len(frame)))
    order = frame.select(pl.arg_sort_by(TIME, tie_break)).to_series().to_numpy()
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    columns = pl.DataFrame([frame[name].gather(order) for name in schema.columns])
    typed = FrameColumns(columns, len(order))
    if without_rate := count_without_rate(typed, schema.money):
        logger.warning(
            "%s payments are in a currency for which the model has no rate. Their amounts count "
            "as blank until it is trained again.",
            f"{without_rate:,}",
        )
    label = frame[LABEL].gather(order).to_numpy()
    label_source = labels.plain_sources(frame[LABEL_SOURCE].gather(order).to_numpy())
    served = Served.of_frame(frame).take(order) if DECISION in frame else None
    if served is not None:  # that no report came says nothing of a blocked payment
        is_unknown = served.is_blocked & (label_source == LabelSource.ASSUMED)
        label = np.where(is_unknown, np.int8(labels.UNKNOWN), label)
    log = Log(
        schema=schema,
        time=frame[TIME].gather(order).to_numpy(writable=True) if schema.time else None,
        amount=converted_amounts(typed, schema),
        label=label,
        label_time=frame[LABEL_TIME].gather(order).to_numpy(),
        label_source=label_source,
        failed=frame[FAILED].gather(order).to_numpy(),
        served=served,
        frame=columns,
    )
    return PlacedLog(log, rank if payments.places is None else rank[payments.places])


def _merged(
    tables: Sequence[Table], schema: Schema, hashing: Hashing, finish: Finish, *, has_reports: bool
) -> Payments:
    as_tokens = {
        name: Column("identifier")
        for name in hashing.columns
        if schema.columns[name].kind != "identifier"
    }
    schema = msgspec.structs.replace(schema, columns=schema.columns | as_tokens)
    files = []
    for table in tables:
        frame = typed_frame(table, schema, finish, has_reports=has_reports)
        reach = table.reach or int(frame[TIME].to_numpy().max(initial=0))
        files.append(TypedFile(table.name, with_stored_ids(frame, hashing.key), reach))
    return Payments(*count_once(files, schema))


def _with_reports(frame: pl.DataFrame, reports: pl.DataFrame) -> pl.DataFrame:
    """Let each payment's reports compete with its own label. A later row is the more recent."""
    payments = frame.select(ID, TIME).with_row_index("payment")
    matched = reports.with_row_index("recency").join(payments, on=ID)
    label_time = labels.plausible_times(matched[LABEL_TIME].to_numpy(), matched[TIME].to_numpy())
    reported = verdicts_of(
        matched.with_columns(pl.Series(LABEL_TIME, label_time)),
        payment=matched["payment"].cast(pl.Int64).to_numpy(),
        recency=matched["recency"].cast(pl.Int64).to_numpy(),
    )
    rows = np.unique(reported.payment)
    logged = verdicts_of(frame[rows], payment=rows, recency=np.zeros_like(rows))
    return with_verdicts(frame, labels.standing(Verdicts.concat([logged, reported])))
