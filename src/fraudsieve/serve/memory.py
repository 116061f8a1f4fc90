"""What a process holds of the log for one model: the look-back, list edits and the clock.

It is a function of the log up to `position`. A restart and a swap load it, and every batch first
follows the log to its head.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.durations import NEVER
from fraudsieve.features.history.live import Entries, LiveBatch, LiveHistory
from fraudsieve.features.plan import Plan
from fraudsieve.payments import labels
from fraudsieve.payments.typed_frame import TIME
from fraudsieve.schema import values
from fraudsieve.serve.list_edits import LiveLists
from fraudsieve.serve.stream_clock import LATENESS, StreamClock
from fraudsieve.store.events import HistoryImport, Label, ListEdit, Outcome, Payment, Supplement
from fraudsieve.store.interface import SEQUENCE, Store
from fraudsieve.store.queries import have_failed, verdicts_on
from fraudsieve.store.state_schema import StateSchema

Columns = Mapping[str, list[Any]]

_EVENTS_TO_SETTLE = 10_000
"""For this many events after memory was refilled, the clock is not trusted to empty it again."""


class Memory:
    """Loads a plan's look-back from the store. `start` is the time of a stream without payments."""

    def __init__(
        self, store: Store, plan: Plan, state_schema: StateSchema, start: int, lists: LiveLists
    ) -> None:
        schema = state_schema.schema
        self._plan = plan
        self._schema = schema
        self._forms = state_schema.forms
        self._start = start
        self._margin = plan.look_back(schema.delay) + LATENESS
        self._refilled_for = NEVER
        self._refilled_at = 0

        self.position = 0
        self.clock = StreamClock(store, start)
        self.history = LiveHistory(plan, schema, self._keep_from)
        self._loaded_from = -NEVER
        self._load(store)
        self.lists = lists
        lists.apply(store.every(ListEdit))

    @property
    def earliest(self) -> int:
        """The time of the earliest payment whose whole look-back is here."""
        return max(self._loaded_from, self.history.complete_from) + self.history.look_back

    def follow(self, store: Store) -> None:
        """Apply the events after `position`."""
        head = store.head()
        if head == self.position:
            return
        events = store.events_after(self.position).values()
        self.lists.apply(event for event in events if isinstance(event, ListEdit))
        if any(isinstance(event, HistoryImport | Supplement) for event in events):
            self.clock = StreamClock(store, self._start)
            self._load(store)
            return
        payments = [event for event in events if isinstance(event, Payment)]
        labelled = {
            event.payment + offset
            for event in events
            if isinstance(event, Label)
            for offset in range(event.run)
        }
        relabelled = self._labelled_entries(store, store.payments_by_sequence(sorted(labelled)))
        with_outcomes = {event.payment for event in events if isinstance(event, Outcome)}
        with self.adding(payments, self.entries(payments)):
            self.history.relabel(relabelled)
            if with_outcomes:
                self._add_again(store, store.payments_by_sequence(sorted(with_outcomes)))
        self.position = head

    def refill(self, store: Store, time: int) -> None:
        """Load the look-back of a payment from before `earliest`, and all that came since."""
        self._refilled_for = time
        self._refilled_at = self.position
        self._load(store)

    def entries(self, payments: Sequence[Payment]) -> Entries:
        """Prepare payments for the history, as not known to be frauds."""
        sequences = np.array([payment.sequence for payment in payments], np.int64)
        times = np.array([payment.time for payment in payments], np.int64)
        columns = _columns_of(payments, self.history.entity_columns)
        return self._entries(sequences, times, np.full(len(times), NEVER), columns)

    @contextmanager
    def adding(self, payments: Sequence[Payment], entries: Entries) -> Iterator[None]:
        """Add payments, and take them out again if the block fails."""
        columns = _columns_of(payments, self._schema.history_columns)
        numbers = self._batch(entries.arrivals.time, columns, None)
        try:
            self.history.add(entries, numbers)
            yield
        except BaseException:
            self.history.remove(entries)
            raise
        self.clock.advance(entries.arrivals.time.tolist())

    def _keep_from(self) -> int:
        now = self.clock.usual()
        if self.position < self._refilled_at + _EVENTS_TO_SETTLE:
            now = min(now, self._refilled_for)
        return now - self._margin

    def _load(self, store: Store) -> None:
        """Replace the history by that of the log at its head. A failure leaves the old one."""
        history = LiveHistory(self._plan, self._schema, self._keep_from)
        since = self._keep_from()
        loaded_from = -NEVER
        if history.indexes:
            self._fill(history, store, since)
            if store.last_time(since - 1) is not None:
                loaded_from = since
        self.position = store.head()
        self.history = history
        self._loaded_from = loaded_from

    def _fill(self, history: LiveHistory, store: Store, since: int) -> None:
        names = history.entity_columns + self._schema.history_columns
        forms = {name: self._forms[name] for name in names}
        for frame in store.payment_frames(forms, since, NEVER):
            sequences = frame[SEQUENCE].to_numpy(writable=True)
            times = frame[TIME].to_numpy(writable=True)
            known_at = self._known_at(store, sequences, times)
            columns = {name: frame[name].to_list() for name in forms}
            entries = self._entries(sequences, times, known_at, columns)
            history.add(entries, self._batch(times, columns, have_failed(store, sequences)))
        history.compact(since)  # so that the first requests need not wait for that

    def _add_again(self, store: Store, payments: Sequence[Payment]) -> None:
        """Put payments into the history anew, since its running totals count their outcomes."""
        entries = self._labelled_entries(store, payments)
        failed = have_failed(store, np.array([payment.sequence for payment in payments]))
        columns = _columns_of(payments, self._schema.history_columns)
        self.history.remove(entries)
        self.history.add(entries, self._batch(entries.arrivals.time, columns, failed))

    def _entries(self, sequences: Ints, times: Ints, known_at: Ints, stored: Columns) -> Entries:
        return self.history.entries(sequences, times, known_at, self._as_the_model_reads(stored))

    def _batch(self, times: Ints, stored: Columns, failed: Flags | None) -> LiveBatch:
        return LiveBatch(times, self._as_the_model_reads(stored), self._schema, failed)

    def _as_the_model_reads(self, stored: Columns) -> Columns:
        columns = dict(stored)
        for name, column in stored.items():
            if self._forms[name].kind == "text" and self._schema.columns[name].kind == "category":
                read = values.reader(self._schema.columns[name])
                categories = {text: read(text) for text in set(column)}
                columns[name] = [categories[text] for text in column]
        return columns

    def _labelled_entries(self, store: Store, payments: Sequence[Payment]) -> Entries:
        entries = self.entries(payments)
        sequences = np.array([payment.sequence for payment in payments], np.int64)
        known_at = self._known_at(store, sequences, entries.arrivals.time)
        return entries._replace(arrivals=entries.arrivals._replace(known_at=known_at))

    def _known_at(self, store: Store, sequences: Ints, times: Ints) -> Ints:
        standing = labels.standing(verdicts_on(store, sequences))
        label, label_time = labels.by_payment(standing, sequences)
        return labels.known_at(times, label, label_time, self._schema.delay)


def _columns_of(payments: Sequence[Payment], names: Sequence[str]) -> dict[str, list[Any]]:
    return {name: [payment.cells.get(name) for payment in payments] for name in names}
