"""The look-back in memory, from which a model's features are computed as payments come."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import DAY, NEVER
from fraudsieve.features.families import FAMILIES, Needs
from fraudsieve.features.history import live_index
from fraudsieve.features.history.interface import FraudFilter, Histories, Series
from fraudsieve.features.history.live_index import NOBODY, Arrivals, LiveIndex
from fraudsieve.features.history.timeline import Frauds, Timeline
from fraudsieve.features.plan import Plan
from fraudsieve.kernels import in_parallel
from fraudsieve.payments.entities import entity_keys, value_keys
from fraudsieve.schema.schema import Entity, Schema

LATENESS = 14 * DAY
"""How much more than the look-back is kept, for payments that come late."""

_WORTH_THREADS = 5000  # payments


@dataclass
class LiveBatch:
    """`Payments` in plain lists, which for a few rows are far quicker than a frame."""

    row: Ints
    """Their numbers in the store."""
    time: Ints
    known_at: Ints
    amount: Floats
    values: dict[str, Any]
    """The columns as the model reads them."""
    names: dict[str, Sequence[Any]]
    """The columns that make entities, with ids as tokens."""

    def __len__(self) -> int:
        return len(self.time)

    def numbers(self, name: str | None) -> Floats:
        return np.asarray(self.values[name] if name else [None] * len(self), np.float64)

    @property
    def failed(self) -> Flags:
        return np.zeros(len(self), np.bool_)

    def keys(self, name: str) -> Ints:
        return value_keys(self.names.get(name, ()))

    def encode(self, name: str, codes: dict[str, float], other: float) -> Floats:
        return np.array([np.nan if v is None else codes.get(v, other) for v in self.values[name]])


class LiveHistory:
    """`clock` tells the time around which payments are now arriving."""

    def __init__(self, plan: Plan, schema: Schema, clock: Callable[[], int]) -> None:
        self.plan, self.schema, self.clock = plan, schema, clock
        self.look_back = plan.look_back(schema.delay)
        self._lock = threading.Lock()
        self.complete_from = -NEVER
        """Earlier payments may have been dropped."""
        wanted: dict[Entity, list[Series]] = {}
        for group in plan.groups:
            family = FAMILIES[group.family]
            wanted.setdefault(group.entity, []).extend(filter(None, [family.series]))
            if Needs.PAYER in family.needs and schema.payer:
                wanted.setdefault(schema.payer, []).extend(family.payer_series)
        self.parts = sorted({name for entity in wanted for name in entity})

        # Where each series stands among the totals of each entity's shelf.
        self.axes: dict[Entity, dict[Series, slice]] = {entity: {} for entity in wanted}
        self.indexes: dict[Entity, LiveIndex] = {}
        none = np.empty(0, np.int64)
        nothing = LiveBatch(none, none, none, np.empty(0), dict.fromkeys(schema.columns, ()), {})
        for entity, axes in self.axes.items():
            count = 0
            for series in dict.fromkeys(wanted[entity]):
                axes[series] = slice(count, count + len(series(nothing, schema)))
                count = axes[series].stop
            self.indexes[entity] = LiveIndex.empty(count)

    @property
    def wanted_from(self) -> int:
        return self.clock() - self.look_back - LATENESS

    def repack(self, entity: Entity, since: int, coming: int = 0) -> None:
        """Drop an entity's payments from before `since`, and make room for more."""
        self.indexes[entity], has_expired = self.indexes[entity].repacked(since, coming)
        if has_expired:
            with self._lock:
                self.complete_from = max(self.complete_from, since)

    def keyed(self, batch: LiveBatch) -> "Keyed":
        return Keyed(self, batch)


class Keyed:
    """A batch with its entities' keys, and what a memory can do with it."""

    def __init__(self, memory: LiveHistory, batch: LiveBatch) -> None:
        self.memory, self.batch = memory, batch
        hashes = {name: value_keys(batch.names[name]) for name in memory.parts}
        self.keys = {
            entity: entity_keys(entity, memory.schema, hashes.__getitem__)
            for entity in memory.indexes
        }
        payer = self.keys.get(memory.schema.payer or (), batch.row)
        self.arrivals = Arrivals(batch.row.astype(np.int32), batch.time, batch.known_at, payer)

    def add(self) -> None:
        memory = self.memory
        wanted = {series for axes in memory.axes.values() for series in axes}
        computed = {series: series(self.batch, memory.schema) for series in wanted}

        def put(entity: Entity) -> None:
            keys = self.keys[entity]
            axes = [axis for series in memory.axes[entity] for axis in computed[series]]
            values = np.array(axes).reshape(len(axes), len(keys))
            order = keys.argsort(kind="stable")  # many payments then fill one stretch at a time
            while True:
                done = live_index.insert(memory.indexes[entity], keys, self.arrivals, values, order)
                if not len(order := order[done:]):
                    break
                # No payment of this batch may lose its history while it is being scored.
                since = min(memory.wanted_from, int(self.batch.time.min()) - memory.look_back)
                memory.repack(entity, since, coming=len(order))

        in_parallel(put, self.keys, threads=len(self.batch) >= _WORTH_THREADS)

    def remove(self) -> None:
        for entity, keys in self.keys.items():
            live_index.remove(self.memory.indexes[entity], keys, self.arrivals)

    def relabel(self) -> None:
        for entity, keys in self.keys.items():
            live_index.relabel(self.memory.indexes[entity], keys, self.arrivals)

    def history(self, entity: Entity) -> Histories:
        """Get the past of the batch, once it has been added."""
        return _histories(self.memory, entity, self.keys[entity], *self.arrivals[:2])


def _histories(
    memory: LiveHistory, entity: Entity, keys: Ints, rows: Codes, times: Ints
) -> Histories:
    timeline = memory.indexes[entity].timeline(keys, rows, times)
    return Histories([_IndexedHistory(memory, entity, timeline)], (keys == NOBODY).nonzero()[0])


class _IndexedHistory:
    """A `History` that stands ready on a shelf."""

    def __init__(self, memory: LiveHistory, entity: Entity, timeline: Timeline) -> None:
        self.memory, self.entity, self.timeline = memory, entity, timeline
        self.index, self.delay = memory.indexes[entity], memory.schema.delay

    @property
    def frauds(self) -> Frauds:
        return self.index.frauds

    @property
    def payers(self) -> Ints:
        return self.index.payer

    def totals(self, series: Series) -> Ints:
        return self.index.totals[self.memory.axes[self.entity][series]]

    def excuse(self, fraud_filter: FraudFilter, window: int) -> None:
        own, payer = self.index, self.memory.schema.payer
        found = live_index.frauds_in_reach(self.timeline, own.before, self.delay, window)
        if payer and len(found):
            found = np.unique(found) if len(self.timeline.asked) > 1 else found
            payers = _histories(
                self.memory, payer, own.payer[found], own.row[found], own.time[found]
            )
            own.excused[found] = fraud_filter(payers, len(found), window)
