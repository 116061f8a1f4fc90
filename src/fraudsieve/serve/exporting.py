"""A state's payments as a log that `train`, `score` and `evaluate` take."""

import os
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.decisions import ACTION_NAMES, Action
from fraudsieve.durations import NEVER, UNITS
from fraudsieve.errors import InputError
from fraudsieve.io import forks
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments import labels
from fraudsieve.payments.labels import LabelSource, Sources
from fraudsieve.payments.typed_frame import ID, TIME
from fraudsieve.schema.exports import (
    ASSUMED_COLUMN,
    CHANCE_COLUMN,
    LABELLED_ENTITY_COLUMN,
    MODEL_COLUMN,
    OF_EXPORT,
    OWN_PREFIX,
    RULE_COLUMNS,
    SOURCE_COLUMN,
    STATE_COLUMN,
    as_exported,
)
from fraudsieve.schema.schema import Schema
from fraudsieve.serve.stream_clock import StreamClock, wall_clock
from fraudsieve.store import folder
from fraudsieve.store.events import REPEAT_MARK, Decision
from fraudsieve.store.interface import SEQUENCE, Store
from fraudsieve.store.queries import decisions_on, have_failed, latest_deployment, verdicts_on
from fraudsieve.store.state_schema import StateSchema

_STATUS = "outcome_status"  # where the model's log had no status
_FAILED = "failed"
_SUCCEEDED = "succeeded"
_RULE, _RULES_VERSION = [OWN_PREFIX + name for name in RULE_COLUMNS]
_DECISION_TYPES = {
    SEQUENCE: pl.Int64,
    OF_EXPORT.score: pl.Float64,
    OF_EXPORT.decision: pl.String,
    CHANCE_COLUMN: pl.Float64,
    OF_EXPORT.reasons: pl.String,
    MODEL_COLUMN: pl.String,
    _RULE: pl.String,
    _RULES_VERSION: pl.String,
}


def export(state: str | os.PathLike[str]) -> pl.DataFrame:
    """Get every payment of a service, its history included, with its label and its decision.

    A served payment that is past the label delay with no report is genuine, unless it was blocked
    or failed.

    Parameters
    ----------
    state
        The service's folder, of this version or an earlier one. The service may be running.

    Returns
    -------
    DataFrame
        One row for each payment, in order of time. Identifiers stand as keyed hashes.
    """
    forks.check_not_broken_by_fork()
    with folder.reading(Path(state)) as store:
        deployment = latest_deployment(store)
        if deployment is None:
            raise InputError(f"No service has run on {state} yet.")
        state_schema = deployment.state_schema
        now = StreamClock(store).newest(store) if state_schema.schema.time else wall_clock()
        settled = now - state_schema.schema.delay
        frames = store.payment_frames(state_schema.stored, -NEVER, NEVER, with_ids=True)
        log = pl.concat(_as_log(store, frame, state_schema, settled) for frame in frames)
    if state_schema.schema.status is None and not (log[_STATUS] == _FAILED).any():
        log = log.drop(_STATUS)
    if log[_RULES_VERSION].count() == 0:
        log = log.drop(_RULE, _RULES_VERSION)
    if entity := state_schema.schema.labelled_entity:
        log = log.with_columns(pl.lit(entity).alias(LABELLED_ENTITY_COLUMN))
    return log.with_columns(pl.lit(str(Path(state).resolve())).alias(STATE_COLUMN))


def _as_log(
    store: Store, payments: pl.DataFrame, state_schema: StateSchema, settled: int
) -> pl.DataFrame:
    """Write some payments. Those up to the time `settled` are past the label delay."""
    schema = as_exported(state_schema.schema, has_label_times=state_schema.schema.has_label_times)
    sequences = payments[SEQUENCE].to_numpy()
    decisions = _decision_columns(store, sequences)
    standing = labels.standing(verdicts_on(store, sequences))
    label, label_time = labels.by_payment(standing, sequences)
    failed = have_failed(store, sequences)

    went_through = (decisions[OF_EXPORT.decision] != ACTION_NAMES[Action.BLOCK]).fill_null(False)
    is_unreported = (went_through & (payments[TIME] <= settled)).to_numpy()
    is_unreported = is_unreported & (label == labels.UNKNOWN) & ~failed
    label[is_unreported] = labels.GENUINE
    source = np.full(len(sequences), LabelSource.ASSUMED, np.int8)
    order = np.argsort(sequences)
    source[order[np.searchsorted(sequences, standing.payment, sorter=order)]] = standing.source

    first = [payments[ID].str.split(REPEAT_MARK).list.first().alias(state_schema.id)]
    if schema.time and len(schema.time.columns) == 1:
        first.append(_written(payments[TIME], schema.time))
    last = _label_and_status(label, failed, schema)
    if schema.label_time:
        last.append(_written(pl.Series(label_time).replace(NEVER, None), schema.label_time))
    last += [*_source_columns(source, label), *decisions]

    taken = {column.name for column in first + last}
    cells = [
        payments[name].cast(pl.Datetime("us")) if form.kind == "date" else payments[name]
        for name, form in state_schema.stored.items()
        if name not in taken
    ]
    return pl.DataFrame([*first, *cells, *last])


def _label_and_status(label: NDArray[np.int8], failed: Flags, schema: Schema) -> list[pl.Series]:
    """Write the two, in one column if the model's log had one."""
    status = pl.Series(schema.status or _STATUS, failed).replace_strict(
        {True: _FAILED, False: _SUCCEEDED}
    )
    if schema.status != schema.label:
        return [status, pl.Series(schema.label, label).replace(labels.UNKNOWN, None)]
    status = status.set(pl.Series((label == labels.UNKNOWN) & ~failed), None)
    return [status.set(pl.Series(label == labels.FRAUD), "chargeback")]


def _source_columns(source: Sources, label: NDArray[np.int8]) -> list[pl.Series]:
    names = pl.Series(SOURCE_COLUMN, [member.name.lower() for member in LabelSource])
    is_labelled = label != labels.UNKNOWN
    written = names.gather(labels.plain_sources(source)).set(pl.Series(~is_labelled), None)
    return [written, pl.Series(ASSUMED_COLUMN, is_labelled & (source == LabelSource.ASSUMED))]


def _decision_columns(store: Store, sequences: Ints) -> pl.DataFrame:
    decisions = decisions_on(store, sequences).values()
    columns = [
        [decision.payment for decision in decisions],
        [decision.score for decision in decisions],
        [ACTION_NAMES[decision.action] for decision in decisions],
        [_chance_of_going_through(decision) for decision in decisions],
        [decision.reasons_text for decision in decisions],
        [decision.model for decision in decisions],
        [decision.rule for decision in decisions],
        [decision.rules_version for decision in decisions],
    ]
    decided = pl.DataFrame(columns, _DECISION_TYPES, orient="col")
    payments = pl.DataFrame({SEQUENCE: sequences})
    return payments.join(decided, on=SEQUENCE, how="left", maintain_order="left").drop(SEQUENCE)


def _chance_of_going_through(decision: Decision) -> float:
    if decision.chance is not None:
        return decision.chance
    return 0.0 if decision.action == Action.BLOCK else 1.0


def _written(times: pl.Series, column: TimeColumn) -> pl.Series:
    if column.unit is None:
        return times.cast(pl.Datetime("us")).alias(column.name)
    return (times / UNITS[column.unit]).alias(column.name)
