"""The roles of a log's columns, and finding the label, the amount and the id."""

import difflib
from collections.abc import Sequence
from typing import Literal

import msgspec
import polars as pl

from fraudsieve.card_numbers import is_card_number
from fraudsieve.durations import DAY
from fraudsieve.errors import InputError
from fraudsieve.io import cells
from fraudsieve.io.times import TimeColumn
from fraudsieve.messages import Option
from fraudsieve.schema import names
from fraudsieve.schema.left_out import LeftOut

Entity = tuple[str, ...]
"""The columns whose values, taken together, name one card, merchant or other entity."""


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """How a column is read. `format` is a number's decimal mark, or a date's format."""

    kind: Literal["number", "category", "identifier", "date", "text"]
    format: str | None = None


class Schema(msgspec.Struct, kw_only=True):
    """Everything that is needed to read a log the same way again."""

    label: str | None = None
    time: TimeColumn | None = None
    amount: str | None = None
    id: str | None = None
    label_time: TimeColumn | None = None
    delay: int = 7 * DAY
    delay_source: Literal["given", "estimated", "assumed"] = "assumed"
    dated_chargebacks: bool = False
    """Whether labels came in a file of their own that said when."""
    entities: list[Entity] = []
    payer: Entity | None = None
    """The entity that pays: the card, else the customer or account."""
    place: tuple[str, str] | None = None
    """The latitude and longitude at which the payment was made."""
    columns: dict[str, Column] = {}
    """The columns that are read, besides the label, the times and the id."""
    left_out: dict[str, LeftOut] = {}
    """Why a column is not fed to the model as it stands. Entities may still use it."""

    @property
    def ids(self) -> list[str]:
        """The columns that name cards, merchants and the like, whether or not they are read."""
        unfed = [name for name, reason in self.left_out.items() if reason == LeftOut.IDENTIFIER]
        return sorted({*unfed, *(n for n, c in self.columns.items() if c.kind == "identifier")})

    @property
    def names(self) -> list[str]:
        """Of all columns that the training log had."""
        clocks = [name for clock in (self.time, self.label_time) if clock for name in clock.columns]
        return [*filter(None, [self.label, self.id]), *clocks, *self.columns, *self.left_out]

    def as_hints(self) -> dict[str, str | None]:
        """The settings that give another log the same roles."""
        time = self.time
        return {
            "label": self.label,
            "time": time.name if time else None,
            "time_unit": time.unit if time else None,
            "time_format": time.format if time else None,
            "amount": self.amount,
            "id": self.id,
            "label_time": self.label_time.name if self.label_time else None,
        }

    def inputs(self, *kinds: str) -> list[str]:
        """The columns of these kinds that the model is fed."""
        fed = (name for name in self.columns if name not in self.left_out)
        return [name for name in fed if self.columns[name].kind in kinds]


def resolve(
    given: str, columns: Sequence[str], option: str | Option, *, joins: bool = False
) -> Entity:
    """The column that an option names, or with `joins` the columns of `COL+COL`."""
    folded = {name.casefold(): name for name in columns}

    def find(part: str) -> str:
        if part in columns or list(map(str.casefold, columns)).count(part.casefold()) == 1:
            return part if part in columns else folded[part.casefold()]
        close = difflib.get_close_matches(part.casefold(), folded, n=1)
        hint = f"Did you mean {folded[close[0]]!r}?" if close else _listing(columns)
        raise InputError(option, f" names the column {part!r}, which is not there. {hint}")

    is_whole = not joins or given.casefold() in folded
    return tuple(map(find, [given] if is_whole else given.split("+")))


def find_label(frame: pl.DataFrame, given: str | None) -> str | None:
    if given is not None:
        return resolve(given, frame.columns, "--label")[0]
    named = names.matching(frame.columns, names.LABEL, unless=names.NOT_LABEL)
    named = named or [name for name in frame.columns if _says_fraud(frame[name])]
    read = {name: cells.try_labels(frame[name]) for name in sorted(named, key=_label_rank)}
    filled = {name: cells.text(frame[name]).count() for name in read}
    clean = [name for name in read if read[name].count() == filled[name] > 0]
    if not clean:  # reading the likeliest column will name its strange value
        return next((name for name in read if 2 * read[name].count() >= filled[name]), None)
    rivals = [name for name in clean[1:] if (read[name] != read[clean[0]]).any()]
    if rivals:
        options = " or ".join(repr(name) for name in [clean[0], *rivals])
        raise InputError(f"The label could be {options}. Choose one with --label.")
    return clean[0]


def no_label(columns: Sequence[str]) -> InputError:
    remedy = "Name it with --label, or give the chargebacks with --labels FILE."
    return InputError(
        f"Found no column that says which payments were fraud. {remedy} {_listing(columns)}"
    )


def find_amount(frame: pl.DataFrame, given: str | None) -> str | None:
    if given is not None:
        return resolve(given, frame.columns, "--amount")[0]
    found = names.matching(frame.columns, names.AMOUNT)
    found = names.matching(found, "amount") or found
    if not found:
        loose = names.matching(frame.columns, names.LOOSE_AMOUNT, unless=names.NOT_AMOUNT)
        found = [name for name in loose if cells.looks_numeric(frame[name])]
    return only(found, "amount", "--amount") if found else None


def find_id(frame: pl.DataFrame, given: str | None) -> str | None:
    """`frame` is one file: a payment may stand in two, but its id is rarely twice in one."""

    def holds_cards(name: str) -> bool:
        sample = cells.keys(frame[name].drop_nulls().head(50)).drop_nulls()
        return sum(map(is_card_number, sample)) > 0.8 * len(sample)

    if given is not None:
        if holds_cards(name := resolve(given, frame.columns, "--id")[0]):
            raise InputError(f"--id names {given!r}, which holds card numbers. Use --entity.")
        return name
    found = names.matching(frame.columns, names.PAYMENT_ID)
    found = [n for n in found if frame[n].n_unique() > 0.9 * len(frame) and not holds_cards(n)]
    return max(sorted(found, reverse=True), key=lambda n: frame[n].n_unique(), default=None)


def _listing(columns: Sequence[str]) -> str:
    return f"The columns are {', '.join(columns[:40])}{', ...' * (len(columns) > 40)}."


def only(found: Sequence[str], role: str, option: str | Option) -> str:
    """The one column that fits a role."""
    if len(found) > 1:
        raise InputError(f"The {role} could be {' or '.join(map(repr, found))}. Pass ", option, ".")
    return found[0]


def _label_rank(name: str) -> tuple[bool, int, str]:
    return "fraud" not in name.lower(), len(name), name


def _says_fraud(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.is_in(["fraud", "Fraud", "FRAUD"]).any()
