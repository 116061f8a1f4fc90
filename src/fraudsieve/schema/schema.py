"""The schema: all that it takes to read a log the same way again."""

from collections.abc import Collection
from typing import Literal

import msgspec

from fraudsieve.durations import DAY
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.meanings import Meaning

Entity = tuple[str, ...]
"""The columns whose values, taken together, name one card, merchant or other entity."""


class Derivation(msgspec.Struct, frozen=True):
    """How a column follows from others. `kind` is a key of `payments.derivations.DERIVATIONS`."""

    kind: str
    sources: dict[str, "Column"]
    """The columns that it follows from, and how each is read for that."""


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a column is read."""

    kind: Literal["number", "category", "identifier", "date", "text"]
    format: str | None = None
    """A number's decimal mark, a date's format, or the normal form of an identifier or category."""
    meaning: Meaning | None = None
    placeholders: tuple[str, ...] = ()
    """Values of an identifier that stand for nobody, such as a guest's 0."""
    not_blank: tuple[str, ...] = ()
    """Spellings of a blank that are values in this category, such as None beside real blanks."""
    derivation: Derivation | None = None


class Money(msgspec.Struct, frozen=True, kw_only=True):
    """How the amounts as written become one currency."""

    currency: str
    """The ISO code of the currency that every sum is in."""
    column: str | None = None
    """Each payment's currency. Without this column, and in a blank cell, it is `currency`."""
    factors: dict[str, float]
    """For each currency, as a category's value: what one written unit is worth in `currency`."""
    minor_units: bool = False

    @property
    def usual_factor(self) -> float:
        """The factor of a payment that names no currency."""
        return self.factors[self.currency.lower()]


class Join(msgspec.Struct, frozen=True):
    """A table whose columns the payments get, under the names `TABLE.COLUMN`."""

    table: str
    column: str
    """The payments' column that holds the key."""
    key: str
    """The table's."""
    valid_from: TimeColumn | None = None
    """For a table with dated versions, from when each row holds."""

    def gives(self, column: str) -> bool:
        """Tell whether a column of the payments comes from this table."""
        return column.startswith(f"{self.table}.")


class Schema(msgspec.Struct, kw_only=True):
    """Everything that is needed to read a log the same way again."""

    label: str | None = None
    time: TimeColumn | None = None
    amount: str | None = None
    id: str | None = None
    label_time: TimeColumn | None = None
    status: str | None = None
    """The column that says whether a payment went through. It may also be the label."""
    fraud_values: tuple[str, ...] = ()
    """What the label, or a dispute's reason, calls a fraud besides the usual words."""
    failed_values: tuple[str, ...] = ()
    """What the status calls a payment that did not go through, besides the usual words."""
    failed_are_labelled: bool = False
    """Whether labels judge failed payments too, so that those can be learnt from."""
    labelled_entity: str | None = None
    """Where labels belong to customers or cards and not to payments, the column of their ids."""
    labels_follow_payer: bool = False
    """Whether a payer's payments are all labelled fraud after its first, and most frauds are so."""
    order_column: str | None = None
    """Where the log has a row for each line item, the id that an order's rows share."""
    money: Money | None = None
    joins: list[Join] = []
    delay: int = 30 * DAY
    delay_source: Literal["given", "estimated", "assumed"] = "assumed"
    dated_chargebacks: bool = False
    """Whether labels came in a file of their own that said when."""
    entities: list[Entity] = []
    payer: Entity | None = None
    """The entity that pays: the card, else the customer or account."""
    customer: str | None = None
    """The customer's id, where the payer is a card."""
    place: tuple[str, str] | None = None
    """The latitude and longitude at which the payment was made."""
    columns: dict[str, Column] = {}
    """The columns that are read, besides the label, the times and the id."""
    unread_ids: dict[str, Column] = {}
    """Identifiers that no feature reads. A service stores them in these forms for later models."""
    left_out: dict[str, LeftOut] = {}
    """Why a column is not fed to the model as it stands. Entities may still use it."""

    @property
    def time_columns(self) -> tuple[str, ...]:
        return self.time.columns if self.time else ()

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The label and its time, as far as the log has them."""
        label = (self.label,) if self.label else ()
        return label + (self.label_time.columns if self.label_time else ())

    @property
    def has_label_times(self) -> bool:
        """Whether the training log said when its labels came."""
        return bool(self.label_time) or self.dated_chargebacks or self.delay_source == "estimated"

    @property
    def ids(self) -> list[str]:
        """The columns that name cards, merchants and the like, whether or not they are read."""
        unfed = {name for name, reason in self.left_out.items() if reason is LeftOut.IDENTIFIER}
        read = {name for name, column in self.columns.items() if column.kind == "identifier"}
        return sorted(unfed | read)

    @property
    def names(self) -> list[str]:
        """The names of all columns that the training log had."""
        payment_id = [self.id] if self.id else []
        status = [self.status] if self.status else []
        roles = [*payment_id, *self.time_columns, *self.label_columns, *status]
        return [*roles, *self.source_columns, *self.left_out]

    @property
    def source_columns(self) -> list[str]:
        """The columns that are read, with those that the derived ones follow from."""
        return list(dict.fromkeys([*self.columns, *self.required_in(())]))

    @property
    def history_columns(self) -> list[str]:
        """The columns of earlier payments that features read, besides those of entities."""
        currency = self.money.column if self.money else None
        names = (self.amount, currency, self.customer, *(self.place or ()))
        return [name for name in names if name in self.columns]

    def required_in(self, present: Collection[str]) -> list[str]:
        """List the columns that a table or a request needs, given those that it has."""
        required: list[str] = []
        for name, column in self.columns.items():
            if column.derivation and name not in present:
                required += column.derivation.sources
            else:
                required.append(name)
        return list(dict.fromkeys(required))

    def as_hints(self) -> dict[str, str | None]:
        """Write the settings that give another log the same roles."""
        time = self.time
        return {
            "label": self.label,
            "time": time.name if time else None,
            "time_unit": time.unit if time else None,
            "time_format": time.format if time else None,
            "amount": self.amount,
            "id": self.id,
            "status": self.status,
            "label_time": self.label_time.name if self.label_time else None,
        }

    def inputs(self, *kinds: str) -> list[str]:
        """List the columns of these kinds that the model is fed."""
        return [
            name
            for name, column in self.columns.items()
            if column.kind in kinds and name not in self.left_out
        ]
