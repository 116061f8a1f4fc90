"""From a request's objects to payments and labels, in the form in which they are stored."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fraudsieve.card_numbers import mask
from fraudsieve.errors import InputError
from fraudsieve.io.times import TimeColumn, label_known_at
from fraudsieve.payments.privacy import stored_payment_id
from fraudsieve.payments.tokens import Key
from fraudsieve.payments.typed_frame import MAX_AMOUNT
from fraudsieve.schema import values
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.roles import Column, Schema
from fraudsieve.schema.values import FieldError
from fraudsieve.serve.refusals import RequestError, in_field

LONG = 1e12
"""A number from here up could be a card's, so only the 32 bits that a model sees are stored."""


class StateSchema(msgspec.Struct, frozen=True):
    """What a state stores, and for which model it last did."""

    schema: Schema
    forms: dict[str, Column]
    """How each column is stored. That never changes, or an entity would fall in two."""
    look_back: int = 0
    uses_labels: bool = False
    """The most that a model has been found to have history for."""

    @classmethod
    def of(cls, schema: Schema, earlier: "StateSchema | None") -> "StateSchema":
        if schema.id is None and "id" in (*schema.columns, *schema.ids):
            raise InputError(
                "The log has no payment id, so requests would give one as 'id', but the model "
                "reads a column of that name. Rename it, or train with --id."
            )
        time = schema.time.columns if schema.time and len(schema.time.columns) > 1 else ()
        forms = {
            name: Column("text") if column.kind == "category" else column
            for name, column in schema.columns.items()
        }
        forms |= dict.fromkeys(schema.ids, Column("identifier")) | dict.fromkeys(
            time, Column("text")
        )
        if earlier is None:
            return cls(schema, forms)
        old = earlier.schema
        for role, now, before in (
            ("time", schema.time and schema.time.name, old.time and old.time.name),
            ("id", schema.id or "id", old.id or "id"),
        ):
            if now != before:
                raise InputError(f"The model's {role} is {now!r}, but the state's is {before!r}.")
        forms |= earlier.forms
        for name in (schema.amount, *(schema.place or ())):
            if name and forms[name].kind != "number":
                raise InputError(f"The state does not hold {name!r} as numbers.")
        # Clients go on writing times as the first log did, whatever the export looked like.
        schema = msgspec.structs.replace(schema, time=old.time)
        return cls(schema, forms, earlier.look_back, earlier.uses_labels)

    @property
    def id(self) -> str:
        return self.schema.id or "id"

    @property
    def stored(self) -> dict[str, Column]:
        """Columns that only an earlier model read are kept up, so that it can come back."""
        return {
            n: c for n, c in self.forms.items() if self.schema.left_out.get(n) != LeftOut.IGNORED
        }

    @property
    def required(self) -> list[str]:
        time = self.schema.time.columns if self.schema.time else ()
        return list(dict.fromkeys([self.id, *time, *self.schema.columns]))

    @property
    def has_label_times(self) -> bool:
        schema = self.schema
        return bool(
            schema.label_time or schema.dated_chargebacks or schema.delay_source == "estimated"
        )


class Payment(NamedTuple):
    id: str
    time: int | None
    stored: dict[str, Any]
    values: dict[str, Any]
    """As the model reads them."""


class Label(NamedTuple):
    id: str
    fraud: bool
    time: int | None


class Intake:
    def __init__(self, state_schema: StateSchema, key: Key) -> None:
        self.state_schema, self.key, self.required = (
            state_schema,
            key,
            frozenset(state_schema.required),
        )
        schema = state_schema.schema
        self.columns = []
        for name, form in state_schema.stored.items():
            column = schema.columns.get(name)
            is_fed = column is not None and schema.left_out.get(name) != LeftOut.IDENTIFIER
            is_same = column is None or not is_fed or column.kind == form.kind
            read = None if column is None or is_same else values.reader(column)
            self.columns.append((name, form.kind, values.reader(form), read))

    def payment(self, given: dict[str, Any]) -> Payment:
        if not self.required <= given.keys():
            given = _flattened(given, self.required)
        stored, inputs, schema = {}, {}, self.state_schema.schema
        name = ""
        try:
            for name, kind, read_stored, read_value in self.columns:
                if name not in given:
                    continue
                value = read_stored(given[name])
                inputs[name] = read_value(given[name]) if read_value else value
                if value is None:
                    pass
                elif kind == "identifier":
                    value = self._token(value)
                elif kind == "text":
                    value = mask(value)
                elif kind == "number" and LONG <= abs(value) < 1e38:
                    value = float(np.float32(value))
                stored[name] = value
            if name := schema.amount or "":
                if inputs[name] is None and given[name] not in (None, ""):
                    raise FieldError("is not a number. For a payment without one, send null.")
                if abs(inputs[name] or 0) > MAX_AMOUNT:
                    raise FieldError(f"is beyond the largest amount, {MAX_AMOUNT:,.0f}.")
            time = None
            if schema.time:
                name = schema.time.name
                time = _filled(values.moment(schema.time, [given[n] for n in schema.time.columns]))
        except FieldError as error:
            raise in_field(error, name) from None
        return Payment(
            self.id(given[self.state_schema.id], self.state_schema.id), time, stored, inputs
        )

    def label(self, given: dict[str, Any]) -> Label:
        if not isinstance(given.get("fraud"), bool | np.bool_):
            raise RequestError("The field 'fraud' must be true or false.")
        if unknown := given.keys() - {"id", "fraud", "time"}:
            raise RequestError(f"A label has only id, fraud and time, not {min(unknown)[:60]!r}.")
        time, schema = None, self.state_schema.schema
        if given.get("time") is not None and (like := schema.label_time or schema.time):
            clock = like if len(like.columns) == 1 else TimeColumn(("time",))
            try:
                time = _filled(values.moment(clock, [given["time"]]))
            except FieldError as error:
                raise in_field(error, "time") from None
            if self.state_schema.has_label_times:
                time = label_known_at(time, clock)
        return Label(self.id(given.get("id"), "id"), bool(given["fraud"]), time)

    def id(self, given: Any, name: str) -> str:
        try:
            text = _filled(values.identifier(given))
            if not text.isprintable():
                raise FieldError("holds a control character.")
            return stored_payment_id(text, self.key)
        except FieldError as error:
            raise in_field(error, name) from None

    def names(self, name: str, stored: Sequence[Any]) -> Sequence[Any]:
        """Stored values, as they tell entities apart."""
        kinds = self.state_schema.schema.columns[name].kind, self.state_schema.forms[name].kind
        return list(map(values.category, stored)) if kinds == ("category", "text") else stored

    def _token(self, text: str) -> str:
        try:
            return self.key.token(text)
        except InputError:
            raise FieldError("is a token from a service with another key.") from None


def _filled(value: Any) -> Any:
    if value is None:
        raise FieldError("is missing or blank.")
    return value


def _flattened(given: dict[str, Any], required: frozenset[str]) -> dict[str, Any]:
    """With nested objects as `parent.child`, as in JSON Lines files."""
    flat, waiting = {}, list(given.items())
    for name, value in waiting:
        if isinstance(value, dict) and any(wanted.startswith(f"{name}.") for wanted in required):
            waiting += [(f"{name}.{child}", cell) for child, cell in value.items()]
        flat[name] = value
    if missing := sorted(required - flat.keys()):
        raise RequestError(f"The field {missing[0]!r} is missing. For a blank, send null.")
    return flat
