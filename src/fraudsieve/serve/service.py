"""The scorer that remembers. It holds the store and the locks, and hands each call to its part."""

import logging
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import numpy as np

from fraudsieve.decisions.let_through import check_share
from fraudsieve.detector.detector import Detector, Folder, as_detector
from fraudsieve.detector.model import Model
from fraudsieve.errors import InputError
from fraudsieve.io import forks
from fraudsieve.io.read import Data, with_sheet
from fraudsieve.messages import Option
from fraudsieve.payments.joins import Lookup, lookups_for
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.serve import deploying
from fraudsieve.serve.backfill import backfill, read_history
from fraudsieve.serve.deciding import Answer, Decider, Reply, as_answer
from fraudsieve.serve.labelling import append_labels
from fraudsieve.serve.memory import Memory
from fraudsieve.serve.refusals import RequestError, unavailable, unknown_payment
from fraudsieve.serve.requests import RequestReader
from fraudsieve.serve.stream_clock import StreamClock
from fraudsieve.store import folder
from fraudsieve.store.interface import Store, StoreError
from fraudsieve.store.queries import decisions_on, latest_deployment
from fraudsieve.store.state_schema import StateSchema

logger = logging.getLogger(__name__)


class Service:
    """A detector that decides payments as they come, and keeps them in a state folder.

    Payments and labels are dicts, as the HTTP service takes them. A request that is refused raises
    an `InputError` whose `status` is that of HTTP. Threads may share a service.

    Parameters
    ----------
    model
        A fitted detector, or its folder.
    state
        The folder for payments, labels and decisions. It is all that a restart needs.
    history
        Earlier payments with their labels, to add to the state.
    labels
        Chargebacks that stand apart from the history.
    join
        The tables that the model joins, for the history and for requests without their columns.
        Files are read again at each swap.
    sheet
        The sheet of a history in a workbook.
    cold_start
        Go on although the state does not cover the model's look-back.
    let_through
        The share of would-be blocks to allow at random, so that their labels speak for the rest.
        The export has each payment's chance of going through.

    Examples
    --------
    >>> import tempfile
    >>> import fraudsieve
    >>> log = fraudsieve.simulate(5000)
    >>> detector = fraudsieve.Detector().fit(log[:-1])
    >>> with (
    ...     tempfile.TemporaryDirectory() as state,
    ...     fraudsieve.Service(detector, state, history=log[:-1]) as service,
    ... ):
    ...     answer = service.score(log.row(-1, named=True))
    ...     service.label({"id": answer["id"], "fraud": True})
    1
    >>> list(answer)
    ['id', 'score', 'decision', 'reasons', 'model']
    """

    def __init__(
        self,
        model: Detector | Folder,
        state: Folder,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        join: JoinData | None = None,
        sheet: str | None = None,
        cold_start: bool = False,
        let_through: float | None = None,
    ) -> None:
        forks.check_not_broken_by_fork()
        detector = as_detector(model)
        fitted = detector.fitted_model()
        if labels is not None and history is None:
            remedy = ". Post later labels to the service."
            raise InputError(Option("labels"), " goes with ", Option("history"), remedy)
        check_share(let_through)
        self._let_through = let_through
        self._join = join
        self._cold_start = cold_start
        self._start = int(detector.record_.fitted_rows.period.max(initial=0))
        self._lock = threading.Lock()  # for the store and the memory
        self._swap_lock = threading.Lock()

        with folder.starting(Path(state)) as store:
            earlier = latest_deployment(store)
            self._key = folder.key_of(Path(state), earlier.key_fingerprint if earlier else None)
            state_schema = StateSchema.of(fitted.schema, earlier.state_schema if earlier else None)
            schema = state_schema.schema
            lookups = lookups_for(schema, join, state_schema.stored_with_sources)
            if history is not None:
                logger.info("Reading the history")
                tables = read_history(with_sheet(history, sheet), fitted, schema, lookups)
                backfill(store, state_schema, self._key, tables, labels)
                del tables  # before memory is loaded
            self._decider = self._prepare(store, fitted, state_schema, lookups)
            self._record(store, self._decider)
        self._store = store
        self._lookups = lookups

    @property
    def model(self) -> str:
        """The name of the model that decides now."""
        return self._decider.model.pipeline.name

    @property
    def state_schema(self) -> StateSchema:
        """The columns that requests must and may have."""
        return self._decider.state_schema

    def score(self, payments: Any) -> Any:
        """Decide on payments, which then join the history. A repeat gets its first answer.

        Parameters
        ----------
        payments
            A dict with the log's column names, or a list of up to 1,000.

        Returns
        -------
        dict or list of dict
            The `id`, `score`, `decision`, `reasons` and `model` of each payment.
        """
        (reply,) = self.score_together([payments])
        if isinstance(reply, RequestError):
            raise reply
        return reply

    def score_together(self, requests: Sequence[Any]) -> list[Reply]:
        """Give what `score` returns or raises for each request, with one write to disk for all."""
        with self._lock:
            return self._decider.reply_to(self._store, requests)

    def label(self, labels: Any) -> int:
        """Take verdicts on payments. Of a payment's verdicts, the one with the latest time stands.

        Parameters
        ----------
        labels
            A dict with `id`, `fraud` and optionally `time`, or a list of up to 1,000. For a payment
            that did not go through, give `failed` as True, beside `fraud` or in its place. The
            `source` is ``"dispute"`` unless it is given as ``"review"``. A review overrides a
            dispute only if its `time` is given, and is later.

        Returns
        -------
        int
            How many were taken.
        """
        with self._lock:
            decider = self._decider
            posted = decider.reader.labels(labels)
            try:
                with self._store.writing():
                    decider.memory.follow(self._store)
                    schema = decider.state_schema.schema
                    append_labels(self._store, decider.memory.clock, schema, labels, posted)
            except StoreError as error:
                raise unavailable(error) from None
        return len(posted)

    def decision(self, id: Any) -> Answer:
        """Look up the answer that a payment got.

        Parameters
        ----------
        id
            The payment's id.
        """
        stored_id = self._decider.reader.payment_id(id)
        try:
            with self._lock, self._store.reading():
                payment = self._store.payments_by_id([stored_id]).get(stored_id)
                if payment is None:
                    raise unknown_payment()
                decisions = decisions_on(self._store, np.array([payment.sequence]))
        except StoreError as error:
            raise unavailable(error) from None
        if not decisions:
            raise RequestError("The payment with this 'id' is history, and got no decision.", 404)
        return as_answer(id, decisions[payment.sequence])

    def swap(self, model: Detector | Folder) -> None:
        """Let another model take over. Until it is ready, or if it is refused, this one decides.

        Parameters
        ----------
        model
            A fitted detector, or its folder. It is refused if clients do not send a column that it
            needs, if a joined table has lost one, or if the state lacks some of its look-back.
        """
        fitted = as_detector(model).fitted_model()
        with self._swap_lock:
            serving = self.state_schema
            state_schema = StateSchema.of(fitted.schema, serving)
            lookups = lookups_for(state_schema.schema, self._join, state_schema.stored_with_sources)
            deploying.check_tables(state_schema, lookups, self._lookups)
            with closing(self._store.another_connection()) as reader, reader.reading():
                deploying.check_clients(reader, state_schema, serving, lookups)
                decider = self._prepare(reader, fitted, state_schema, lookups)
            with self._lock:
                with self._store.writing():
                    deploying.check_clients(self._store, state_schema, serving, lookups)
                    decider.memory.follow(self._store)
                    self._record(self._store, decider)
                self._decider = decider
                self._lookups = lookups

    def close(self) -> None:
        """Let go of the state, so that another service can open it."""
        with self._swap_lock, self._lock:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(
        self, store: Store, model: Model, state_schema: StateSchema, lookups: list[Lookup]
    ) -> Decider:
        """Check that the state will do for a model, and load its memory."""
        if not self._cold_start:
            now = StreamClock(store, self._start).newest(store)
            deploying.check_look_back(store, model, state_schema, now)
        deploying.warn_of_spellings(state_schema)
        state_schema = deploying.accepted(state_schema, model)
        model = model.letting_through(self._let_through, self._key)
        memory = Memory(store, model.pipeline.plan, state_schema, self._start)
        return Decider(model, state_schema, RequestReader(state_schema, self._key, lookups), memory)

    def _record(self, store: Store, decider: Decider) -> None:
        clock = decider.memory.clock
        deploying.record_deployment(store, decider.model, decider.state_schema, self._key, clock)
