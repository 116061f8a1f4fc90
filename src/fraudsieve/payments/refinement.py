"""Finishing a schema with what only typed payments show: leaks, entities and places."""

import copy

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.messages import Message, Option
from fraudsieve.payments import leaks
from fraudsieve.payments.log import Log
from fraudsieve.schema import names, payers
from fraudsieve.schema.choices import Choices
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Entity, Schema

_CARDS = (Meaning.CARD, Meaning.CARD_NUMBER)
_LEAST_FAILED_FRAUDS = 10
_VALUES_TO_SHOW_A_MIRROR = 20


def refine_schema(log: Log, choices: Choices) -> tuple[Schema, list[Message]]:
    """Make the schema to train with, and notes on the inputs that deserve a second look."""
    schema = copy.deepcopy(log.schema)
    schema.failed_are_labelled = _labels_judge_failures(log)
    _drop_leaks(schema, log.with_schema(copy.deepcopy(schema)), choices)
    _name_entities(schema, log, choices)
    if choices.earlier:
        _carry_entities(schema, choices.earlier, choices)
    _find_customer(schema)
    _find_place(schema, log, choices.used)
    notes = leaks.find_doubts(log.with_schema(schema))
    if choices.earlier:
        notes += _changed_inputs(schema, choices.earlier)
    return schema, notes


def _labels_judge_failures(log: Log) -> bool:
    """Tell whether failed payments are labelled as fraud about as often as the rest, or more."""
    of_failed = log.is_fraud[log.is_labelled & log.failed]
    of_others = log.is_fraud[log.is_labelled & ~log.failed]
    if of_failed.sum() < _LEAST_FAILED_FRAUDS:
        return False
    return bool(2 * of_failed.sum() * len(of_others) >= of_others.sum() * len(of_failed))


def _drop_leaks(schema: Schema, log: Log, choices: Choices) -> None:
    suspects = [
        name
        for name, column in schema.columns.items()
        if name not in (schema.amount, *choices.used) and column.meaning is not Meaning.CURRENCY
    ]
    reasons = leaks.find_leaks(log, suspects)
    for name, column in schema.columns.items():
        for source in column.derivation.sources if column.derivation else ():
            if source in reasons:
                reasons.setdefault(name, reasons[source])
    for name, reason in reasons.items():
        if name in choices.entity_columns:
            cause = f" names {name!r}, which is {reason.description}. To insist, add "
            raise InputError(Option("entity"), cause, Option("use", name), ".")
        schema.left_out[name] = reason
        del schema.columns[name]


def _name_entities(schema: Schema, log: Log, choices: Choices) -> None:
    """Take the user's entities, then the columns that name one and whose values recur."""
    meanings = payers.entity_columns(schema, choices.used)
    recurring = [name for name in meanings if _recurs(log.frame[name])]
    card_parts = _card_in_parts(schema, meanings)
    unnamed = [
        entity for entity in choices.entities if len(entity) > 1 or entity[0] not in meanings
    ]
    candidates: list[Entity] = [(name,) for name in payers.payer_columns(meanings)]
    candidates += unnamed + card_parts
    candidates += [(name,) for name in payers.contact_columns(meanings) if name in recurring]
    schema.payer = next(iter(candidates), None)

    distinct = [(name,) for name in _without_mirrors(log.frame, recurring, schema.payer)]
    schema.entities = list(
        dict.fromkeys(choices.entities + distinct + card_parts + _bins(schema, log))
    )


def _bins(schema: Schema, log: Log) -> list[Entity]:
    """Find the BINs. An attack on one comes without warning, so no search can show their worth."""
    if log.time is None:
        return []
    return [
        (name,)
        for name, column in schema.columns.items()
        if column.meaning is Meaning.BIN and column.kind == "identifier"
        if _recurs(log.frame[name])
    ]


def _find_customer(schema: Schema) -> None:
    meanings = payers.entity_columns(schema)
    if schema.payer and meanings.get(schema.payer[0]) in _CARDS:
        customers = (name for name, meaning in meanings.items() if meaning is Meaning.CUSTOMER)
        schema.customer = next(customers, None)


def _card_in_parts(schema: Schema, meanings: dict[str, Meaning]) -> list[Entity]:
    """Let a BIN and the last four digits stand for the card, in a log that has no other."""
    if any(meaning in _CARDS for meaning in meanings.values()):
        return []
    by_meaning = {column.meaning: name for name, column in schema.columns.items()}
    if Meaning.BIN in by_meaning and Meaning.LAST_DIGITS in by_meaning:
        return [(by_meaning[Meaning.LAST_DIGITS], by_meaning[Meaning.BIN])]
    return []


def _recurs(column: pl.Series) -> bool:
    values = column.drop_nulls()
    return values.n_unique() < 0.99 * len(values)


def _without_mirrors(frame: pl.DataFrame, columns: list[str], payer: Entity | None) -> list[str]:
    """Drop each column that matches the payer or an earlier one, value for value."""
    sizes = {name: (frame[name].n_unique(), frame[name].null_count()) for name in columns}

    def is_mirror(name: str, other: str) -> bool:
        distinct = sizes[name][0]
        if sizes[name] != sizes[other] or distinct < _VALUES_TO_SHOW_A_MIRROR:
            return False
        return frame.select(name, other).n_unique() == distinct

    kept: list[str] = []
    for name in sorted(columns, key=lambda name: (name,) != payer):
        if not any(is_mirror(name, other) for other in kept):
            kept.append(name)
    return kept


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
