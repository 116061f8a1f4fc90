"""The steps that put a model and its rules to work on a state, at a start and at a swap alike."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

from fraudsieve.detector.model import Model
from fraudsieve.io.read import Data
from fraudsieve.payments.joins import Lookup, lookups_for
from fraudsieve.payments.side_tables import JoinData
from fraudsieve.payments.tokens import Key
from fraudsieve.serve import deploying
from fraudsieve.serve.backfill import backfill, read_history
from fraudsieve.serve.deciding import Decider
from fraudsieve.serve.list_edits import LiveLists
from fraudsieve.serve.memory import Memory
from fraudsieve.serve.requests import RequestReader
from fraudsieve.serve.stream_clock import StreamClock
from fraudsieve.store.interface import Store
from fraudsieve.store.state_schema import StateSchema

logger = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """A model with its rules that is to serve, and the tables that it joins."""

    model: Model
    state_schema: StateSchema
    lookups: list[Lookup]

    def check_tables(self, serving: Decider) -> None:
        """Refuse to take over if a joined table has lost a needed column."""
        state_schema = self.state_schema
        needed = [*state_schema.required, *state_schema.for_rules, *self.model.rule_sources]
        deploying.check_tables(needed, self.lookups, serving.reader.lookups)

    def check_clients(self, store: Store, serving: Decider) -> None:
        """Refuse to take over if a client would lack a needed column."""
        deploying.check_clients(store, self.state_schema, serving.state_schema, self.lookups)


@dataclass(frozen=True)
class Launcher:
    """The settings that a service keeps from one model to the next."""

    key: Key
    join: JoinData | None
    start: int
    """The time of a stream that has no payments yet."""
    cold_start: bool
    let_through: float | None

    def candidate(self, model: Model, serving: StateSchema | None) -> Candidate:
        """Fit a model's columns to those of the state, and read the tables that it joins."""
        state_schema = StateSchema.of(model.schema, serving, model.rule_entity_columns)
        wanted = [*state_schema.stored_with_sources, *model.rule_sources]
        return Candidate(model, state_schema, lookups_for(state_schema.schema, self.join, wanted))

    def add_history(
        self, store: Store, candidate: Candidate, history: Data, labels: Data | None
    ) -> None:
        """Read earlier payments as the candidate does, and add them to the store."""
        logger.info("Reading the history")
        model, state_schema, lookups = candidate
        tables = read_history(history, model, state_schema.schema, lookups)
        backfill(store, state_schema, self.key, tables, labels)

    def prepare(self, store: Store, candidate: Candidate) -> Decider:
        """Check that the state will do for a candidate, and load its memory."""
        model, state_schema, lookups = candidate
        now = StreamClock(store, self.start).newest(store)
        if not self.cold_start:
            deploying.check_look_back(store, model, state_schema, now)
        deploying.warn_of_rule_entities(store, model, state_schema, now)
        deploying.warn_of_spellings(state_schema)
        state_schema = deploying.accepted(state_schema, model)
        model = model.letting_through(self.let_through, self.key)
        rules = model.pipeline.rules
        lists = LiveLists(rules.lists if rules else {}, self.key)
        memory = Memory(store, model.pipeline.full_plan, state_schema, self.start, lists)
        reader = RequestReader(state_schema, self.key, lookups, rules)
        return Decider(model, state_schema, reader, memory)

    def record(self, store: Store, decider: Decider) -> None:
        """Append that this decider serves."""
        clock = decider.memory.clock
        deploying.record_deployment(store, decider.model, decider.state_schema, self.key, clock)
