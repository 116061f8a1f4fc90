"""The look-back in memory, from which a model's features are computed as payments come."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import NEVER
from fraudsieve.features.families import FAMILIES, Needs
from fraudsieve.features.history import live_index
from fraudsieve.features.history.interface import FraudFilter, Histories, HistoryOf, Series
from fraudsieve.features.history.live_index import Arrivals, LiveIndex
from fraudsieve.features.history.timeline import Frauds, Timeline
from fraudsieve.features.plan import Plan
from fraudsieve.kernels import in_parallel
from fraudsieve.payments.batch import Numbers, Texts
from fraudsieve.payments.entities import NOBODY, entity_keys, value_keys
from fraudsieve.payments.money import converted_amounts
from fraudsieve.schema.schema import Entity, Schema

_WORTH_THREADS = 5000  # payments


@dataclass(frozen=True)
class LiveBatch:
    """A `Batch` in plain lists or arrays, which for a few rows are far quicker than a frame."""

    time: Ints
    columns: Mapping[str, Any]
    """The columns as the model reads them, with None for a blank."""
    schema: Schema
    failures: Flags | None = None
    """Which payments did not go through. That is not known of those that are being decided."""

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def amount(self) -> Floats:
        return converted_amounts(self, self.schema)

    @property
    def failed(self) -> Flags:
        return np.zeros(len(self), np.bool_) if self.failures is None else self.failures

    def numbers(self, name: str | None) -> Floats:
        if name is None:
            return np.full(len(self), np.nan)
        return np.asarray(self.columns[name], np.float64)

    def keys(self, name: str) -> Ints:
        return value_keys(self.columns[name])

    def texts(self, name: str) -> Texts:
        return Texts(self.columns[name])

    def encode(self, name: str, codes: dict[str, float], other: float) -> Floats:
        column = self.columns[name]
        return np.array([np.nan if value is None else codes.get(value, other) for value in column])


class Entries(NamedTuple):
    """Some payments as the indexes know them."""

    keys: dict[Entity, Ints]
    arrivals: Arrivals


class LiveHistory:
    """The recent payments of each entity that a plan's features look at.

    When an index is full, it drops the payments from before the time that `keep_from` gives.
    """

    def __init__(self, plan: Plan, schema: Schema, keep_from: Callable[[], int]) -> None:
        self.schema = schema
        self.look_back = plan.look_back(schema.delay)
        self._keep_from = keep_from
        self._slices = {
            entity: _slices_of(series, schema)
            for entity, series in _series_by_entity(plan, schema).items()
        }
        self._series = {series for slices in self._slices.values() for series in slices}
        self._dropped_before = dict.fromkeys(self._slices, -NEVER)
        self.entity_columns = sorted({name for entity in self._slices for name in entity})
        self.indexes = {
            entity: LiveIndex.empty(max((part.stop for part in slices.values()), default=0))
            for entity, slices in self._slices.items()
        }

    @property
    def complete_from(self) -> int:
        """The time from which no payment has been dropped."""
        return max(self._dropped_before.values(), default=-NEVER)

    def entries(
        self, number: Ints, time: Ints, known_at: Ints, columns: Mapping[str, Sequence[Any]]
    ) -> Entries:
        """Work out the keys of payments from their `entity_columns`. Each has its own `number`."""
        column_keys = {name: value_keys(columns[name]) for name in self.entity_columns}
        keys = {
            entity: entity_keys(entity, self.schema, column_keys.__getitem__)
            for entity in self.indexes
        }
        payer = keys.get(self.schema.payer or (), number)
        # A number only tells apart an entity's payments with one time, so it may wrap around.
        return Entries(keys, Arrivals(number.astype(np.int32), time, known_at, payer))

    def add(self, entries: Entries, numbers: Numbers) -> None:
        """Put payments into the indexes, each at its place in time."""
        computed = {series: series(numbers, self.schema) for series in self._series}

        def add_to_index(entity: Entity) -> None:
            values = [array for series in self._slices[entity] for array in computed[series]]
            self._insert(entity, entries, values)

        is_large = len(entries.arrivals.time) >= _WORTH_THREADS
        in_parallel(add_to_index, self.indexes, threads=is_large)

    def remove(self, entries: Entries) -> None:
        """Take payments out again. Those that are not here are passed over."""
        for entity, keys in entries.keys.items():
            live_index.remove(self.indexes[entity], keys, entries.arrivals)

    def relabel(self, entries: Entries) -> None:
        """Change when payments are known as frauds."""
        for entity, keys in entries.keys.items():
            live_index.relabel(self.indexes[entity], keys, entries.arrivals)

    def past_of(self, entries: Entries) -> HistoryOf:
        """Get the past of payments that have been added."""
        arrivals = entries.arrivals

        def history(entity: Entity) -> Histories:
            return self.histories(entity, entries.keys[entity], arrivals.row, arrivals.time)

        return history

    def histories(self, entity: Entity, keys: Ints, numbers: Codes, times: Ints) -> Histories:
        """Get one entity's past for the payments with these keys, numbers and times."""
        timeline = self.indexes[entity].timeline(keys, numbers, times)
        history = _IndexedHistory(self, self.indexes[entity], self._slices[entity], timeline)
        return Histories([history], (keys == NOBODY).nonzero()[0])

    def compact(self, since: int) -> None:
        """Drop the payments from before this time, and make room in every index."""
        for entity in self.indexes:
            self._repack(entity, since, coming=0)

    def _insert(self, entity: Entity, entries: Entries, values: list[Floats]) -> None:
        keys = entries.keys[entity]
        matrix = np.array(values).reshape(len(values), len(keys))
        waiting = keys.argsort(kind="stable")  # many payments then fill one stretch at a time
        while True:
            done = live_index.insert(self.indexes[entity], keys, entries.arrivals, matrix, waiting)
            if done == len(waiting):
                return
            waiting = waiting[done:]
            # No payment of this batch may lose its history while it is being scored.
            needed_from = int(entries.arrivals.time.min()) - self.look_back
            self._repack(entity, min(self._keep_from(), needed_from), coming=len(waiting))

    def _repack(self, entity: Entity, since: int, coming: int) -> None:
        self.indexes[entity], has_dropped = self.indexes[entity].repacked(since, coming)
        if has_dropped:
            self._dropped_before[entity] = max(self._dropped_before[entity], since)


class _IndexedHistory:
    """A `History` whose totals and chain of frauds stand ready in an index."""

    def __init__(
        self, live: LiveHistory, index: LiveIndex, slices: dict[Series, slice], timeline: Timeline
    ) -> None:
        self._live = live
        self._index = index
        self._slices = slices
        self.timeline = timeline
        self.delay = live.schema.delay

    @property
    def frauds(self) -> Frauds:
        return self._index.frauds

    @property
    def payers(self) -> Ints:
        return self._index.payer

    def totals(self, series: Series) -> Ints:
        return self._index.totals[self._slices[series]]

    def excuse(self, fraud_filter: FraudFilter, window: int) -> None:
        index = self._index
        payer = self._live.schema.payer
        frauds = live_index.frauds_in_reach(self.timeline, index.before, self.delay, window)
        if not payer or len(frauds) == 0:
            return
        frauds = np.unique(frauds)
        payers = self._live.histories(
            payer, index.payer[frauds], index.row[frauds], index.time[frauds]
        )
        index.excused[frauds] = fraud_filter(payers, len(frauds), window)


def _series_by_entity(plan: Plan, schema: Schema) -> dict[Entity, list[Series]]:
    """List the entities that need an index, each with the series to keep running totals of."""
    wanted: dict[Entity, list[Series]] = {}
    for group in plan.groups:
        family = FAMILIES[group.family]
        wanted.setdefault(group.entity, [])
        if family.series:
            wanted[group.entity].append(family.series)
        if Needs.PAYER in family.needs and schema.payer:
            wanted.setdefault(schema.payer, []).extend(family.payer_series)
    return wanted


def _slices_of(wanted: list[Series], schema: Schema) -> dict[Series, slice]:
    """Give each series its place among an index's running totals."""
    no_payments = LiveBatch(np.empty(0, np.int64), dict.fromkeys(schema.columns, ()), schema)
    slices = {}
    start = 0
    for series in dict.fromkeys(wanted):
        slices[series] = slice(start, start + len(series(no_payments, schema)))
        start = slices[series].stop
    return slices
