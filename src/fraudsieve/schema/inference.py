"""Working out a schema from a log's raw cells: the roles, the kinds, and what to leave out."""

from collections.abc import Sequence

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.read import stack
from fraudsieve.io.tables import Table, located
from fraudsieve.messages import Option
from fraudsieve.schema import columns, exports
from fraudsieve.schema.choices import Choices
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.roles import find_amount, find_id, find_label, repeats_payment_time
from fraudsieve.schema.schema import Column, Schema
from fraudsieve.schema.time_columns import find_label_time, find_time
from fraudsieve.settings import Hints


def infer_schema(
    tables: Sequence[Table], hints: Hints, earlier: Schema | None
) -> tuple[Schema, Choices]:
    """Give each column a role, a kind or a reason to leave it out.

    Leaks and entities take typed payments to find, and are left to `payments.refinement`.
    """
    frame = stack([table.frame for table in tables]) if tables else pl.DataFrame()
    if frame.is_empty():
        subject = " and ".join(table.name for table in tables) or "The input"
        raise InputError(f"{subject} holds no payments.")
    choices = Choices.of(hints, frame.columns, earlier)
    unfit = _unfit_beside_export(tables, frame.columns, choices)
    frame = frame.drop(name for name in unfit if name.startswith(exports.OWN_PREFIX))
    largest_file = max((table.frame for table in tables), key=len)
    with located(*tables):
        schema = _find_roles(frame, largest_file, hints, choices.ignored)
        for name, reason in unfit.items():
            if name != schema.id and name not in schema.label_columns:
                schema.left_out.setdefault(name, reason)
        _classify_other_columns(schema, frame, largest_file, choices)
    return schema, choices


def _unfit_beside_export(
    tables: Sequence[Table], present: list[str], choices: Choices
) -> dict[str, LeftOut]:
    """Find the service's own columns, and those that stand in only some files beside an export."""
    if not any(name.startswith(exports.OWN_PREFIX) for name in present):
        return {}
    unfit = {}
    for name in present:
        if name.startswith(exports.OWN_PREFIX):
            unfit[name] = LeftOut.SERVICE_OUTPUT
        elif not all(name in table.frame for table in tables):
            unfit[name] = LeftOut.NOT_IN_EXPORT
    for name in (*choices.used, *choices.entity_columns):
        if name in unfit:
            raise InputError(
                f"The column {name!r} cannot be used: it is {unfit[name].description}."
            )
    return unfit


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
        label_times = times.read_label_times(frame, schema.label_time)
        if repeats_payment_time(times.read_times(frame, time), label_times):
            schema.left_out[schema.label_time.name] = LeftOut.PAYMENT_TIME
            schema.label_time = None
    return schema


def _classify_other_columns(
    schema: Schema, frame: pl.DataFrame, one_file: pl.DataFrame, choices: Choices
) -> None:
    """Give each column that has no role a kind, a reason to leave it out, or both."""
    insisted = choices.insisted | {schema.amount}
    for name in schema.label_columns:
        if name in insisted:
            raise InputError(f"{name!r} holds the labels, so it cannot also feed the model.")
    with_role = {*schema.label_columns, schema.id, *schema.time_columns} - insisted
    for name in sorted(set(frame.columns) - set(schema.left_out) - with_role):
        reason = None if name in insisted else _reason_to_leave_out(name, frame, one_file)
        if reason:
            schema.left_out[name] = reason
            continue
        column = _how_to_read(frame[name], schema, choices)
        if column.kind == "date" and schema.time is None:
            schema.left_out[name] = LeftOut.DATE_WITHOUT_TIME
            continue
        schema.columns[name] = column
        if column.kind == "identifier":
            schema.left_out[name] = LeftOut.IDENTIFIER


def _reason_to_leave_out(name: str, frame: pl.DataFrame, one_file: pl.DataFrame) -> LeftOut | None:
    reason = columns.reason_to_drop(frame[name])
    if reason is None and name in one_file:
        return columns.reason_it_is_an_id(one_file[name])
    return reason


def _how_to_read(values: pl.Series, schema: Schema, choices: Choices) -> Column:
    name = values.name
    if name == schema.amount:
        return Column("number", cells.decimal_mark(values))
    column = columns.classify(values, schema.time.format if schema.time else None)
    if name not in choices.used:
        is_id = choices.names_an_entity(name) and columns.could_name_entities(values)
        return Column("identifier") if is_id else column
    if column.kind != "identifier":
        return column
    if columns.holds_long_numbers(values):
        cause = f" names {name!r}, which may hold card numbers. Use "
        raise InputError(Option("use"), cause, Option("entity"), ".")
    column = columns.as_value(values)
    return column if column.kind == "number" else Column("category")
