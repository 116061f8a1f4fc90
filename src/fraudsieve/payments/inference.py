"""What a log's columns are for, and which to leave out, from its rows or a sample of them."""

import copy
from typing import NamedTuple

import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.read import Data, Table, stack
from fraudsieve.payments import leaks, tokens
from fraudsieve.payments.label_files import read_chargebacks
from fraudsieve.payments.log import REPORTED, Log, read_log, repeats_payment_time
from fraudsieve.schema import columns, names
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.roles import (
    Column,
    Entity,
    Schema,
    find_amount,
    find_id,
    find_label,
    resolve,
)
from fraudsieve.schema.time_columns import find_label_time, find_time
from fraudsieve.settings import Hints, as_list


class Inference(NamedTuple):
    schema: Schema
    reading: Schema
    """As they were before leaks were dropped. Any part of the log that is read by these has its
    rows in the same order."""
    notes: list[str]
    doubts: list[str]


class _Wishes(NamedTuple):
    """The columns that the user's options name."""

    ignored: list[str]
    used: list[str]
    entities: list[Entity]

    @property
    def parts(self) -> list[str]:
        return [name for entity in self.entities for name in entity]


def infer_schema(
    tables: list[Table], hints: Hints, labels: Data | None, like: Schema | None, *, whole: bool
) -> tuple[Inference, Log, Ints]:
    """Also the tables' log, and their rows' places in it.

    `like` holds an earlier model's roles, whose entities and ignored columns carry over.
    """
    frame = stack([table.frame for table in tables]) if tables else pl.DataFrame()
    if frame.is_empty():
        subject = " and ".join(table.name for table in tables) or "The input"
        raise InputError(f"{subject} holds no payments.")
    wishes = _wishes(hints, frame.columns)
    if like:
        wishes.ignored.extend(_still_ignored(like, wishes, frame.columns))
    unfit = _unfit_in_exports(tables, frame.columns, wishes)
    frame = frame.drop(name for name in unfit if name.startswith(tokens.OWN))
    largest = max((table.frame for table in tables), key=len)
    with cells.located(*tables):
        schema = _find_roles(frame, largest, hints, wishes.ignored)
        taken = [schema.label, schema.id, schema.label_time and schema.label_time.name]
        schema.left_out |= {name: reason for name, reason in unfit.items() if name not in taken}
        _sort_columns(schema, frame, largest, wishes)
    for table in tables if labels is None and schema.label else ():
        if schema.label not in table.frame.columns:
            raise InputError(f"{table.name} lacks the label column {schema.label!r}. Add it.")

    listed, notes = read_chargebacks(labels, schema, tables, whole=whole)
    reading = copy.deepcopy(schema)
    log, places = read_log(list(tables), schema, listed)
    schema.dated_chargebacks = listed is not None and listed[REPORTED].count() > 0
    _drop_leaks(schema, log, wishes)
    _name_entities(schema, log, wishes.entities, wishes.used)
    if like:
        _carry_entities(schema, like, wishes)
    _find_place(schema, log, wishes.used)
    doubts = leaks.find_doubts(log, schema) + (_changed_inputs(schema, like) if like else [])
    return Inference(schema, reading, notes, doubts), log, places


def _wishes(hints: Hints, present: list[str]) -> _Wishes:
    wishes = _Wishes(
        sorted({resolve(name, present, "--ignore")[0] for name in as_list(hints.ignore)}),
        sorted({resolve(name, present, "--use")[0] for name in as_list(hints.use)}),
        [resolve(entity, present, "--entity", joins=True) for entity in as_list(hints.entity)],
    )
    roles = [hints.label, hints.time, hints.amount, hints.id, hints.label_time]
    if both := [name for name in wishes.ignored if name in (*roles, *wishes.used, *wishes.parts)]:
        raise InputError(f"The column {both[0]!r} is both asked for and passed to --ignore.")
    return wishes


def _unfit_in_exports(
    tables: list[Table], present: list[str], wishes: _Wishes
) -> dict[str, LeftOut]:
    """The service's own columns, and those that stand in only some files beside its exports."""
    reasons = {n: LeftOut.SERVICE_OUTPUT for n in present if n.startswith(tokens.OWN)}
    if reasons:
        partial = [n for n in present if not all(n in table.frame.columns for table in tables)]
        reasons = dict.fromkeys(partial, LeftOut.NOT_IN_EXPORT) | reasons
    for name in set(reasons) & {*wishes.used, *wishes.parts}:
        raise InputError(f"The column {name!r} cannot be used: it is {reasons[name].description}.")
    return reasons


def _find_roles(
    frame: pl.DataFrame, one_file: pl.DataFrame, hints: Hints, ignored: list[str]
) -> Schema:
    frame = frame.drop(ignored, strict=False)
    time = find_time(frame.drop(hints.label_time or [], strict=False), hints)
    schema = Schema(
        label=find_label(frame, hints.label),
        time=time,
        amount=find_amount(frame, hints.amount),
        id=find_id(one_file.drop(ignored, strict=False), hints.id),
        label_time=find_label_time(frame, hints.label_time, time),
        left_out=dict.fromkeys(ignored, LeftOut.IGNORED),
    )
    if time and schema.label_time and not hints.label_time:
        reported = times.read_deadlines(frame, schema.label_time)
        if repeats_payment_time(times.read_times(frame, time), reported):
            schema.left_out[schema.label_time.name] = LeftOut.PAYMENT_TIME
            schema.label_time = None
    return schema


def _sort_columns(
    schema: Schema, frame: pl.DataFrame, one_file: pl.DataFrame, wishes: _Wishes
) -> None:
    """Give each column that has no role a kind, a reason to leave it out, or both."""
    insisted = [*wishes.used, *wishes.parts, schema.amount]
    verdicts = [schema.label, *(schema.label_time.columns if schema.label_time else ())]
    if barred := [name for name in insisted if name and name in verdicts]:
        raise InputError(f"{barred[0]!r} holds the labels, so it cannot also feed the model.")
    taken = {*verdicts, schema.id, *(schema.time.columns if schema.time else ())} - set(insisted)
    for name in sorted(set(frame.columns) - set(schema.left_out) - taken):
        reason = columns.reason_to_drop(frame[name])
        if reason is None and name in one_file:
            reason = columns.reason_it_is_an_id(one_file[name])
        if reason and name not in insisted:
            schema.left_out[name] = reason
            continue
        column = _how_to_read(frame[name], schema, wishes)
        if column.kind == "date" and schema.time is None:
            schema.left_out[name] = LeftOut.DATE_WITHOUT_TIME
            continue
        schema.columns[name] = column
        if column.kind == "identifier":
            schema.left_out[name] = LeftOut.IDENTIFIER


def _how_to_read(values: pl.Series, schema: Schema, wishes: _Wishes) -> Column:
    if values.name == schema.amount:
        return Column("number", cells.decimal_mark(values))
    column = columns.classify(values, schema.time.format if schema.time else None)
    if values.name not in wishes.used:
        leads = any(entity[0] == values.name for entity in wishes.entities)
        return Column("identifier") if leads and columns.could_name_entities(values) else column
    if column.kind != "identifier":
        return column
    if columns.holds_long_numbers(values):
        raise InputError(f"--use names {values.name!r}, which may hold card numbers. Use --entity.")
    column = columns.as_value(values)
    return column if column.kind == "number" else Column("category")


def _drop_leaks(schema: Schema, log: Log, wishes: _Wishes) -> None:
    suspects = [name for name in schema.columns if name not in (schema.amount, *wishes.used)]
    for name, reason in leaks.find_leaks(log, schema, suspects).items():
        if name in wishes.parts:
            raise InputError(
                f"--entity names {name!r}, which is {reason.description}. Add --use to insist."
            )
        schema.left_out[name] = reason
        del schema.columns[name]


def _find_place(schema: Schema, log: Log, used: list[str]) -> None:
    """Of a home and a shop, the shop is the one that varies more."""
    places = names.places(schema.inputs("number"))
    schema.place = max(places, key=lambda place: log.frame[place[0]].n_unique(), default=None)
    reason = LeftOut.COORDINATE
    schema.left_out |= {name: reason for place in places for name in place if name not in used}


def _name_entities(schema: Schema, log: Log, given: list[Entity], used: list[str]) -> None:
    """The user's entities, then the columns that are named like one and whose values recur."""
    nouns = list(names.ENTITIES)
    ranks = {
        name: nouns.index(noun)
        for name, column in schema.columns.items()
        if (column.kind == "identifier" or name in used) and (noun := names.entity_noun(name))
    }
    named = sorted(ranks, key=ranks.__getitem__)
    recurring = [
        n for n in named if log.frame[n].drop_nulls().n_unique() < 0.99 * log.frame[n].count()
    ]
    schema.entities = list(dict.fromkeys([*given, *((name,) for name in recurring)]))
    payers = [(name,) for name in named if nouns[ranks[name]] in names.PAYERS]
    unnamed = [entity for entity in given if len(entity) > 1 or entity[0] not in ranks]
    schema.payer = next(iter(payers + unnamed), None)


def _still_ignored(like: Schema, wishes: _Wishes, present: list[str]) -> list[str]:
    asked = {*wishes.used, *wishes.parts, *wishes.ignored}
    return [n for n in present if like.left_out.get(n) == LeftOut.IGNORED and n not in asked]


def _carry_entities(schema: Schema, like: Schema, wishes: _Wishes) -> None:
    kept = [entity for entity in like.entities if not set(entity) & set(wishes.ignored)]
    for name in {name for entity in kept for name in entity} - set(schema.columns):
        reason = schema.left_out.get(name)
        problem = reason.description if reason else "not in this log"
        raise InputError(f"The model of --like has {name!r} in an entity, which is {problem}.")
    schema.entities = list(dict.fromkeys(kept + wishes.entities))
    schema.payer = like.payer if like.payer in kept else schema.payer
    unfed = [name for name in like.ids if name in schema.columns and name not in wishes.used]
    schema.left_out |= dict.fromkeys(unfed, LeftOut.IDENTIFIER)


def _changed_inputs(schema: Schema, like: Schema) -> list[str]:
    now, before = (set(own.inputs("number", "category", "date")) for own in (schema, like))
    changes = (("no longer", before - now), ("now also", now - before))
    return [
        f"Unlike in --like, the model {how} reads {', '.join(sorted(n))}."
        for how, n in changes
        if n
    ]
