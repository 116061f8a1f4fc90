"""Deciding a batch of requests: each decision is in the log before it is given."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NotRequired, TypedDict

import numpy as np

from fraudsieve.decisions.decisions import ACTION_NAMES, NO_RULE, Action, Decisions
from fraudsieve.decisions.rules.rule_set import RuleSet
from fraudsieve.detector.model import Model
from fraudsieve.features.history.live import Entries, LiveBatch
from fraudsieve.io.times import show
from fraudsieve.messages import Message, Option
from fraudsieve.serve.admission import Admission
from fraudsieve.serve.memory import Memory
from fraudsieve.serve.refusals import RequestError, unavailable
from fraudsieve.serve.requests import PostedPayment, RequestReader
from fraudsieve.store.events import Decision, Payment, Reason
from fraudsieve.store.interface import Store, StoreError
from fraudsieve.store.state_schema import StateSchema

logger = logging.getLogger(__name__)

_ACTIONS = tuple(Action)


class Answer(TypedDict):
    """A decision as clients get it."""

    id: Any
    score: float
    decision: str
    reasons: str | None
    model: str
    rule: NotRequired[str | None]
    rules_version: NotRequired[str]


Reply = Answer | list[Answer] | RequestError
"""For a request with one payment, for one with an array, and for one that is refused."""


def as_answer(payment_id: Any, decision: Decision) -> Answer:
    """Write a decision for the client that knows its payment by this id."""
    answer: Answer = {
        "id": payment_id,
        "score": decision.score,
        "decision": ACTION_NAMES[decision.action],
        "reasons": decision.reasons_text,
        "model": decision.model,
    }
    if decision.rules_version:
        answer["rule"] = decision.rule
        answer["rules_version"] = decision.rules_version
    return answer


def _chances_in_draws(decisions: Decisions) -> dict[int, float]:
    """Give the chance of each payment that a draw decided, by its position in the batch."""
    if decisions.chance is None:
        return {}
    return {
        place: chance for place, chance in enumerate(decisions.chance.tolist()) if 0 < chance < 1
    }


def _rule_names(decisions: Decisions, rules: RuleSet | None) -> dict[int, str]:
    """Name the rule of each payment that one decided, by its position in the batch."""
    if rules is None or decisions.rule is None:
        return {}
    numbered = enumerate(decisions.rule.tolist())
    return {place: rules.rules[rule].name for place, rule in numbered if rule != NO_RULE}


class Decider:
    """One model at work on one state."""

    def __init__(
        self, model: Model, state_schema: StateSchema, reader: RequestReader, memory: Memory
    ) -> None:
        self.model = model
        self.state_schema = state_schema
        self.reader = reader
        self.memory = memory
        self._has_decided = False
        rules = model.pipeline.rules
        self._columns = state_schema.schema.columns | {
            name: rule_column.column
            for name, rule_column in (rules.columns if rules else {}).items()
        }
        self._warm_up()

    def reply_to(self, store: Store, requests: Sequence[Any]) -> list[Reply]:
        """Decide the payments of all requests, with one write to disk."""
        refusals: dict[int, RequestError] = {}
        posted: dict[int, list[PostedPayment]] = {}
        for place, request in enumerate(requests):
            try:
                posted[place] = self.reader.payments(request)
            except RequestError as error:
                refusals[place] = error

        try:
            # The order matters: a commit that fails must undo what was added to memory.
            with ExitStack() as memory_changes, store.writing():
                self.memory.follow(store)
                admission = Admission(store, self.memory, self.state_schema, [*posted.values()])
                for place, payments in posted.items():
                    try:
                        admission.admit(requests[place], payments)
                    except RequestError as error:
                        refusals[place] = error
                decisions = admission.decided | self._decide(store, admission, memory_changes)
                head = store.head()
            self.memory.position = head
        except StoreError as error:
            refusal = unavailable(error)
            return [refusals.get(place, refusal) for place in range(len(requests))]
        return [
            refusals.get(place) or self._answers(request, posted[place], decisions)
            for place, request in enumerate(requests)
        ]

    def _decide(
        self, store: Store, admission: Admission, memory_changes: ExitStack
    ) -> dict[str, Decision]:
        """Score the undecided payments, and append the new ones and all their decisions."""
        if not admission.undecided:
            return {}
        memory = self.memory
        payments, new = admission.as_events()
        oldest = min(payment.time for payment in payments)
        if oldest < memory.earliest:
            logger.warning("Loading the look-back of a payment from %s again", show(oldest))
            memory.refill(store, oldest)
        if new and not self._has_decided:
            self._has_decided = True
            self._warn_of_gap(store, new[0].time)

        entries = memory.entries(payments)
        new_entries = entries if len(new) == len(payments) else memory.entries(new)
        memory_changes.enter_context(memory.adding(new, new_entries))
        values = [payment.values for payment in admission.undecided.values()]
        decisions = self._as_events(self._run_pipeline(entries, values), payments)
        store.append([*new, *decisions])
        return dict(zip(admission.undecided, decisions, strict=True))

    def _run_pipeline(self, entries: Entries, values: Sequence[dict[str, Any]]) -> Decisions:
        schema = self.state_schema.schema
        columns = {name: [payment[name] for payment in values] for name in self._columns}
        batch = LiveBatch(entries.arrivals.time, columns, schema)
        return self.model.pipeline.decide(batch, self.memory.history.past_of(entries))

    def _as_events(self, decisions: Decisions, payments: Sequence[Payment]) -> list[Decision]:
        pipeline = self.model.pipeline
        sentences = pipeline.reasons_texts(decisions)
        reasons: dict[int, list[Reason]] = {}
        columns = (array.tolist() for array in decisions.reasons)
        for place, feature, value, weight in zip(*columns, strict=True):
            reason = Reason(pipeline.full_plan.names[feature], value, weight)
            reasons.setdefault(place, []).append(reason)
        chances = _chances_in_draws(decisions)
        rule_names = _rule_names(decisions, pipeline.rules)
        rules_version = pipeline.rules.version if pipeline.rules else None
        rows = zip(payments, decisions.score.tolist(), decisions.action.tolist(), strict=True)
        return [
            Decision(
                payment=payment.sequence,
                score=score,
                action=_ACTIONS[action],
                model=pipeline.name,
                reasons_text=sentences.get(place),
                reasons=tuple(reasons.get(place, ())),
                chance=chances.get(place),
                rules_version=rules_version,
                rule=rule_names.get(place),
            )
            for place, (payment, score, action) in enumerate(rows)
        ]

    def _answers(
        self, request: Any, payments: Sequence[PostedPayment], decisions: dict[str, Decision]
    ) -> Answer | list[Answer]:
        id_field = self.state_schema.id
        if not isinstance(request, list):
            payment_id = payments[0].id
            return as_answer(request.get(id_field, payment_id), decisions[payment_id])
        return [
            as_answer(fields.get(id_field, payment.id), decisions[payment.id])
            for fields, payment in zip(request, payments, strict=True)
        ]

    def _warn_of_gap(self, store: Store, time: int) -> None:
        if self.model.coverage is None or not self.memory.clock.times:
            return
        newest = self.memory.clock.newest(store)
        if time - newest > self.model.coverage.allowed_gap:
            gap = f"The state has no payments from {show(newest)} to {show(time)}"
            remedy = Message("Restart with them in ", Option("history"), ".")
            logger.warning("%s, so scores will be worse. %s", gap, remedy)

    def _warm_up(self) -> None:
        """Compile every kernel now, on a made-up fraud and a later payment."""
        history = self.memory.history
        schema = self.state_schema.schema
        columns = self._columns
        values = {name: 1.0 if form.kind == "number" else None for name, form in columns.items()}
        times = self.memory.clock.usual() + np.arange(2)
        entities = {name: ["\0", "\0"] for name in history.entity_columns}
        entries = history.entries(np.array([-1, -2]), times, times, entities)
        history.add(
            entries, LiveBatch(times, {name: [values[name]] * 2 for name in columns}, schema)
        )
        history.relabel(entries)
        self._run_pipeline(entries, [values, values])
        history.remove(entries)
        pipeline = self.model.pipeline
        pipeline.explain(np.ones((2, pipeline.full_plan.width), np.float32), np.arange(2))
