"""Working out a schema from a log's raw cells: the roles, the kinds, and what to leave out."""

from collections.abc import Collection, Sequence

import polars as pl
from msgspec.structs import replace

from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.read import stack
from fraudsieve.io.tables import Table, located
from fraudsieve.messages import Option
from fraudsieve.schema import columns, exports, names, payers, vocabulary
from fraudsieve.schema.choices import Choices
from fraudsieve.schema.columns import RawColumn
from fraudsieve.schema.free_text import may_be_personal
from fraudsieve.schema.label_columns import find_booking_time, find_label, find_status
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.normal_forms import DIGEST
from fraudsieve.schema.placeholders import find_not_blank, find_placeholders
from fraudsieve.schema.roles import find_amount, find_id, repeats_payment_time
from fraudsieve.schema.schema import Column, Schema
from fraudsieve.schema.time_columns import find_label_time, find_time
from fraudsieve.schema.values import read_column
from fraudsieve.settings import Hints, as_list

_ROWS_FOR_PLACEHOLDERS = 20_000
_WITHOUT_ROLE = (LeftOut.SERVICE_OUTPUT, LeftOut.LABEL_SOURCE)  # their names may suggest one


def infer_schema(
    tables: Sequence[Table], hints: Hints, earlier: Schema | None, joined: Collection[str] = ()
) -> tuple[Schema, Choices]:
    """Give each column a role, a kind or a reason to leave it out.

    `joined` names the columns that other tables gave. Leaks and entities take typed payments
    to find, and are left to `payments.refinement`.
    """
    frame = stack([table.frame for table in tables]) if tables else pl.DataFrame()
    if frame.is_empty():
        subject = " and ".join(table.name for table in tables) or "The input"
        raise InputError(f"{subject} holds no payments.")
    choices = Choices.of(hints, frame.columns, earlier)
    unfit = _unfit_beside_export(tables, frame.columns)
    unfit |= _label_sources(frame.columns, hints)
    frame = frame.drop(name for name, reason in unfit.items() if reason in _WITHOUT_ROLE)
    _refuse_if_chosen(unfit, choices)
    unfit |= {name: LeftOut.LISTS for table in tables for name in table.unreadable}
    largest_file = max((table.frame for table in tables), key=len)
    with located(*tables):
        schema = _find_roles(frame, largest_file, hints, choices.ignored, joined)
        for name, reason in unfit.items():
            if name not in (schema.id, schema.status, *schema.label_columns):
                schema.left_out.setdefault(name, reason)
        raw_columns = {column.name: RawColumn(column) for column in frame}
        own_columns = {
            n: raw for n, raw in raw_columns.items() if hints.currency or n not in joined
        }
        currency = _find_currency(own_columns, hints.currency, schema)
        _classify_other_columns(schema, raw_columns, largest_file, choices, currency)
        _hide_personal_text(schema, frame, earlier)
    return schema, choices


def _unfit_beside_export(tables: Sequence[Table], present: list[str]) -> dict[str, LeftOut]:
    """Find a detector's own columns, and those that stand in only some files beside an export."""
    outputs = {name for name in present if name.startswith(exports.OWN_PREFIX)}
    for table in tables:
        outputs.update(exports.decision_columns(table.frame) or ())
        if all(name in table.frame for name in exports.RULE_COLUMNS):
            outputs.update(exports.RULE_COLUMNS)
    if not outputs:
        return {}
    unfit = {}
    for name in present:
        if name in outputs:
            unfit[name] = LeftOut.SERVICE_OUTPUT
        elif not all(name in table.frame for table in tables):
            unfit[name] = LeftOut.NOT_IN_EXPORT
    return unfit


def _label_sources(present: list[str], hints: Hints) -> dict[str, LeftOut]:
    sources = names.matching(present, "label_source")
    return {name: LeftOut.LABEL_SOURCE for name in sources if name != hints.label}


def _refuse_if_chosen(unfit: dict[str, LeftOut], choices: Choices) -> None:
    for name in (*choices.used, *choices.entity_columns):
        if name in unfit:
            raise InputError(
                f"The column {name!r} cannot be used: it is {unfit[name].description}."
            )


def _find_roles(
    frame: pl.DataFrame,
    one_file: pl.DataFrame,
    hints: Hints,
    ignored: list[str],
    joined: Collection[str],
) -> Schema:
    frame = frame.drop(ignored, strict=False)

    def own_unless_named(table: pl.DataFrame, hint: str | None) -> pl.DataFrame:
        """Keep a joined table's time, id, amount or status from being taken for the payment's."""
        return table if hint else table.drop(joined, strict=False)

    time = find_time(
        own_unless_named(frame, hints.time).drop(hints.label_time or [], strict=False), hints
    )
    schema = Schema(
        time=time,
        amount=find_amount(own_unless_named(frame, hints.amount), hints.amount),
        id=find_id(own_unless_named(one_file.drop(ignored, strict=False), hints.id), hints.id),
        fraud_values=tuple(map(str, as_list(hints.fraud_value))),
        failed_values=tuple(map(str, as_list(hints.failed_value))),
        left_out=dict.fromkeys(ignored, LeftOut.IGNORED),
    )
    schema.label = find_label(frame, hints.label, schema, joined)
    schema.status = find_status(own_unless_named(frame, hints.status), hints.status, schema)
    beside_label = frame if schema.label in joined else own_unless_named(frame, hints.label_time)
    schema.label_time = find_label_time(beside_label, hints.label_time, time)
    if time and schema.label_time and not hints.label_time:
        label_times = times.read_label_times(frame, schema.label_time)
        if repeats_payment_time(times.read_times(frame, time), label_times):
            schema.left_out[schema.label_time.name] = LeftOut.PAYMENT_TIME
            schema.label_time = None
    schema.label_time = schema.label_time or find_booking_time(beside_label, schema)
    return schema


def _classify_other_columns(
    schema: Schema,
    raw_columns: dict[str, RawColumn],
    one_file: pl.DataFrame,
    choices: Choices,
    currency: str | None,
) -> None:
    """Give each column that has no role a kind, a reason to leave it out, or both."""
    insisted = choices.insisted | {schema.amount, currency}
    for name in schema.label_columns:
        if name in insisted:
            raise InputError(f"{name!r} holds the labels, so it cannot also feed the model.")
    with_role = {*schema.label_columns, schema.id, schema.status, *schema.time_columns} - insisted
    for name in sorted(set(raw_columns) - set(schema.left_out) - with_role):
        raw = raw_columns[name]
        if columns.is_secret(raw):
            _refuse_if_asked_for(name, choices)
            schema.left_out[name] = LeftOut.SECRET
            continue
        reason = None if name in insisted else _reason_to_leave_out(raw, one_file)
        if reason:
            schema.left_out[name] = reason
            continue
        column = _how_to_read(raw, schema, choices, currency)
        if column.kind == "date" and schema.time is None:
            schema.left_out[name] = LeftOut.DATE_WITHOUT_TIME
            continue
        schema.columns[name] = _with_blanks(
            _like_earlier(name, column, choices.earlier), raw.values
        )
        if column.kind == "identifier":
            schema.left_out[name] = LeftOut.IDENTIFIER
        elif name == currency and columns.is_constant(raw.values):
            schema.left_out[name] = LeftOut.CONSTANT


def _refuse_if_asked_for(secret: str, choices: Choices) -> None:
    for option, chosen in (("use", choices.used), ("entity", choices.entity_columns)):
        if secret in chosen:
            cause = (
                f" names {secret!r}, which holds security codes or passwords. They are never read."
            )
            raise InputError(Option(option), cause)


def _find_currency(
    raw_columns: dict[str, RawColumn], hint: str | None, schema: Schema
) -> str | None:
    """Find the column of the amount's currency. Of several, its name is nearest to the amount's."""
    if hint is not None:
        named = (name for name in raw_columns if name.casefold() == hint.casefold())
        return next(named, None)
    candidates = [
        name
        for name, raw in sorted(raw_columns.items())
        if name not in schema.left_out and name not in schema.label_columns
        if raw.meaning is Meaning.CURRENCY and 2 * raw.values.count() > len(raw.values)
    ]
    amount_words = set(vocabulary.words(schema.amount or ""))

    def distance(name: str) -> tuple[int, bool, int]:
        words = set(vocabulary.words(name))
        return -len(words & amount_words), not names.matches(name, "plain_currency"), len(words)

    return min(candidates, key=distance, default=None)


def _reason_to_leave_out(raw: RawColumn, one_file: pl.DataFrame) -> LeftOut | None:
    reason = columns.reason_to_drop(raw)
    # An email that never recurs still has a domain, and an address may still differ from another.
    if reason is None and raw.meaning is None and raw.name in one_file:
        return columns.reason_it_is_an_id(one_file[raw.name])
    return reason


def _how_to_read(raw: RawColumn, schema: Schema, choices: Choices, currency: str | None) -> Column:
    name = raw.name
    if name == schema.amount:
        return Column("number", cells.decimal_mark(raw.values))
    if name == currency:
        return Column("category", meaning=Meaning.CURRENCY)
    column = columns.classify(raw, schema.time.format if schema.time else None)
    if column.meaning is Meaning.CURRENCY:  # some other amount's
        return Column("category")
    if name in choices.used:
        return _as_input(raw, column)
    if (
        column.kind != "identifier"
        and choices.names_an_entity(name)
        and columns.could_name_entities(raw.values)
    ):
        return Column("identifier", meaning=names.entity_meaning(name))
    return column


def _as_input(raw: RawColumn, column: Column) -> Column:
    """Read a column that the user wants fed to the model, although it may be an identifier."""
    if column.kind != "identifier":
        return column
    if columns.holds_long_numbers(raw):
        cause = f" names {raw.name!r}, which may hold card numbers. Use "
        raise InputError(Option("use"), cause, Option("entity"), ".")
    as_value = columns.as_value(raw)
    if as_value.kind == "number":
        return replace(as_value, meaning=column.meaning)
    return Column("category", meaning=column.meaning)


def _like_earlier(name: str, column: Column, earlier: Schema | None) -> Column:
    """Keep an id's earlier normal form, which a service's stored tokens were made from."""
    before = earlier.columns.get(name) if earlier else None
    if before is None or before.kind != column.kind or column.kind == "number":
        return column
    if column.kind == "identifier":
        return replace(before, meaning=before.meaning or column.meaning, derivation=None)
    return replace(column, not_blank=before.not_blank)


def _with_blanks(column: Column, values: pl.Series) -> Column:
    """Add the ids that stand for nobody, or the spellings of a blank that are values."""
    if column.kind == "category":
        return replace(column, not_blank=column.not_blank or find_not_blank(values, column.meaning))
    if column.kind == "identifier" and not column.placeholders:
        step = len(values) // _ROWS_FOR_PLACEHOLDERS + 1
        sample = values if step == 1 else values.sort().gather_every(step)
        ids = read_column(cells.text(sample).to_frame(), values.name, column)
        return replace(column, placeholders=find_placeholders(ids))
    return column


def _hide_personal_text(schema: Schema, frame: pl.DataFrame, earlier: Schema | None) -> None:
    """Have the categories that may be personal read as digests."""
    entities = payers.entity_columns(schema)
    payer_columns = payers.payer_columns(entities) + payers.contact_columns(entities)
    payer = frame[payer_columns[0]] if payer_columns else None
    for name, column in schema.columns.items():
        if column.kind != "category" or column.meaning in (
            Meaning.COUNTRY,
            Meaning.CURRENCY,
            Meaning.BIN,
        ):
            continue
        was_digest = earlier and name in earlier.columns and earlier.columns[name].format == DIGEST
        if was_digest or may_be_personal(frame[name], payer):
            schema.columns[name] = replace(column, format=DIGEST)
