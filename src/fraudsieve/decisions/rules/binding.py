"""Binding a rule file to a model: every mistake is found here, before anything is scored."""

import numpy as np

from fraudsieve.decisions.reasons import MAX_REASONS
from fraudsieve.decisions.rules import syntax
from fraudsieve.decisions.rules.conditions import ConditionCompiler
from fraudsieve.decisions.rules.inputs import ScoreInput
from fraudsieve.decisions.rules.lists import ValueList
from fraudsieve.decisions.rules.namespace import Namespace, Referent
from fraudsieve.decisions.rules.operands import Operands
from fraudsieve.decisions.rules.rule_file import RuleFile
from fraudsieve.decisions.rules.rule_set import NO_FEATURE, RuleSet
from fraudsieve.decisions.rules.syntax import ConditionError
from fraudsieve.errors import InputError
from fraudsieve.features.plan import Plan
from fraudsieve.schema.schema import Schema

MAX_STEPS = 50_000  # distinct operations in all of a file's conditions
MAX_ADDED_GROUPS = 100


def bind(file: RuleFile, plan: Plan, schema: Schema) -> tuple[RuleSet, Schema]:
    """Compile the rules, and make the schema that has the entities of their features too."""
    namespace = Namespace(plan, schema, file.columns)
    compiler = ConditionCompiler(namespace, file.lists)
    conditions = []
    referents = []
    for rule in file.rules:
        try:
            tree = syntax.parse(rule.when)
            conditions.append(compiler.flag(tree))
            referents.append(Operands(namespace).referents(tree))
            _check_size(len(compiler.builder), len(namespace.plan.groups) - len(plan.groups))
        except ConditionError as error:
            place = f"{file.name}, line {rule.line + error.line - 1}, rule {rule.name!r}"
            raise InputError(f"{place}: {error.problem}") from None

    reason_features = [_reason_features(named, namespace.plan) for named in referents]
    rule_set = RuleSet(
        file=file,
        plan=namespace.plan,
        columns=namespace.rule_columns,
        entity_columns=tuple(
            name for name in namespace.schema.columns if name not in schema.columns
        ),
        lists={
            name: ValueList(file.lists[name], compared.column, compared.name, schema.time)
            for name, compared in compiler.list_columns.items()
        },
        texts=frozenset(compiler.literals.texts),
        inputs=tuple(compiler.inputs),
        program=compiler.builder.finish(conditions),
        reads_score=np.array([_reads_score(named) for named in referents], np.bool_),
        reason_features=np.array(reason_features, np.int64).reshape(-1, MAX_REASONS),
    )
    return rule_set, namespace.schema


def _check_size(steps: int, added_groups: int) -> None:
    if steps > MAX_STEPS:
        raise ConditionError(f"A file's conditions take at most {MAX_STEPS:,} operations in all.")
    if added_groups > MAX_ADDED_GROUPS:
        raise ConditionError(
            f"A file takes at most {MAX_ADDED_GROUPS} windows of entities that the model lacks."
        )


def _reads_score(referents: list[Referent]) -> bool:
    return any(referent.program_input == ScoreInput() for referent in referents)


def _reason_features(referents: list[Referent], plan: Plan) -> list[int]:
    """Pick the first features among a rule's names. A column may be a feature as it stands."""
    names = dict.fromkeys(referent.name for referent in referents)
    features = [plan.names.index(name) for name in names if name in plan.names]
    return [*features, *[NO_FEATURE] * MAX_REASONS][:MAX_REASONS]
