"""Reading the objects of a request as payments and labels."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fraudsieve.decisions.rules.rule_set import RuleSet
from fraudsieve.errors import InputError
from fraudsieve.io.times import TimeColumn, label_known_at
from fraudsieve.payments import privacy
from fraudsieve.payments.joins import Lookup
from fraudsieve.payments.label_sources import POSTED_SOURCES
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.tokens import Key
from fraudsieve.payments.typed_frame import MAX_AMOUNT
from fraudsieve.schema import values
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Money
from fraudsieve.schema.values import FieldError
from fraudsieve.serve.fields import (
    BLANK,
    FieldCompleter,
    Fields,
    parsed_fields,
    parsed_time,
    parsers_for,
)
from fraudsieve.serve.refusals import RequestError, as_items, in_field, in_item
from fraudsieve.serve.rule_fields import RuleFieldReader
from fraudsieve.store.events import Cells
from fraudsieve.store.state_schema import StateSchema

T = TypeVar("T")

logger = logging.getLogger(__name__)

_FOREIGN_TOKEN = "is a token from a service with another key."


class PostedPayment(NamedTuple):
    """A payment that has been read."""

    id: str
    """In its stored form."""
    time: int | None
    """None for a model without a time."""
    cells: Cells
    values: dict[str, Any]
    """The columns as the model and the rules read them."""
    worked_out: set[str]
    """The columns that were not sent, but looked up or derived."""


class PostedLabel(NamedTuple):
    """A label that has been read. It holds a verdict, an outcome, or both."""

    id: str
    fraud: bool | None
    failed: bool | None
    time: int | None
    source: LabelSource


class RequestReader:
    """Reads requests for one model on one state. It raises `RequestError`."""

    def __init__(
        self,
        state_schema: StateSchema,
        key: Key,
        lookups: Sequence[Lookup],
        rules: RuleSet | None = None,
    ) -> None:
        schema = state_schema.schema
        forms = state_schema.stored
        self.lookups = lookups
        self._schema = schema
        self._key = key
        self._id_field = state_schema.id
        self._has_warned_of_currency = False
        optional = [*rules.sources, *state_schema.for_rules] if rules else []
        self._completer = FieldCompleter(state_schema, lookups, optional)
        self._rule_fields = RuleFieldReader(rules, state_schema) if rules else None
        self._parsers = parsers_for(forms)
        self._stored_forms = {
            name: privacy.stored_form(form.kind, key) for name, form in forms.items()
        }
        # A model may read a column in another way than the state stores it.
        self._model_parsers = {
            name: values.reader(column)
            for name, column in schema.columns.items()
            if column != forms[name] and schema.left_out.get(name) != LeftOut.IDENTIFIER
        }

    def payments(self, body: object) -> list[PostedPayment]:
        """Read one payment, or an array of them."""
        return _read_each(body, "payment", self._payment)

    def labels(self, body: object) -> list[PostedLabel]:
        """Read one label, or an array of them."""
        return _read_each(body, "label", self._label)

    def payment_id(self, value: object, field: str = "id") -> str:
        """Read a payment's id, and give its stored form."""
        try:
            text = values.identifier(value)
        except FieldError as error:
            raise in_field(field, error.problem) from None
        if text is None:
            raise in_field(field, BLANK)
        if not text.isprintable():
            raise in_field(field, "holds a control character.")
        try:
            return privacy.stored_payment_id(text, self._key)
        except InputError:
            raise in_field(field, _FOREIGN_TOKEN) from None

    def _payment(self, sent: Fields) -> PostedPayment:
        fields, worked_out = self._completer.complete(sent)
        parsed = parsed_fields(fields, self._parsers)
        self._check_amount(fields, parsed)
        time = parsed_time(fields, self._schema.time) if self._schema.time else None
        payment_id = self.payment_id(fields[self._id_field], self._id_field)

        cells = self._in_stored_form(parsed)
        model_values = parsed | parsed_fields(fields, self._model_parsers)
        if self._rule_fields:
            model_values |= self._rule_fields.read(fields, parsed)
        if self._schema.money:
            self._warn_of_currency(self._schema.money, model_values)
        return PostedPayment(payment_id, time, cells, model_values, worked_out)

    def _in_stored_form(self, parsed: dict[str, Any]) -> Cells:
        cells = {}
        for name, value in parsed.items():
            try:
                cells[name] = None if value is None else self._stored_forms[name](value)
            except InputError:
                raise in_field(name, _FOREIGN_TOKEN) from None
        return cells

    def _check_amount(self, fields: Fields, parsed: dict[str, Any]) -> None:
        name = self._schema.amount
        if name is None:
            return
        if parsed[name] is None:
            if fields[name] not in (None, ""):
                raise in_field(name, "is not a number. For a payment without one, send null.")
        elif abs(parsed[name]) > MAX_AMOUNT:
            raise in_field(name, f"is beyond the largest amount, {MAX_AMOUNT:,.0f}.")

    def _warn_of_currency(self, money: Money, model_values: dict[str, Any]) -> None:
        currency = model_values[money.column] if money.column else None
        if currency is None or currency in money.factors or self._has_warned_of_currency:
            return
        self._has_warned_of_currency = True
        logger.warning(
            "A payment is in a currency for which the model has no rate. Such amounts count as "
            "blank until it is trained again. This is logged only once."
        )

    def _label(self, fields: Fields) -> PostedLabel:
        failed = _flag(fields, "failed") if "failed" in fields else None
        fraud = _flag(fields, "fraud") if "fraud" in fields or failed is None else None
        unknown = fields.keys() - {"id", "fraud", "failed", "time", "source"}
        if unknown:
            known = "id, fraud, failed, time and source"
            raise RequestError(f"A label has only {known}, not {min(unknown)[:60]!r}.")
        time = self._label_time(fields)
        return PostedLabel(self.payment_id(fields.get("id")), fraud, failed, time, _source(fields))

    def _label_time(self, fields: Fields) -> int | None:
        """Read a label's time, which is written like the log's label times or else its times."""
        like = self._schema.label_time or self._schema.time
        if like is None or fields.get("time") is None:
            return None
        column = TimeColumn(("time",))
        if len(like.columns) == 1:
            column = TimeColumn(("time",), like.unit, like.format)
        return label_known_at(parsed_time(fields, column), column)


def _read_each(body: object, noun: str, read: Callable[[Fields], T]) -> list[T]:
    items: list[T] = []
    for fields in as_items(body, noun):
        try:
            items.append(read(fields))
        except RequestError as error:
            raise in_item(error, body, len(items)) from None
    return items


def _source(fields: Fields) -> LabelSource:
    name = fields.get("source")
    if name is None:
        return LabelSource.DISPUTE
    if not isinstance(name, str) or name not in POSTED_SOURCES:
        raise in_field("source", f"must be {' or '.join(POSTED_SOURCES)}.")
    return POSTED_SOURCES[name]


def _flag(fields: Fields, name: str) -> bool:
    if not isinstance(fields.get(name), bool | np.bool_):
        raise in_field(name, "must be true or false.")
    return bool(fields[name])
