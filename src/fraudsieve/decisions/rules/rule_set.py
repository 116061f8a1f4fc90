"""The rules of one file, ready to decide beside one model."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.decisions.decisions import NO_RULE, Decisions, Reasons
from fraudsieve.decisions.rules.inputs import ProgramInput, Scored, input_matrix
from fraudsieve.decisions.rules.lists import ValueList
from fraudsieve.decisions.rules.program import Program
from fraudsieve.decisions.rules.rule_file import Rule, RuleFile
from fraudsieve.features.plan import Plan
from fraudsieve.payments.batch import Batch
from fraudsieve.schema.schema import Column

NO_FEATURE = -1


class RuleColumn(NamedTuple):
    """A column that rules read, while the model reads it otherwise or not at all."""

    name: str
    column: Column
    is_looked_into: bool = False
    """Whether a rule asks more of its values than to equal others, so that hashes will not do."""

    @property
    def sources(self) -> dict[str, Column]:
        """The column itself, or those that it is derived from."""
        derivation = self.column.derivation
        return derivation.sources if derivation else {self.name: self.column}


@dataclass(frozen=True)
class RuleSet:
    """Compiled rules. The first that is true of a payment decides it."""

    file: RuleFile
    plan: Plan
    """The model's features, and after them those that only rules need."""
    columns: dict[str, RuleColumn]
    """What a batch must hold besides the schema's columns, by the names that it has there."""
    entity_columns: tuple[str, ...]
    """The columns that the schema has gained for the entities of those features."""
    lists: dict[str, ValueList]
    """Those that some rule uses."""
    texts: frozenset[str]
    """The normalised texts that the conditions hold."""
    inputs: tuple[ProgramInput, ...]
    program: Program
    reads_score: Flags
    """For each rule, whether it reads the score, so that the model's reasons are its own too."""
    reason_features: Ints
    """For each rule, the first few features that it names, and then NO_FEATURE."""

    @property
    def rules(self) -> tuple[Rule, ...]:
        return self.file.rules

    @property
    def version(self) -> str:
        return self.file.version

    @cached_property
    def sources(self) -> dict[str, Column]:
        """The log's columns that `columns` are read or derived from."""
        columns = self.columns.values()
        return {name: form for column in columns for name, form in column.sources.items()}

    def decide(self, by_model: Decisions, batch: Batch, features: Matrix) -> Decisions:
        """Let the rules overrule the thresholds. `features` are those of this `plan`."""
        inputs = input_matrix(self.inputs, Scored(batch, by_model.score, self.lists))
        return self.apply(by_model, self.program.first_true(inputs, features))

    def matches(self, batch: Batch, features: Matrix, score: Floats) -> Flags:
        """Mark, in a row for each rule, every payment of which it is true."""
        inputs = input_matrix(self.inputs, Scored(batch, score, self.lists))
        return self.program.all_true(inputs, features)

    def apply(self, by_model: Decisions, rule: NDArray[np.int16]) -> Decisions:
        """Give each payment the action of this rule or, for NO_RULE, that of the thresholds."""
        action = np.where(rule == NO_RULE, by_model.action, self._actions[rule])
        return by_model._replace(action=action, rule=rule)

    def is_explained_by_model(self, rule: NDArray[np.int16]) -> Flags:
        """Mark the payments that no rule decided, or one that reads the score."""
        return self._is_explained_by_model[rule]

    def explain(self, features: Matrix, payments: Ints, rule: NDArray[np.int16]) -> Reasons:
        """Give as these payments' reasons the features that their rules name."""
        named = self.reason_features[rule]
        row, rank = (named != NO_FEATURE).nonzero()
        feature = named[row, rank]
        return Reasons(payments[row], feature, features[payments[row], feature], np.zeros(len(row)))

    # Each of these has one item more, at its end, which NO_RULE picks.

    @cached_property
    def _actions(self) -> NDArray[np.int8]:
        return np.array([*(rule.action for rule in self.rules), 0], np.int8)

    @cached_property
    def _is_explained_by_model(self) -> Flags:
        return np.append(self.reads_score, True)


def first_match(matches: Flags) -> NDArray[np.int16]:
    """Find each payment's first rule in what `RuleSet.matches` gives, or NO_RULE."""
    first = np.full(matches.shape[1], NO_RULE, np.int16)
    for rule in reversed(range(len(matches))):
        first[matches[rule]] = rule
    return first
