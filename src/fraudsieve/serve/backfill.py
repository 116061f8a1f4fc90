"""Putting `--history` into the state. The same history a second time changes nothing."""

import logging
import sqlite3
from itertools import chain

import msgspec
import polars as pl

from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.io.read import Data, read_tables
from fraudsieve.kernels import batches
from fraudsieve.payments.label_files import read_label_file
from fraudsieve.payments.reading import _with_reports, read_payments_to_store, with_stored_ids
from fraudsieve.payments.tokens import Key
from fraudsieve.payments.typed_frame import ID, LABEL, LABEL_TIME, TIME
from fraudsieve.serve.requests import StateSchema
from fraudsieve.store.sqlite import REPEAT, Store, unpacked

# A label from a file replaces an older one from a file. Another time breaks `not null`.
_NEWER = """(not posted and excluded.label is not null and (label is null
    or (coalesce(excluded.reported, 0), excluded.label) > (coalesce(reported, 0), label)))"""
_FULLER = "(decision is null and length(excluded.cells) > length(cells))"
_INSERT = f"""
insert into payments (id, time, cells, label, reported) values {{}}
on conflict (id) do update set
    time = nullif(time, iif(time = excluded.time, null, time)),
    cells = iif({_FULLER}, excluded.cells, cells),
    label = iif({_NEWER}, excluded.label, label),
    reported = iif({_NEWER}, excluded.reported, reported)
where time != excluded.time or {_FULLER} or {_NEWER}
"""

logger = logging.getLogger(__name__)


def backfill(
    store: Store, state_schema: StateSchema, key: Key, history: Data, labels: Data | None
) -> None:
    """Within the caller's transaction."""
    logger.info("Reading the history")
    tables = read_tables(history, "the history", state_schema.schema.names)
    forms = {
        name: form
        for name, form in state_schema.stored.items()
        if name in state_schema.required or all(name in table.frame for table in tables)
    }
    schema = msgspec.structs.replace(
        state_schema.schema, id=state_schema.id, columns=forms, left_out={}
    )
    reports = read_label_file(labels, schema, tables).reports
    frame = read_payments_to_store(tables, schema, key, has_reports=reports is not None)
    if reports is not None:
        frame = _with_reports(frame, with_stored_ids(reports, key))
    frame = frame.sort(TIME, maintain_order=True).with_columns(
        pl.col(LABEL).replace(-1, None), pl.col(LABEL_TIME).replace(NEVER, None)
    )
    if frame[ID].has_nulls():
        frame = frame.with_columns(_ids_by_content(store, frame, state_schema))
    if frame[ID].n_unique() < len(frame):
        repeat = pl.int_range(pl.len()).over(ID)
        numbered = pl.format("{}" + REPEAT + "{}", pl.col(ID), repeat)
        frame = frame.with_columns(pl.when(repeat == 0).then(ID).otherwise(numbered))

    if len(frame):
        store.note_history_until(frame[TIME][-1])
    cells = pl.struct(*forms).struct.json_encode().alias(" cells")
    time = pl.col(TIME) if schema.time else pl.lit(0).alias(TIME)
    try:
        for part in batches(len(frame), 100_000):
            rows = frame[part].select(ID, time, cells, LABEL, LABEL_TIME)
            values = [
                *chain.from_iterable(zip(*(column.to_list() for column in rows), strict=True))
            ]
            store.write_many(_INSERT, values, rows.width)
    except sqlite3.IntegrityError:
        raise InputError(
            "The history and the state give one payment's id two different times. "
            f"If ids start again in each file, remove the column {state_schema.id!r}."
        ) from None


def _ids_by_content(store: Store, frame: pl.DataFrame, state_schema: StateSchema) -> pl.Series:
    """For a payment without an id, that of the stored one with its content, else a new one."""
    forms = {
        name: form for name, form in state_schema.stored.items() if name in state_schema.required
    }
    span = (frame[TIME][0], frame[TIME][-1]) if len(frame) else (0, 0)
    stored = pl.concat(
        unpacked(part["cells"], forms).with_columns(part["time"].alias(TIME), part["id"].alias(ID))
        for part in store.frames(
            ["id", "time", "cells"], "time between ? and ? order by row", *span
        )
    )
    content = [TIME, *forms]
    repeat = pl.int_range(pl.len()).over(content).alias(" repeat")
    matched = frame.select(*content, repeat).join(
        stored.with_columns(repeat),
        on=[*content, " repeat"],
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    first = (store.value("select max(row) from payments") or 0) + 1
    fresh = "history-" + pl.int_range(first, first + len(frame), eager=True).cast(pl.String)
    return frame[ID].fill_null(matched[ID]).fill_null(fresh)
