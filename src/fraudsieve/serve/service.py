"""The scorer that remembers. It holds the store and the locks, and hands each call to its part."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np

from fraudsieve.decisions.let_through import check_share
from fraudsieve.decisions.rules.rule_file import RuleSource
from fraudsieve.detector.detector import Detector, Folder, as_detector
from fraudsieve.detector.model import Model
from fraudsieve.errors import InputError
from fraudsieve.io import forks
from fraudsieve.io.read import Data, with_sheet
from fraudsieve.messages import Option
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.schema.schema import Column
from fraudsieve.serve.deciding import Answer, Reply, as_answer
from fraudsieve.serve.labelling import append_labels
from fraudsieve.serve.launching import Launcher
from fraudsieve.serve.list_edits import ListLookup
from fraudsieve.serve.memory import Memory
from fraudsieve.serve.refusals import RequestError, unavailable, unknown_payment
from fraudsieve.store import folder
from fraudsieve.store.interface import StoreError
from fraudsieve.store.queries import decisions_on, latest_deployment
from fraudsieve.store.state_schema import StateSchema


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
    rules
        A rule file. The first rule that is true of a payment decides it. The file and its lists are
        read again at each swap.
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
        rules: RuleSource | None = None,
        let_through: float | None = None,
    ) -> None:
        forks.check_not_broken_by_fork()
        detector = as_detector(model)
        self._without_rules = detector.fitted_model()
        fitted = self._without_rules.with_rules(rules)
        if labels is not None and history is None:
            remedy = ". Post later labels to the service."
            raise InputError(Option("labels"), " goes with ", Option("history"), remedy)
        check_share(let_through)
        self._rules = rules
        start = int(detector.record_.fitted_rows.period.max(initial=0))
        self._lock = threading.Lock()  # for the store and the memory
        self._swap_lock = threading.Lock()

        with folder.starting(Path(state)) as store:
            earlier = latest_deployment(store)
            key = folder.key_of(Path(state), earlier.key_fingerprint if earlier else None)
            self._launcher = Launcher(key, join, start, cold_start, let_through)
            serving = earlier.state_schema if earlier else None
            candidate = self._launcher.candidate(fitted, serving)
            if history is not None:
                self._launcher.add_history(store, candidate, with_sheet(history, sheet), labels)
            self._decider = self._launcher.prepare(store, candidate)
            self._launcher.record(store, self._decider)
        self._store = store

    @property
    def model(self) -> str:
        """The name of the model that decides now."""
        return self._decider.model.pipeline.name

    @property
    def rules_version(self) -> str | None:
        """The version of the rules that decide now, if there are any."""
        rules = self._decider.model.pipeline.rules
        return rules.version if rules else None

    @property
    def rule_columns(self) -> dict[str, Column]:
        """The fields that rules read besides the model's, and how. A payment may lack them."""
        rules = self._decider.model.pipeline.rules
        return rules.sources if rules else {}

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
            The `id`, `score`, `decision`, `reasons` and `model` of each payment. Where there are
            rules, it has `rule` and `rules_version` too.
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
            with self._at_head(self._store.writing()) as memory:
                schema = decider.state_schema.schema
                append_labels(self._store, memory.clock, schema, labels, posted)
        return len(posted)

    def edit_list(
        self, name: str, *, add: Sequence[Any] = (), remove: Sequence[Any] = ()
    ) -> dict[str, int]:
        """Put values on a list, or take them off. Edits outlast restarts and reloads.

        Parameters
        ----------
        name
            A list that some rule uses.
        add, remove
            Up to 1,000 values each. In place of a value, a dict may give the `value` with its
            `start`, `expiry` and `note`.

        Returns
        -------
        dict
            What `count_list` gives afterwards.
        """
        with self._lock, self._at_head(self._store.writing()) as memory:
            self._store.append(memory.lists.as_events(name, add, remove))
        return self.count_list(name)

    def count_list(self, name: str) -> dict[str, int]:
        """Count the values that a list has `in_file`, and that edits have `added` and `removed`.

        Parameters
        ----------
        name
            A list that some rule uses.
        """
        with self._lock, self._at_head(self._store.reading()) as memory:
            return memory.lists.counts(name)

    def look_up(self, name: str, values: Sequence[Any]) -> list[ListLookup]:
        """Tell whether values are on a list.

        Parameters
        ----------
        name
            A list that some rule uses.
        values
            Up to 1,000.

        Returns
        -------
        list of dict
            For each value, whether it is `listed` at the newest payment's time, the start and
            expiry of the `entries` that hold it, and the `note` of its last edit.
        """
        with self._lock, self._at_head(self._store.reading()) as memory:
            return memory.lists.look_up(name, values, memory.clock.newest(self._store))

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
            needs, if a joined table has lost one, if the state lacks some of its look-back, or if
            the rule file does not fit it.
        """
        fitted = as_detector(model).fitted_model()
        with self._swap_lock:
            self._deploy(fitted, self._rules)

    def reload_rules(self, rules: RuleSource | None = None) -> None:
        """Read the rules and their lists again. If they are refused, the old ones stay in force.

        Parameters
        ----------
        rules
            Another rule file, to take the place of the one so far.
        """
        with self._swap_lock:
            self._deploy(self._without_rules, rules or self._rules)

    def close(self) -> None:
        """Let go of the state, so that another service can open it."""
        with self._swap_lock, self._lock:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _at_head(self, transaction: AbstractContextManager[None]) -> Iterator[Memory]:
        """Follow the log within a transaction. The caller holds the lock."""
        try:
            with transaction:
                self._decider.memory.follow(self._store)
                yield self._decider.memory
        except StoreError as error:
            raise unavailable(error) from None

    def _deploy(self, without_rules: Model, rules: RuleSource | None) -> None:
        """Let a model and its rules take over together. The caller holds the lock for swaps."""
        serving = self._decider
        candidate = self._launcher.candidate(without_rules.with_rules(rules), serving.state_schema)
        candidate.check_tables(serving)
        with closing(self._store.another_connection()) as reader, reader.reading():
            candidate.check_clients(reader, serving)
            decider = self._launcher.prepare(reader, candidate)
        with self._lock:
            with self._store.writing():
                candidate.check_clients(self._store, serving)
                decider.memory.follow(self._store)
                self._launcher.record(self._store, decider)
            self._decider = decider
        self._without_rules = without_rules
        self._rules = rules
