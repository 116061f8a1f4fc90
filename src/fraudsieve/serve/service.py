"""The scorer that remembers: each decision is on disk before it is given."""

import json
import logging
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self, TypedDict

import msgspec

from fraudsieve.decisions.decisions import ACTION_NAMES
from fraudsieve.detector.detector import Detector, Folder, as_detector
from fraudsieve.detector.model import Model
from fraudsieve.errors import InputError
from fraudsieve.io.read import Data
from fraudsieve.io.times import show
from fraudsieve.serve.backfill import backfill
from fraudsieve.serve.deploying import Serving, check_columns, check_history, remembered
from fraudsieve.serve.refusals import RequestError, as_items, in_item
from fraudsieve.serve.requests import Label, Payment, StateSchema
from fraudsieve.serve.stream_clock import StreamClock, wall_clock
from fraudsieve.store.sqlite import Row, Store

logger = logging.getLogger(__name__)


class Decision(TypedDict):
    id: Any
    score: float | None
    decision: str | None
    reasons: str | None
    model: str | None


class Service:
    """A detector on a state folder. Payments and labels are dicts, as the HTTP service takes them.

    `history`, `labels` and `cold_start` are those of `Detector.score`. Threads may share it.
    """

    def __init__(
        self,
        model: Detector | Folder,
        state: Folder,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        cold_start: bool = False,
    ) -> None:
        fitted = as_detector(model).fitted_model()
        if labels is not None and history is None:
            raise InputError("--labels goes with --history. Post later labels to the service.")
        self._lock, self._swapping, self._cold_start = (
            threading.Lock(),
            threading.Lock(),
            cold_start,
        )
        self._relabelled: list[Row] | None = None
        self._store = store = Store.own(Path(state))
        try:
            with store.reported(), store.transaction():
                self._key, earlier = store.key(), store.state_schema
                state_schema = StateSchema.of(fitted.schema, earlier)
                if history is not None:
                    backfill(store, state_schema, self._key, history, labels)
                self._clock = StreamClock(
                    store, int(as_detector(model).record_.fitted_rows.period.max(initial=0))
                )
                self._serving = self._set_up(fitted, state_schema, earlier, store, is_live=False)
                store.state_schema = self._serving.state_schema
                self._last_row: int = store.value("select max(row) from payments") or 0
            with store.reported():
                store.db.execute("pragma wal_checkpoint(truncate)")
        except BaseException:
            store.close()
            raise
        self._is_resuming = True

    @property
    def model(self) -> str:
        """The name of the model that decides now."""
        return self._serving.pipeline.name

    @property
    def state_schema(self) -> StateSchema:
        return self._serving.state_schema

    def score(self, payments: Any) -> Any:
        """A decision for a payment, or a list of them for a list. A repeat gets its first one."""
        (answer,) = self.score_together([payments])
        if isinstance(answer, RequestError):
            raise answer
        return answer

    def score_together(self, requests: Sequence[Any]) -> list[Any]:
        """What `score` gives or raises for each request, after one write to disk for all."""
        with self._lock:
            read = [self._read(request) for request in requests]
            ids = [p.id for payments in read if isinstance(payments, list) for p in payments]
            try:
                rows, fresh = self._store.find(ids), dict[str, Payment]()
                read = [
                    self._admit(*pair, rows, fresh) for pair in zip(requests, read, strict=True)
                ]
                self._decide(rows, fresh)
            except sqlite3.Error as error:
                return [_unavailable(error)] * len(requests)
            name = self.state_schema.id

        def answer(request: Any, payments: list[Payment]) -> Any:
            if isinstance(request, list):
                return [answer(item, [p]) for item, p in zip(request, payments, strict=True)]
            return _decision(request.get(name, payments[0].id), rows[payments[0].id])

        return [
            answer(request, payments) if isinstance(payments, list) else payments
            for request, payments in zip(requests, read, strict=True)
        ]

    def label(self, labels: Any) -> int:
        """Take labels, each `{"id": ..., "fraud": True, "time": ...}`, and say how many."""
        items = as_items(labels, "label")
        with self._lock:
            judged, newest = dict[str, Row](), self._clock.newest()
            try:
                for place, item in enumerate(items):
                    try:
                        label = self._serving.intake.label(item)
                        row = judged.get(label.id) or self._row(label.id)
                        judged[label.id] = self._judged(row, label, newest)
                    except RequestError as error:
                        raise in_item(error, labels, place) from None
                with self._store.transaction():
                    self._store.put([*judged.values()])
            except sqlite3.Error as error:
                raise _unavailable(error) from None
            self._serving.relabel([*judged.values()])
            if self._relabelled is not None:
                self._relabelled += judged.values()
        return len(items)

    def decision(self, id: Any) -> Decision:
        """The decision that a payment got."""
        with self._lock:
            row = self._row(self._serving.intake.id(id, "id"))
        if row.decision is None:
            raise RequestError("The payment with this 'id' is history, and got no decision.", 404)
        return _decision(id, row)

    def swap(self, model: Detector | Folder) -> None:
        """Let another model take over. Until it is ready, or if it is refused, this one decides."""
        fitted = as_detector(model).fitted_model()
        with self._swapping, closing(Store(self._store.folder)) as reader, reader.reported():
            earlier, self._relabelled = self.state_schema, []
            try:
                with reader.transaction():
                    loaded = reader.value("select max(row) from payments") or 0
                    state_schema = StateSchema.of(fitted.schema, earlier)
                    serving = self._set_up(fitted, state_schema, earlier, reader, is_live=True)
                with self._lock:
                    serving.load(self._store, after=loaded)
                    serving.relabel(self._relabelled)
                    self._store.state_schema, self._serving = serving.state_schema, serving
            finally:
                with self._lock:
                    self._relabelled = None

    def close(self) -> None:
        with self._swapping, self._lock:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _set_up(
        self,
        model: Model,
        state_schema: StateSchema,
        earlier: StateSchema | None,
        store: Store,
        *,
        is_live: bool,
    ) -> Serving:
        """A model that takes over a live service may need no column that clients do not send."""
        with self._lock:
            newest = self._clock.newest()
        new = [
            name for name in state_schema.schema.columns if earlier and name not in earlier.required
        ]
        if not is_live:
            new = [name for name in new if name in remembered(model) and not self._cold_start]
        since = newest - model.pipeline.plan.look_back(state_schema.schema.delay)
        check_columns(store, model, new, None if self._cold_start else since)
        state_schema = check_history(store, model, state_schema, newest, self._cold_start)
        serving = Serving.of(model, state_schema, self._key, self._clock.usual)
        serving.load(store)
        serving.warm_up()
        return serving

    def _read(self, request: Any) -> list[Payment] | RequestError:
        payments: list[Payment] = []
        try:
            items = as_items(request, "payment")
        except RequestError as error:
            return error
        try:
            payments.extend(map(self._serving.intake.payment, items))
        except RequestError as error:
            return in_item(error, request, len(payments))
        return payments

    def _admit(
        self,
        request: Any,
        payments: list[Payment] | RequestError,
        rows: dict[str, Row],
        fresh: dict[str, Payment],
    ) -> list[Payment] | RequestError:
        """Add a request's undecided payments to `fresh`: all of them, or none."""
        if isinstance(payments, RequestError):
            return payments
        own: dict[str, Payment] = {}
        for place, payment in enumerate(payments):
            try:
                row, twin = rows.get(payment.id), own.get(payment.id) or fresh.get(payment.id)
                if twin:
                    _check_same(payment, twin.time, twin.stored)
                elif row:
                    _check_same(payment, row.time, json.loads(row.cells))
                if not (twin or (row and row.decision)):
                    self._check_time(payment.time)
                    own[payment.id] = payment
            except RequestError as error:
                return in_item(error, request, place)
        fresh |= own
        return payments

    def _check_time(self, time: int | None) -> None:
        if time is None:
            return
        memory, clock = self._serving.memory, self.state_schema.schema.time
        if self._clock.is_far_ahead(time):
            problem = "lies far in the future"
        elif time - memory.look_back < memory.complete_from:
            problem = f"is before {show(memory.complete_from + memory.look_back)}, and so too late"
        else:
            return
        raise RequestError(f"The field {clock and clock.name!r} {problem}.")

    def _decide(self, rows: dict[str, Row], fresh: dict[str, Payment]) -> None:
        """Score the fresh payments and store them, in `rows` too. A failure leaves no trace."""
        if not fresh:
            return
        serving, pipeline, payments = self._serving, self._serving.pipeline, fresh.values()
        new = [payment for payment in payments if payment.id not in rows]
        for number, (id, time, stored, _) in enumerate(new, self._last_row + 1):
            cells = msgspec.json.encode(stored).decode()
            rows[id] = Row(number, id, wall_clock() if time is None else time, cells)

        def keyed(some: Any) -> Any:
            return serving.keyed(
                *zip(*((rows[p.id], p.stored, p.values) for p in some), strict=True)
            )

        asked = keyed(payments)
        added = asked if len(new) == len(fresh) else new and keyed(new)  # the rest are history
        try:
            if added:
                added.add()
            decisions = pipeline.decide(asked.batch, asked.history)
            reasons = pipeline.sentences(decisions.reasons)
            for place, id in enumerate(fresh):
                verdict = (
                    float(decisions.score[place]),
                    ACTION_NAMES[decisions.action[place]],
                    reasons.get(place),
                    pipeline.name,
                )
                rows[id] = Row(*rows[id][:7], *verdict)
            with self._store.transaction():
                self._store.put([rows[id] for id in fresh])
        except BaseException:
            if added:
                added.remove()
            raise
        if new and self._is_resuming:
            self._warn_of_gap(rows[new[0].id].time)
        self._last_row += len(new)
        self._clock.times.extend(rows[payment.id].time for payment in new)

    def _warn_of_gap(self, time: int) -> None:
        self._is_resuming, newest = False, self._clock.newest()
        if self._clock.times and time - newest > self._serving.longest_gap:
            logger.warning(
                "The state has no payments from %s to %s, so scores will be worse. "
                "Restart with them in --history.", show(newest), show(time),
            )  # fmt: skip

    def _row(self, id: str) -> Row:
        if (row := self._store.find([id]).get(id)) is None:
            raise RequestError("No payment has this 'id'.", 404)
        return row

    def _judged(self, row: Row, label: Label, newest: int) -> Row:
        """A repeat keeps the time at which the verdict first came."""
        if label.time is not None and label.time < row.time:
            raise RequestError("The field 'time' is before the payment's own.")
        if label.time is not None and self._clock.is_far_ahead(label.time):
            raise RequestError("The field 'time' lies far in the future.")
        if label.time is None and row.label == label.fraud:
            return row._replace(posted=1)
        earliest = row.time + (
            0 if self.state_schema.has_label_times else self.state_schema.schema.delay
        )
        known = max(newest if label.time is None else label.time, earliest)
        return row._replace(label=int(label.fraud), reported=known, posted=1)


def _decision(id: Any, row: Row) -> Decision:
    return Decision(
        id=id, score=row.score, decision=row.decision, reasons=row.reasons, model=row.model
    )


def _check_same(payment: Payment, time: int | None, stored: dict[str, Any]) -> None:
    changed = [name for name, value in payment.stored.items() if stored.get(name, value) != value]
    if changed or payment.time not in (None, time):
        what = repr(changed[0]) if changed else "time"
        raise RequestError(f"A payment with this 'id' came before, with another {what}.", 409)


def _unavailable(error: sqlite3.Error) -> RequestError:
    logger.error("Cannot write the state: %s", error)
    return RequestError(
        f"Cannot write the state ({error}), so nothing was decided. Try again.", 503
    )
