"""Putting a history, and a file of labels, into the log. The same again appends nothing."""

from collections.abc import Mapping, Sequence

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.detector.model import Model
from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.io.read import Data, read_tables
from fraudsieve.io.tables import Table
from fraudsieve.kernels import batches
from fraudsieve.payments import labels
from fraudsieve.payments.derivations import can_supply
from fraudsieve.payments.joins import Lookup, with_joined
from fraudsieve.payments.label_files import read_label_file
from fraudsieve.payments.labels import Verdicts
from fraudsieve.payments.reading import read_payments_to_store, with_stored_ids
from fraudsieve.payments.set_aside import as_history
from fraudsieve.payments.tokens import Key
from fraudsieve.payments.typed_frame import FAILED, ID, LABEL_TIME, TIME, verdicts_of
from fraudsieve.schema.schema import Column, Schema
from fraudsieve.serve.stream_clock import CLOCK_TIMES, StreamClock
from fraudsieve.store.events import REPEAT_MARK, HistoryImport, Outcome, Supplement
from fraudsieve.store.interface import CELLS, SEQUENCE, IdTakenError, Store
from fraudsieve.store.queries import as_labels, history_labels, outcomes_of, verdicts_on
from fraudsieve.store.state_schema import StateSchema

Forms = Mapping[str, Column]

_STORED_ID = " stored id"
_REPEAT = " repeat"
_PAYMENTS_AT_ONCE = 100_000


def read_history(
    history: Data, model: Model, schema: Schema, lookups: Sequence[Lookup]
) -> list[Table]:
    """Read a history's payments, with their joined columns. `schema` is the state's."""
    tables = read_tables(history, "the history", schema.names)
    model.check_statuses(tables)
    return with_joined([as_history(table, schema) for table in tables], lookups, schema)


def backfill(
    store: Store, state_schema: StateSchema, key: Key, tables: list[Table], label_file: Data | None
) -> None:
    """Append what the log lacks of these payments and labels, within the caller's transaction."""
    frame, reports, forms = _read(state_schema, key, tables, label_file)
    if frame.is_empty():
        return
    clock = StreamClock(store)
    head = store.head()
    frame = _matched(store, frame, state_schema)
    _supplement(store, frame.drop_nulls(SEQUENCE), forms)
    try:
        frame = _append_new(store, frame, forms)
    except IdTakenError:
        raise _two_times(state_schema) from None

    sequences = frame[SEQUENCE].to_numpy()
    reach = np.full(len(frame), frame[TIME][-1])
    logged = verdicts_of(frame, payment=sequences, recency=reach)
    store.append(as_labels(labels.changed_by_history(history_labels(store, sequences), logged)))
    if reports is not None:
        store.append(as_labels(_new_reports(store, frame, reports)))

    failed = sequences[frame[FAILED].to_numpy()]
    with_outcome = outcomes_of(store, failed)
    store.append(
        [Outcome(payment, True) for payment in failed.tolist() if payment not in with_outcome]
    )

    if store.head() > head:
        new_times = frame[TIME].filter(sequences > head).tail(CLOCK_TIMES)
        store.append([HistoryImport(sorted([*clock.times, *new_times])[-CLOCK_TIMES:])])


def _read(
    state_schema: StateSchema, key: Key, tables: list[Table], label_file: Data | None
) -> tuple[pl.DataFrame, pl.DataFrame | None, Forms]:
    """Read the payments in order of time, the reports, and which stored columns they have."""
    forms = {
        name: form
        for name, form in state_schema.stored.items()
        if name in state_schema.needed
        or all(can_supply(table, name, form.derivation) for table in tables)
    }
    schema = msgspec.structs.replace(
        state_schema.schema, id=state_schema.id, columns=forms, left_out={}
    )
    reports = read_label_file(label_file, schema, tables).reports
    frame = read_payments_to_store(tables, schema, key, has_reports=reports is not None)
    if reports is not None:
        reports = with_stored_ids(reports, key)
    return frame.sort(TIME, maintain_order=True), reports, forms


def _matched(store: Store, frame: pl.DataFrame, state_schema: StateSchema) -> pl.DataFrame:
    """Add each payment's id in the store, if it has an id, and its sequence number if it is there.

    A payment without an id is found by its content.
    """
    stored_id = pl.col(ID)
    if frame[ID].n_unique() < len(frame):
        repeat = pl.int_range(pl.len()).over(ID)
        numbered = pl.concat_str(ID, repeat, separator=REPEAT_MARK)
        stored_id = pl.when(repeat == 0).then(ID).otherwise(numbered)
    frame = frame.with_columns(stored_id.alias(_STORED_ID))

    has_time = state_schema.schema.time is not None
    until = frame[TIME][-1] if has_time else NEVER
    stored = pl.concat(store.payment_frames({}, frame[TIME][0], until, with_ids=True))
    by_id = frame.select(_STORED_ID).join(
        stored, left_on=_STORED_ID, right_on=ID, how="left", maintain_order="left"
    )
    if has_time and (by_id[TIME] != frame[TIME]).any():
        raise _two_times(state_schema)
    sequences = by_id[SEQUENCE]
    if frame[ID].has_nulls() and not stored.is_empty():
        by_content = _sequences_by_content(store, frame, state_schema)
        sequences = by_content.zip_with(frame[ID].is_null(), sequences)
    return frame.with_columns(sequences)


def _sequences_by_content(
    store: Store, frame: pl.DataFrame, state_schema: StateSchema
) -> pl.Series:
    """Match by the time and by the model's columns, less any that stored payments lack."""
    span = (frame[TIME][0], frame[TIME][-1])
    forms = {
        name: form for name, form in state_schema.stored.items() if name in state_schema.needed
    }
    if store.lacking([*forms], *span):
        forms = {name: form for name, form in forms.items() if not store.lacking([name], *span)}
    content = [TIME, *forms]
    repeat = pl.int_range(pl.len()).over(content).alias(_REPEAT)
    stored = pl.concat(store.payment_frames(forms, *span)).with_columns(repeat)
    matched = frame.select(*content, repeat).join(
        stored, on=[*content, _REPEAT], how="left", nulls_equal=True, maintain_order="left"
    )
    return matched[SEQUENCE]


def _supplement(store: Store, known: pl.DataFrame, forms: Forms) -> None:
    """Add to stored payments the columns that they lack. No stored value changes."""
    if known.is_empty():
        return
    lacking = store.lacking([*forms], known[TIME][0], known[TIME][-1])
    known = known.filter(pl.col(SEQUENCE).is_in(lacking))
    for part in known.iter_slices(_PAYMENTS_AT_ONCE):
        payments = store.payments_by_sequence(part[SEQUENCE].to_list())
        cells = dict(zip(part[SEQUENCE], part.select(*forms).to_dicts(), strict=True))
        store.append([
            Supplement(payment.sequence, cells[payment.sequence] | payment.cells)
            for payment in payments
        ])  # fmt: skip


def _append_new(store: Store, frame: pl.DataFrame, forms: Forms) -> pl.DataFrame:
    """Append the payments that have no sequence number, and fill those in."""
    head = store.head()
    is_new = pl.col(SEQUENCE).is_null()
    count = is_new.cum_sum().cast(pl.Int64)
    made_up_id = pl.format(f"history-{head}-{{}}" if head else "history-{}", pl.row_index() + 1)
    cells = pl.struct(*forms).struct.json_encode() if forms else pl.lit("{}")
    new = frame.filter(is_new)
    if new[_STORED_ID].has_nulls():
        new = new.with_columns(pl.col(_STORED_ID).fill_null(made_up_id))
    for part in batches(len(new), _PAYMENTS_AT_ONCE):
        payments = new[part].select(pl.col(_STORED_ID).alias(ID), TIME, cells.alias(CELLS))
        store.append_payments(payments)
    return frame.with_columns(pl.col(SEQUENCE).fill_null(head + count))


def _new_reports(store: Store, frame: pl.DataFrame, reports: pl.DataFrame) -> Verdicts:
    """Take the reports on these payments that the log does not hold, in the file's order."""
    matched = reports.join(frame.select(ID, TIME, SEQUENCE), on=ID, maintain_order="left")
    label_time = labels.plausible_times(matched[LABEL_TIME].to_numpy(), matched[TIME].to_numpy())
    reported = verdicts_of(
        matched.with_columns(pl.Series(LABEL_TIME, label_time)),
        payment=matched[SEQUENCE].to_numpy(),
        recency=np.zeros(len(matched), np.int64),
    )
    stored = verdicts_on(store, np.unique(reported.payment))
    stored = stored.take(stored.is_report)
    return reported.take(_not_among(reported, stored))


def _not_among(reported: Verdicts, stored: Verdicts) -> Ints:
    """Find the reports that are not stored. One that stands twice must be stored twice."""
    content = ["payment", "fraud", "source", "given_at"]
    repeat = pl.int_range(pl.len()).over(content).alias(_REPEAT)
    wanted = pl.DataFrame(reported._asdict()).select(*content, repeat).with_row_index()
    held = pl.DataFrame(stored._asdict()).select(*content, repeat)
    missing = wanted.join(held, on=[*content, _REPEAT], how="anti", maintain_order="left")
    return missing["index"].cast(pl.Int64).to_numpy()


def _two_times(state_schema: StateSchema) -> InputError:
    return InputError(
        "The history and the state give one payment's id two different times. "
        f"If ids start again in each file, remove the column {state_schema.id!r}."
    )
