"""Setting a model up on a state: its memory from the store, and whether the store will do."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import polars as pl

from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.detector.model import Model
from fraudsieve.durations import DAY, NEVER
from fraudsieve.errors import InputError
from fraudsieve.features.history.live import Keyed, LiveBatch, LiveHistory
from fraudsieve.io.times import show
from fraudsieve.payments.tokens import Key
from fraudsieve.serve.requests import Intake, StateSchema
from fraudsieve.store.sqlite import Row, Store


@dataclass
class Serving:
    """A model, with all that it needs to decide."""

    pipeline: Pipeline
    intake: Intake
    memory: LiveHistory
    longest_gap: int
    """Between payments, before the history counts as having a hole."""

    @classmethod
    def of(
        cls, model: Model, state_schema: StateSchema, key: Key, clock: Callable[[], int]
    ) -> "Serving":
        memory = LiveHistory(model.pipeline.plan, state_schema.schema, clock)
        gap = model.coverage.allowed_gap if model.coverage else NEVER
        return cls(model.pipeline, Intake(state_schema, key), memory, gap)

    @property
    def state_schema(self) -> StateSchema:
        return self.intake.state_schema

    def keyed(
        self,
        rows: Sequence[Row],
        stored: Sequence[dict[str, Any]],
        values: Sequence[dict[str, Any]] = (),
    ) -> Keyed:
        """For each payment: its row, its stored cells and, to add or score it, its values."""
        memory, delay = self.memory, self.state_schema.schema.delay
        known_at = [
            NEVER if not row.label else row.time + delay if row.reported is None else row.reported
            for row in rows
        ]
        numbers, times = [row.row for row in rows], [row.time for row in rows]
        number, time, known = np.array([numbers, times, known_at], np.int64)
        batch = LiveBatch(
            number,
            time,
            known,
            np.array([own.get(self.state_schema.schema.amount or "") for own in values], float),
            {n: [own[n] for own in values] for n in self.state_schema.schema.columns},
            {n: self.intake.names(n, [own.get(n) for own in stored]) for n in memory.parts},
        )
        return memory.keyed(batch)

    def relabel(self, rows: Sequence[Row]) -> None:
        if self.memory.indexes and rows:
            self.keyed(rows, [json.loads(row.cells) for row in rows]).relabel()

    def load(self, store: Store, after: int = 0) -> None:
        """Remember the stored payments that are recent enough, from the row after this one."""
        memory, schema, since = self.memory, self.state_schema.schema, self.memory.wanted_from
        if not memory.indexes:
            return
        if store.value("select 1 from payments where time < ? limit 1", since):
            memory.complete_from = max(memory.complete_from, since)
        numbers = [name for name in (schema.amount, *(schema.place or ())) if name]
        forms = {name: self.state_schema.forms[name] for name in (*memory.parts, *numbers)}
        for frame in store.recall(forms, since, after):
            cells = frame["cells"].struct.unnest()
            known = pl.col("reported").fill_null(pl.col("time") + schema.delay)
            times = frame.select("row", "time", known=pl.when(label=1).then(known).otherwise(NEVER))
            number, time, known_at = (column.to_numpy(writable=True) for column in times)
            batch = LiveBatch(
                number,
                time,
                known_at,
                np.empty(0),
                {name: cells[name].to_numpy() for name in numbers},
                {name: self.intake.names(name, cells[name].to_list()) for name in memory.parts},
            )
            memory.keyed(batch).add()
        for entity in () if after else memory.indexes:  # so that the first requests need not wait
            memory.repack(entity, since)

    def warm_up(self) -> None:
        """Compile every kernel now, on a fraud and a later payment that are then taken out."""
        schema, now = self.state_schema.schema, self.memory.clock()
        stored = dict.fromkeys(self.memory.parts, "\0")
        values = {n: 1.0 if c.kind == "number" else None for n, c in schema.columns.items()}
        rows = [Row(-1, "", now, "", 1, now), Row(-2, "", now + 1, "")]
        keyed = self.keyed(rows, [stored] * 2, [values] * 2)
        keyed.add()
        keyed.relabel()
        matrix = self.pipeline.plan.compute(keyed.batch, keyed.history)
        keyed.remove()
        self.pipeline.decide_from_features(matrix, np.ones(2))
        self.pipeline.explain(matrix, np.arange(2))


def check_columns(store: Store, model: Model, names: list[str], since: int | None) -> None:
    """Each must be in some of the last payments and, if remembered, of each day's `since` then."""
    latest = "select cells from payments order by row desc limit 1000"
    days = f"select time / {DAY} as day from payments where time >= ? group by day"
    for name in names:
        field = msgspec.json.encode(name).decode() + ":"
        lacks = f"The model needs the column {name!r}, which the state lacks"
        if store.value(f"select max(instr(cells, ?)) from ({latest})", field) == 0:
            raise InputError(f"{lacks}. Restart with it in --history and in the requests.")
        if since is not None and name in remembered(model):
            query = f"select max(day) from ({days} having max(instr(cells, ?)) = 0)"
            if (day := store.value(query, since, field)) is not None:
                raise InputError(f"{lacks} up to {show(day * DAY)}. Give it with --history.")


def remembered(model: Model) -> set[str | None]:
    """The columns of earlier payments that its features read."""
    schema = model.schema
    groups = [*schema.entities, schema.payer or (), schema.place or (), [schema.amount]]
    return {name for group in groups for name in group} if model.coverage else set()


def check_history(
    store: Store, model: Model, state_schema: StateSchema, now: int, cold_start: bool
) -> StateSchema:
    """Refuse a model that looks further back than the state reaches. Else note that it does."""
    coverage = model.coverage
    if coverage is None:
        return state_schema
    needs_more = (
        coverage.look_back > state_schema.look_back
        or coverage.uses_labels > state_schema.uses_labels
    )
    if needs_more and not cold_start:
        since = now - coverage.look_back - coverage.allowed_gap
        parts = store.frames(["time", "label", "decision"], "time between ? and ?", since, now)
        frame = pl.concat(parts).sort("time")
        if frame.is_empty():
            raise InputError(
                "The model needs earlier payments, and the state has none. "
                "Give them with --history, or pass --cold-start to score without, less well."
            )
        has_label = frame["label"].is_not_null() | frame["decision"].is_not_null()
        time, asked = frame["time"].to_numpy(), np.array([now])
        coverage.check_payments(time, asked)
        coverage.check_labels(time[has_label.to_numpy()], asked, state_schema.schema.delay)
    return msgspec.structs.replace(
        state_schema,
        look_back=max(state_schema.look_back, coverage.look_back),
        uses_labels=state_schema.uses_labels or coverage.uses_labels,
    )
