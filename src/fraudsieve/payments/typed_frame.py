"""A table's payments as a typed frame, which is the step between a file and a `Log`."""

from collections.abc import Callable

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.durations import NEVER
from fraudsieve.io import cells, periods, times
from fraudsieve.io.tables import Table, located, refuse
from fraudsieve.payments import labels
from fraudsieve.payments.derivations import parsed_column
from fraudsieve.payments.label_sources import logged_sources
from fraudsieve.payments.labels import LabelSource, Verdicts
from fraudsieve.payments.log import PART_ROWS
from fraudsieve.payments.served import served_columns
from fraudsieve.schema import exports
from fraudsieve.schema.schema import Schema
from fraudsieve.schema.statuses import read_failed, read_labels

MAX_AMOUNT = 1e12  # sums are kept in 64 bits, in ten-thousandths

# The working columns. Names from files are trimmed, so none of those can start with a space.
ID = " id"
TIME = " time"
LABEL = " label"
LABEL_TIME = " label time"
LABEL_SOURCE = " label source"
FAILED = " failed"

Finish = Callable[[pl.Series], pl.Series]


def typed_frame(table: Table, schema: Schema, finish: Finish, *, has_reports: bool) -> pl.DataFrame:
    """Parse the schema's columns, pass each through `finish`, and add the working columns.

    With `has_reports`, a table without a label column holds genuine payments until one is reported.
    """
    if exports.STATE_COLUMN in table.frame:
        schema = exports.as_exported(schema, has_label_times="label_time" in table.frame)
    table.require([*schema.time_columns, *schema.required_in(table.frame.columns)])
    if schema.time:
        table = periods.with_times(table, schema.time)
    decisions = exports.decision_columns(table.frame)
    parts = []
    for start in range(0, max(len(table.frame), 1), PART_ROWS):  # which bounds the memory taken
        part = table.part(start, PART_ROWS)
        with located(part):
            typed = _typed_part(part, schema, finish, has_reports)
            if decisions:
                typed = typed.with_columns(**served_columns(part.frame, decisions))
        parts.append(typed)
    return pl.concat(parts)


def verdicts_of(frame: pl.DataFrame, payment: Ints, recency: Ints) -> Verdicts:
    """Take the verdicts of a typed frame's rows, less those whose label is blank."""
    label = frame[LABEL].to_numpy()
    label_time = frame[LABEL_TIME].to_numpy()
    verdicts = Verdicts(
        payment=payment,
        fraud=label == labels.FRAUD,
        source=frame[LABEL_SOURCE].to_numpy(),
        given_at=label_time,
        label_time=label_time,
        recency=recency,
    )
    return verdicts.take(label != labels.UNKNOWN)


def with_verdicts(frame: pl.DataFrame, standing: Verdicts) -> pl.DataFrame:
    """Write the verdicts into the rows that their `payment` numbers."""
    rows = standing.payment
    return frame.with_columns(
        frame[LABEL].clone().scatter(rows, standing.fraud.astype(np.int8)),
        frame[LABEL_TIME].clone().scatter(rows, standing.label_time),
        frame[LABEL_SOURCE].clone().scatter(rows, standing.source),
    )


def _typed_part(table: Table, schema: Schema, finish: Finish, has_reports: bool) -> pl.DataFrame:
    frame = table.frame
    typed = {name: finish(parsed_column(frame, name, schema)) for name in schema.columns}
    if schema.amount:
        problem = f"is beyond the largest amount, {MAX_AMOUNT:,.0f}."
        refuse(frame[schema.amount], typed[schema.amount].abs() > MAX_AMOUNT, problem)
    time = periods.payment_times(table, schema.time) if schema.time else _filled(frame, 0, pl.Int64)
    has_ids = schema.id in frame.columns
    ids = cells.keys(frame[schema.id]) if schema.id and has_ids else _filled(frame, None, pl.String)
    failed = _filled(frame, False, pl.Boolean)
    if schema.status and schema.status in frame:
        failed = read_failed(frame[schema.status], schema)
    verdicts = _verdict_columns(frame, time, schema, has_reports)
    return pl.DataFrame({**typed, TIME: time, ID: ids, FAILED: failed, **verdicts})


def _verdict_columns(
    frame: pl.DataFrame, time: pl.Series, schema: Schema, has_reports: bool
) -> dict[str, pl.Series]:
    if schema.label and schema.label in frame:
        label = read_labels(frame[schema.label], schema).fill_null(labels.UNKNOWN)
        source = logged_sources(frame)
    else:
        label = _filled(frame, labels.GENUINE if has_reports else labels.UNKNOWN, pl.Int8)
        source = _filled(frame, LabelSource.ASSUMED.value, pl.Int8)

    label_time = _filled(frame, NEVER, pl.Int64)
    if schema.label_time and schema.label_time.name in frame:
        written = times.read_label_times(frame, schema.label_time).fill_null(NEVER)
        label_time = pl.Series(labels.plausible_times(written.to_numpy(), time.to_numpy()))
    return {LABEL: label, LABEL_TIME: label_time, LABEL_SOURCE: source}


def _filled(frame: pl.DataFrame, value: int | None, dtype: type[pl.DataType]) -> pl.Series:
    return pl.repeat(value, len(frame), dtype=dtype, eager=True)
