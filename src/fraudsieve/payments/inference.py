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
from fraudsieve.schema.roles import (
    IDENTIFIER,
    IGNORED,
    Column,
    Entity,
    Roles,
    find_amount,
    find_id,
    find_label,
    resolve,
)
from fraudsieve.schema.time_columns import find_label_time, find_time
from fraudsieve.settings import Hints, as_list


class Study(NamedTuple):
    roles: Roles
    reading: Roles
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


def study(
    tables: list[Table], hints: Hints, labels: Data | None, like: Roles | None, *, whole: bool
) -> tuple[Study, Log, Ints]:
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
        roles = _find_roles(frame, largest, hints, wishes.ignored)
        taken = [roles.label, roles.id, roles.label_time and roles.label_time.name]
        roles.left_out |= {name: reason for name, reason in unfit.items() if name not in taken}
        _sort_columns(roles, frame, largest, wishes)
    for table in tables if labels is None and roles.label else ():
        if roles.label not in table.frame.columns:
            raise InputError(f"{table.name} lacks the label column {roles.label!r}. Add it.")

    listed, notes = read_chargebacks(labels, roles, tables, whole=whole)
    reading = copy.deepcopy(roles)
    log, places = read_log(list(tables), roles, listed)
    roles.dated_chargebacks = listed is not None and listed[REPORTED].count() > 0
    _drop_leaks(roles, log, wishes)
    _name_entities(roles, log, wishes.entities, wishes.used)
    if like:
        _carry_entities(roles, like, wishes)
    _find_place(roles, log, wishes.used)
    doubts = leaks.find_doubts(log, roles) + (_changed_inputs(roles, like) if like else [])
    return Study(roles, reading, notes, doubts), log, places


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


def _unfit_in_exports(tables: list[Table], present: list[str], wishes: _Wishes) -> dict[str, str]:
    """The service's own columns, and those that stand in only some files beside its exports."""
    reasons = {n: "the service's own output" for n in present if n.startswith(tokens.OWN)}
    if reasons:
        partial = [n for n in present if not all(n in table.frame.columns for table in tables)]
        reasons = dict.fromkeys(partial, "not in both the log and the service's export") | reasons
    for name in set(reasons) & {*wishes.used, *wishes.parts}:
        raise InputError(f"The column {name!r} cannot be used: it is {reasons[name]}.")
    return reasons


def _find_roles(
    frame: pl.DataFrame, one_file: pl.DataFrame, hints: Hints, ignored: list[str]
) -> Roles:
    frame = frame.drop(ignored, strict=False)
    time = find_time(frame.drop(hints.label_time or [], strict=False), hints)
    roles = Roles(
        label=find_label(frame, hints.label),
        time=time,
        amount=find_amount(frame, hints.amount),
        id=find_id(one_file.drop(ignored, strict=False), hints.id),
        label_time=find_label_time(frame, hints.label_time, time),
        left_out=dict.fromkeys(ignored, IGNORED),
    )
    if time and roles.label_time and not hints.label_time:
        reported = times.read_deadlines(frame, roles.label_time)
        if repeats_payment_time(times.read_times(frame, time), reported):
            roles.left_out[roles.label_time.name] = "the payment's own time, not its label's"
            roles.label_time = None
    return roles


def _sort_columns(
    roles: Roles, frame: pl.DataFrame, one_file: pl.DataFrame, wishes: _Wishes
) -> None:
    """Give each column that has no role a kind, a reason to leave it out, or both."""
    insisted = [*wishes.used, *wishes.parts, roles.amount]
    verdicts = [roles.label, *(roles.label_time.columns if roles.label_time else ())]
    if barred := [name for name in insisted if name and name in verdicts]:
        raise InputError(f"{barred[0]!r} holds the labels, so it cannot also feed the model.")
    taken = {*verdicts, roles.id, *(roles.time.columns if roles.time else ())} - set(insisted)
    for name in sorted(set(frame.columns) - set(roles.left_out) - taken):
        reason = columns.reason_to_drop(frame[name])
        if reason is None and name in one_file:
            reason = columns.reason_it_is_an_id(one_file[name])
        if reason and name not in insisted:
            roles.left_out[name] = reason
            continue
        column = _how_to_read(frame[name], roles, wishes)
        if column.kind == "date" and roles.time is None:
            roles.left_out[name] = "a date, with no payment time to measure its age from"
            continue
        roles.columns[name] = column
        if column.kind == "identifier":
            roles.left_out[name] = IDENTIFIER


def _how_to_read(values: pl.Series, roles: Roles, wishes: _Wishes) -> Column:
    if values.name == roles.amount:
        return Column("number", cells.decimal_mark(values))
    column = columns.classify(values, roles.time.format if roles.time else None)
    if values.name not in wishes.used:
        leads = any(entity[0] == values.name for entity in wishes.entities)
        return Column("identifier") if leads and columns.could_name_entities(values) else column
    if column.kind != "identifier":
        return column
    if columns.holds_long_numbers(values):
        raise InputError(f"--use names {values.name!r}, which may hold card numbers. Use --entity.")
    column = columns.as_value(values)
    return column if column.kind == "number" else Column("category")


def _drop_leaks(roles: Roles, log: Log, wishes: _Wishes) -> None:
    suspects = [name for name in roles.columns if name not in (roles.amount, *wishes.used)]
    for name, reason in leaks.find_leaks(log, roles, suspects).items():
        if name in wishes.parts:
            raise InputError(f"--entity names {name!r}, which is {reason}. Add --use to insist.")
        roles.left_out[name] = reason
        del roles.columns[name]


def _find_place(roles: Roles, log: Log, used: list[str]) -> None:
    """Of a home and a shop, the shop is the one that varies more."""
    places = names.places(roles.inputs("number"))
    roles.place = max(places, key=lambda place: log.frame[place[0]].n_unique(), default=None)
    reason = "a coordinate: distances count, the place would be memorised"
    roles.left_out |= {name: reason for place in places for name in place if name not in used}


def _name_entities(roles: Roles, log: Log, given: list[Entity], used: list[str]) -> None:
    """The user's entities, then the columns that are named like one and whose values recur."""
    nouns = list(names.ENTITIES)
    ranks = {
        name: nouns.index(noun)
        for name, column in roles.columns.items()
        if (column.kind == "identifier" or name in used) and (noun := names.entity_noun(name))
    }
    named = sorted(ranks, key=ranks.__getitem__)
    recurring = [
        n for n in named if log.frame[n].drop_nulls().n_unique() < 0.99 * log.frame[n].count()
    ]
    roles.entities = list(dict.fromkeys([*given, *((name,) for name in recurring)]))
    holders = [(name,) for name in named if nouns[ranks[name]] in names.HOLDERS]
    unnamed = [entity for entity in given if len(entity) > 1 or entity[0] not in ranks]
    roles.holder = next(iter(holders + unnamed), None)


def _still_ignored(like: Roles, wishes: _Wishes, present: list[str]) -> list[str]:
    asked = {*wishes.used, *wishes.parts, *wishes.ignored}
    return [n for n in present if like.left_out.get(n) == IGNORED and n not in asked]


def _carry_entities(roles: Roles, like: Roles, wishes: _Wishes) -> None:
    kept = [entity for entity in like.entities if not set(entity) & set(wishes.ignored)]
    for name in {name for entity in kept for name in entity} - set(roles.columns):
        problem = roles.left_out.get(name, "not in this log")
        raise InputError(f"The model of --like has {name!r} in an entity, which is {problem}.")
    roles.entities = list(dict.fromkeys(kept + wishes.entities))
    roles.holder = like.holder if like.holder in kept else roles.holder
    unfed = [name for name in like.ids if name in roles.columns and name not in wishes.used]
    roles.left_out |= dict.fromkeys(unfed, IDENTIFIER)


def _changed_inputs(roles: Roles, like: Roles) -> list[str]:
    now, before = (set(own.inputs("number", "category", "date")) for own in (roles, like))
    changes = (("no longer", before - now), ("now also", now - before))
    return [
        f"Unlike in --like, the model {how} reads {', '.join(sorted(n))}."
        for how, n in changes
        if n
    ]
