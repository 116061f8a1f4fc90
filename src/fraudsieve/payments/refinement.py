"""Finishing a schema with what only typed payments show: leaks, entities and places."""

import copy

from fraudsieve.errors import InputError
from fraudsieve.messages import Message, Option
from fraudsieve.payments import leaks
from fraudsieve.payments.log import Log
from fraudsieve.schema import names
from fraudsieve.schema.choices import Choices
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Schema


def refine_schema(log: Log, choices: Choices) -> tuple[Schema, list[Message]]:
    """Make the schema to train with, and notes on the inputs that deserve a second look."""
    schema = copy.deepcopy(log.schema)
    _drop_leaks(schema, log, choices)
    _name_entities(schema, log, choices)
    if choices.earlier:
        _carry_entities(schema, choices.earlier, choices)
    _find_place(schema, log, choices.used)
    notes = leaks.find_doubts(log.with_schema(schema))
    if choices.earlier:
        notes += _changed_inputs(schema, choices.earlier)
    return schema, notes


def _drop_leaks(schema: Schema, log: Log, choices: Choices) -> None:
    suspects = [name for name in schema.columns if name not in (schema.amount, *choices.used)]
    for name, reason in leaks.find_leaks(log, suspects).items():
        if name in choices.entity_columns:
            cause = f" names {name!r}, which is {reason.description}. To insist, add "
            raise InputError(Option("entity"), cause, Option("use", name), ".")
        schema.left_out[name] = reason
        del schema.columns[name]


def _name_entities(schema: Schema, log: Log, choices: Choices) -> None:
    """Take the user's entities, then the columns that are named like one and whose values recur."""
    nouns = {}
    for name, column in schema.columns.items():
        noun = names.entity_noun(name)
        if noun and (column.kind == "identifier" or name in choices.used):
            nouns[name] = noun
    named = sorted(nouns, key=lambda name: [m.value for m in names.ENTITIES].index(nouns[name]))
    recurring = [(name,) for name in named if _recurs(log, name)]
    schema.entities = list(dict.fromkeys(choices.entities + recurring))

    named_payers = [(name,) for name in named if nouns[name] in names.PAYERS]
    unnamed = [entity for entity in choices.entities if len(entity) > 1 or entity[0] not in nouns]
    schema.payer = next(iter([*named_payers, *unnamed]), None)


def _recurs(log: Log, name: str) -> bool:
    values = log.frame[name].drop_nulls()
    return values.n_unique() < 0.99 * len(values)


def _carry_entities(schema: Schema, earlier: Schema, choices: Choices) -> None:
    kept = choices.earlier_entities
    if missing := set[str]().union(*kept) - set(schema.columns):
        name = min(missing)
        reason = schema.left_out.get(name)
        problem = reason.description if reason else "not in this log"
        raise InputError(f"The earlier model has {name!r} in an entity, which is {problem}.")
    schema.entities = list(dict.fromkeys(kept + choices.entities))
    if earlier.payer in kept:
        schema.payer = earlier.payer
    for name in earlier.ids:
        if name in schema.columns and name not in choices.used:
            schema.left_out[name] = LeftOut.IDENTIFIER


def _find_place(schema: Schema, log: Log, used: list[str]) -> None:
    """Choose the coordinates of the payment. Of a home and a shop, the shop varies more."""
    places = names.places(schema.inputs("number"))
    schema.place = max(places, key=lambda place: log.frame[place[0]].n_unique(), default=None)
    coordinates = [name for place in places for name in place if name not in used]
    schema.left_out |= dict.fromkeys(coordinates, LeftOut.COORDINATE)


def _changed_inputs(schema: Schema, earlier: Schema) -> list[Message]:
    now = set(schema.inputs("number", "category", "date"))
    before = set(earlier.inputs("number", "category", "date"))
    changes = {"no longer": before - now, "now also": now - before}
    return [
        Message(f"Unlike the earlier one, the model {how} reads {', '.join(sorted(columns))}.")
        for how, columns in changes.items()
        if columns
    ]
