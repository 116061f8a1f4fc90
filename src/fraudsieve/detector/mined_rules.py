"""Between a model's features and the miner's columns: what a rule may name, and how it reads."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.decisions.rules.rule_file import did_you_mean, quoted
from fraudsieve.errors import InputError
from fraudsieve.evaluation.backtest import SuggestedRule
from fraudsieve.features.plan import Plan
from fraudsieve.messages import Option
from fraudsieve.mining.conditions import Conjunction, Operator, SimpleCondition
from fraudsieve.schema import names
from fraudsieve.schema.meanings import ENTITIES
from fraudsieve.schema.normal_forms import DIGEST, is_digest
from fraudsieve.schema.schema import Schema

_SCORE = -1  # in place of a column of the plan
_FLAG_KINDS = ("differs", "disposable")
_SQL = {
    Operator.AT_LEAST: "{} >= {}",
    Operator.AT_MOST: "{} <= {}",
    Operator.ABOVE: "{} > {}",
    Operator.BELOW: "{} < {}",
    Operator.EQUALS: "{} = {}",
    Operator.DIFFERS: "{} != {}",
    Operator.IS_BLANK: "{} is null",
    Operator.IS_FILLED: "{} is not null",
}
_WORDS = {
    Operator.AT_LEAST: "{}: at least {}",
    Operator.AT_MOST: "{}: at most {}",
    Operator.ABOVE: "{}: over {}",
    Operator.BELOW: "{}: under {}",
    Operator.DIFFERS: "{}: not {}",
    Operator.IS_BLANK: "{}: blank",
    Operator.IS_FILLED: "{}: not blank",
}


class RuleFeatures(NamedTuple):
    """The features that mined rules may read. The miner numbers them in this order."""

    plan: Plan
    columns: list[int]
    """Their places in the plan."""
    reads_score: bool = False
    """Whether the model's score is one more column, after those."""

    @classmethod
    def of(
        cls, plan: Plan, schema: Schema, patterns: Sequence[str] = (), *, with_score: bool = False
    ) -> "RuleFeatures":
        """Choose those that match any of the patterns, or else all and perhaps the score.

        No rule reads a category that may be personal, or whose values are entities.
        """
        usable = {
            name: column
            for column, name in enumerate(plan.names)
            if not (column in plan.rare_codes and _may_identify(name, schema))
        }
        chosen = set() if patterns else set(usable)
        for pattern in patterns:
            matched = {name for name in usable if name == pattern or fnmatchcase(name, pattern)}
            if not matched:
                cause = f" matches no feature that a rule may read.{did_you_mean(pattern, usable)}"
                raise InputError(Option("feature", pattern), cause)
            chosen |= matched
        if not chosen:
            raise InputError("This model has no feature that a rule may read.")
        return cls(plan, sorted(usable[name] for name in chosen), with_score and not patterns)

    def matrix(self, features: Matrix, score: Floats, rows: Ints) -> Matrix:
        """Gather the miner's columns for these rows of the plan's features."""
        chosen: Matrix = features[np.ix_(rows, np.array(self.columns))]
        if not self.reads_score:
            return chosen
        return np.column_stack([chosen, score[rows].astype(np.float32)])

    def nameable_codes(self) -> dict[int, list[float]]:
        """Give each of the miner's columns of categories or flags the codes that may be named."""
        codes = {}
        for number, column in enumerate(self.columns):
            if column in self.plan.rare_codes:
                known = self.plan.row_features[column].codes
                codes[number] = [code for text, code in known.items() if not is_digest(text)]
            elif self._is_flag(column):
                codes[number] = [0.0, 1.0]
        return codes

    def written(self, rule: Conjunction, name: str) -> SuggestedRule:
        """Write a mined rule as a condition of a rule file, and in words."""
        places = [*self.columns, _SCORE]
        conditions = [part._replace(column=places[part.column]) for part in rule]
        conditions = [self._plainest(condition) for condition in conditions]
        return SuggestedRule(
            name=name,
            when=" and ".join(map(self._in_sql, conditions)),
            meaning="; ".join(map(self._in_words, conditions)),
        )

    def _is_flag(self, column: int) -> bool:
        row_features = self.plan.row_features
        return 0 <= column < len(row_features) and row_features[column].kind in _FLAG_KINDS

    def _plainest(self, condition: SimpleCondition) -> SimpleCondition:
        if condition.operator is Operator.DIFFERS and self._is_flag(condition.column):
            return SimpleCondition(condition.column, Operator.EQUALS, 1 - condition.value)
        return condition

    def _in_sql(self, condition: SimpleCondition) -> str:
        if condition.column in self.plan.rare_codes:
            text = self.plan.row_features[condition.column].categories[int(condition.value)] or ""
            value = "'" + text.replace("'", "''") + "'"
        else:
            value = np.format_float_positional(condition.value, trim="-")
        name = "score" if condition.column == _SCORE else quoted(self.plan.names[condition.column])
        return _SQL[condition.operator].format(name, value)

    def _in_words(self, condition: SimpleCondition) -> str:
        if condition.column == _SCORE:
            return _WORDS[condition.operator].format("the score", f"{condition.value:g}")
        feature = self.plan.features()[condition.column]
        if condition.operator is Operator.EQUALS:
            return feature.say(condition.value)
        return _WORDS[condition.operator].format(feature.title, feature.show(condition.value))


def _may_identify(category: str, schema: Schema) -> bool:
    column = schema.columns[category]
    is_entity = column.meaning in ENTITIES or (category,) in schema.entities
    return is_entity or column.format == DIGEST or names.matches(category, "person")
