"""From a request's objects to payments and labels, in the form in which they are stored."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from fraudsieve.card_numbers import mask
from fraudsieve.durations import DAY
from fraudsieve.errors import InputError
from fraudsieve.io.times import Clock
from fraudsieve.payments.log import MAX_AMOUNT
from fraudsieve.payments.tokens import Key
from fraudsieve.schema import values
from fraudsieve.schema.roles import IDENTIFIER, IGNORED, Column, Roles
from fraudsieve.schema.values import FieldError
from fraudsieve.serve.refusals import RequestError

LONG = 1e12
"""A number from here up could be a card's, so only the 32 bits that a model sees are stored."""


class Schema(msgspec.Struct, frozen=True):
    """What a state stores, and for which model it last did."""

    roles: Roles
    forms: dict[str, Column]
    """How each column is stored. That never changes, or an entity would fall in two."""
    look_back: int = 0
    uses_labels: bool = False
    """The most that a model has been found to have history for."""

    @classmethod
    def of(cls, roles: Roles, earlier: "Schema | None") -> "Schema":
        if roles.id is None and "id" in (*roles.columns, *roles.ids):
            raise InputError(
                "The log has no payment id, so requests would give one as 'id', but the model "
                "reads a column of that name. Rename it, or train with --id."
            )
        time = roles.time.columns if roles.time and len(roles.time.columns) > 1 else ()
        forms = {
            name: Column("text") if column.kind == "category" else column
            for name, column in roles.columns.items()
        }
        forms |= dict.fromkeys(roles.ids, Column("identifier")) | dict.fromkeys(
            time, Column("text")
        )
        if earlier is None:
            return cls(roles, forms)
        old = earlier.roles
        for role, now, before in (
            ("time", roles.time and roles.time.name, old.time and old.time.name),
            ("id", roles.id or "id", old.id or "id"),
        ):
            if now != before:
                raise InputError(f"The model's {role} is {now!r}, but the state's is {before!r}.")
        forms |= earlier.forms
        for name in (roles.amount, *(roles.place or ())):
            if name and forms[name].kind != "number":
                raise InputError(f"The state does not hold {name!r} as numbers.")
        # Clients go on writing times as the first log did, whatever the export looked like.
        roles = msgspec.structs.replace(roles, time=old.time)
        return cls(roles, forms, earlier.look_back, earlier.uses_labels)

    @property
    def id(self) -> str:
        return self.roles.id or "id"

    @property
    def stored(self) -> dict[str, Column]:
        """Columns that only an earlier model read are kept up, so that it can come back."""
        return {n: c for n, c in self.forms.items() if self.roles.left_out.get(n) != IGNORED}

    @property
    def required(self) -> list[str]:
        time = self.roles.time.columns if self.roles.time else ()
        return list(dict.fromkeys([self.id, *time, *self.roles.columns]))

    @property
    def has_label_times(self) -> bool:
        roles = self.roles
        return bool(
            roles.label_time or roles.dated_chargebacks or roles.delay_source == "estimated"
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
    def __init__(self, schema: Schema, key: Key) -> None:
        self.schema, self.key, self.required = schema, key, frozenset(schema.required)
        roles = schema.roles
        self.columns = []
        for name, form in schema.stored.items():
            column = roles.columns.get(name)
            is_fed = column is not None and roles.left_out.get(name) != IDENTIFIER
            is_same = column is None or not is_fed or column.kind == form.kind
            read = None if column is None or is_same else values.reader(column)
            self.columns.append((name, form.kind, values.reader(form), read))

    def payment(self, given: dict[str, Any]) -> Payment:
        if not self.required <= given.keys():
            given = _flattened(given, self.required)
        stored, inputs, roles = {}, {}, self.schema.roles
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
            if name := roles.amount or "":
                if inputs[name] is None and given[name] not in (None, ""):
                    raise FieldError("is not a number. For a payment without one, send null.")
                if abs(inputs[name] or 0) > MAX_AMOUNT:
                    raise FieldError(f"is beyond the largest amount, {MAX_AMOUNT:,.0f}.")
            time = None
            if roles.time:
                name = roles.time.name
                time = _filled(values.moment(roles.time, [given[n] for n in roles.time.columns]))
        except FieldError as error:
            raise error.about(name) from None
        return Payment(self.id(given[self.schema.id], self.schema.id), time, stored, inputs)

    def label(self, given: dict[str, Any]) -> Label:
        if not isinstance(given.get("fraud"), bool | np.bool_):
            raise RequestError("The field 'fraud' must be true or false.")
        if unknown := given.keys() - {"id", "fraud", "time"}:
            raise RequestError(f"A label has only id, fraud and time, not {min(unknown)[:60]!r}.")
        time, roles = None, self.schema.roles
        if given.get("time") is not None and (like := roles.label_time or roles.time):
            clock = like if len(like.columns) == 1 else Clock(("time",))
            try:
                time = _filled(values.moment(clock, [given["time"]]))
            except FieldError as error:
                raise error.about("time") from None
            if self.schema.has_label_times and not clock.unit and time % DAY == 0:
                time += DAY - 1  # a bare date counts from its end, as in files
        return Label(self.id(given.get("id"), "id"), bool(given["fraud"]), time)

    def id(self, given: Any, name: str) -> str:
        try:
            text = _filled(values.identifier(given))
            if not text.isprintable():
                raise FieldError("holds a control character.")
            return self.key.payment_id(text)
        except FieldError as error:
            raise error.about(name) from None

    def names(self, name: str, stored: Sequence[Any]) -> Sequence[Any]:
        """Stored values, as they tell entities apart."""
        kinds = self.schema.roles.columns[name].kind, self.schema.forms[name].kind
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
