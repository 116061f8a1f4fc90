"""Bringing an SQLite state of format 1 up to the log of events.

Format 1 had one row for each payment, with its label and its decision written into it, and a table
of facts. Those tables are only read here, so they may stand in an attached database.
"""

import sqlite3
import statistics
import time
from collections.abc import Iterator

import msgspec
import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.decisions.decisions import Action
from fraudsieve.detector.migrations import schema_from_format_1
from fraudsieve.durations import NEVER, SECOND
from fraudsieve.payments.labels import LabelSource, Verdicts
from fraudsieve.store.events import KINDS, Decision, Deployment, HistoryImport, Payment
from fraudsieve.store.queries import as_labels
from fraudsieve.store.sqlite import SqliteStore
from fraudsieve.store.state_schema import StateSchema

TABLES_OF_FORMAT_1 = ("payments", "facts")

_ROWS_AT_ONCE = 100_000
_CLOCK_TIMES = 1001  # as many as format 1's clock went by


def copy_from_format_1(store: SqliteStore) -> None:
    """Append the content of format 1's tables to an empty log, within the caller's transaction."""
    connection = store.connection
    facts = dict(connection.execute("select name, value from facts").fetchall())
    if "schema" not in facts:  # no service ever started
        return
    stored = msgspec.json.decode(facts["schema"])
    stored["schema"] = schema_from_format_1(stored["roles"])
    state_schema = msgspec.convert(stored, StateSchema)
    history_end = int(facts["history_end"]) if "history_end" in facts else None

    connection.execute(f"""
        insert into events (kind, id, time, body)
        select {KINDS[Payment]}, id, time, cells from payments order by row
    """)
    rows = connection.execute("select json_group_array(row) from payments").fetchall()[0][0]
    rows = np.sort(msgspec.json.decode(rows))  # a row's place here gives its sequence number
    for verdicts in _verdicts(connection, state_schema, history_end or 0):
        sequences = np.searchsorted(rows, verdicts.payment) + 1
        store.append(as_labels(verdicts._replace(payment=sequences)))
    model = _copy_decisions(store, rows)

    history_times = _newest_of_history(connection, history_end)
    clock_times = sorted((history_times | _last_served(connection)).values())[-_CLOCK_TIMES:]
    deployment = Deployment(
        model=model,
        look_back=state_schema.look_back,
        state_schema=state_schema,
        key_fingerprint=facts["key"],
        deployed_at=round(time.time() * SECOND),
        stream_time=statistics.median_low(history_times.values()) if history_times else None,
    )
    store.append([HistoryImport(clock_times), deployment])


def _verdicts(
    connection: sqlite3.Connection, state_schema: StateSchema, reach: int
) -> Iterator[Verdicts]:
    """Read each payment's one label: as a report if it was posted, and else as the history's."""
    schema = state_schema.schema
    cursor = connection.execute(f"""
        select row, time, label, coalesce(reported, {NEVER}), posted
        from payments where label is not null order by row
    """)
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        row, payment_time, label, label_time, is_posted = np.array(rows, np.int64).T
        # Where the label delay held a posted label back, the time that it was given is lost. The
        # payment's own time lets any later verdict correct it.
        was_held_back = (is_posted == 1) & (label_time == payment_time + schema.delay)
        was_held_back &= not schema.has_label_times
        yield Verdicts(
            payment=row,
            fraud=label == 1,
            source=np.where(is_posted, LabelSource.DISPUTE, LabelSource.LOGGED_DISPUTE).astype(
                np.int8
            ),
            given_at=np.where(was_held_back, payment_time, label_time),
            label_time=label_time,
            recency=np.where(is_posted, 0, reach),
        )


def _copy_decisions(store: SqliteStore, all_rows: Ints) -> str:
    """Append the decisions, and give the name of the model that made the last one."""
    actions = {"allow": Action.ALLOW, "review": Action.REVIEW, "block": Action.BLOCK}
    cursor = store.connection.execute("""
        select row, score, decision, model, reasons
        from payments where decision is not null order by row
    """)
    model = ""
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        sequences = np.searchsorted(all_rows, [row for row, *_ in rows]) + 1
        decisions = [
            Decision(sequence, score, actions[action], name, reasons)
            for sequence, (_, score, action, name, reasons) in zip(
                sequences.tolist(), rows, strict=True
            )
        ]
        store.append(decisions)
        model = decisions[-1].model
    return model


def _newest_of_history(connection: sqlite3.Connection, history_end: int | None) -> dict[int, int]:
    query = "select row, time from payments where time <= ? order by time desc limit ?"
    return dict(connection.execute(query, (history_end, _CLOCK_TIMES)).fetchall())


def _last_served(connection: sqlite3.Connection) -> dict[int, int]:
    query = "select row, time from payments where decision is not null order by row desc limit ?"
    return dict(connection.execute(query, (_CLOCK_TIMES,)).fetchall())
