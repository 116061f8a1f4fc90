"""Features of a payment by itself: its columns as numbers, and what follows from a few of them."""

import calendar
import difflib
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import DAY, HOUR, SECOND
from fraudsieve.features.categories import Categories, attacked_categories, rank_categories
from fraudsieve.features.families.travel import EARTH_RADIUS_KM, on_globe
from fraudsieve.features.feature import Feature, days, money, number, share
from fraudsieve.payments.batch import Batch
from fraudsieve.payments.derivations import is_issuer
from fraudsieve.payments.entities import NOBODY, EntityCodes
from fraudsieve.payments.log import Log
from fraudsieve.schema import names
from fraudsieve.schema.normal_forms import is_digest
from fraudsieve.schema.schema import Schema

_LARGEST = 1e30  # well within 32 bits
_SPAN_FOR_WEEKDAYS = 28 * DAY


class RowFeature(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    """One feature that needs no history. Its `kind` is a key of `KINDS`."""

    kind: str
    columns: tuple[str, ...] = ()
    categories: Categories = ()
    sources: tuple[str, ...] = ()
    """For a derived column, those that it follows from."""

    @property
    def is_copy(self) -> bool:
        """Whether it is one of the log's columns as it stands."""
        return self.kind in ("number", "amount", "category")

    @property
    def mirrors_blanks(self) -> bool:
        """Whether it is blank just where one of the log's columns is."""
        return self.is_copy or self.kind in ("age", "exact_age", "differs", "disposable")

    @cached_property
    def codes(self) -> dict[str, float]:
        """The number that stands for each common value of a category."""
        return {
            value: float(code) for code, value in enumerate(self.categories) if value is not None
        }

    @cached_property
    def rare_code(self) -> float:
        return float(self.categories.index(None))

    def feature(self) -> Feature:
        """Name and word the feature."""
        feature = KINDS[self.kind].describe(self)
        return feature._replace(topic=feature.topic or feature.name)

    def compute(self, batch: Batch) -> Floats:
        """Compute its value for each payment."""
        return np.asarray(KINDS[self.kind].compute(self, batch), np.float64)


def choose_row_features(log: Log, rows: Ints, fraud: Flags, span: int | None) -> list[RowFeature]:
    """Choose the features of a log of this span. The `rows` and `fraud` shape the categories."""
    schema = log.schema
    chosen = [_of_number(name, schema) for name in schema.inputs("number")]
    payer = _payers(log, rows)
    for name in schema.inputs("category"):
        choose = attacked_categories if is_issuer(schema.columns[name]) else rank_categories
        categories = choose(log.frame[name].gather(rows), fraud, payer)
        chosen.append(RowFeature("category", (name,), categories))
    chosen += [RowFeature("exact_age", (name,)) for name in schema.inputs("date")]
    if schema.amount and not (schema.money and schema.money.minor_units):
        chosen.append(RowFeature("cents", (schema.amount,)))
    if span is not None:
        chosen.append(RowFeature("hour"))
    if span is not None and span >= _SPAN_FOR_WEEKDAYS:
        chosen.append(RowFeature("weekday"))
    chosen += _balance_features(schema)
    places = names.places([name for name, c in schema.columns.items() if c.kind == "number"])
    if len(places) > 1:
        chosen.append(RowFeature("distance", places[0] + places[1]))
    return chosen


def _of_number(name: str, schema: Schema) -> RowFeature:
    derivation = schema.columns[name].derivation
    if derivation:
        return RowFeature(derivation.kind, (name,), sources=tuple(derivation.sources))
    return RowFeature("amount" if name == schema.amount else "number", (name,))


def _payers(log: Log, rows: Ints) -> Codes:
    """Number the rows' payers. A row whose payer is not known counts as another one."""
    strangers = -1 - np.arange(len(rows), dtype=np.int32)
    if log.schema.payer is None:
        return strangers
    codes = EntityCodes(log.frame[list(log.schema.payer)][rows], log.schema)(log.schema.payer)
    return np.where(codes == NOBODY, strangers, codes)


def _balance_features(schema: Schema) -> list[RowFeature]:
    numbers = schema.inputs("number")
    new_balances = names.matching(numbers, "new_balance")
    features = []
    for old in names.matching(numbers, "old_balance"):
        for new in difflib.get_close_matches(old, new_balances, n=1, cutoff=0):
            features.append(RowFeature("change", (old, new)))
        if schema.amount:
            features.append(RowFeature("drawn", (old, schema.amount)))
    return features


def _numbers(batch: Batch, name: str) -> Floats:
    values = batch.numbers(name)
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def _time(batch: Batch) -> Ints:
    assert batch.time is not None
    return batch.time


def _copy(feature: RowFeature, batch: Batch) -> Floats:
    return _numbers(batch, feature.columns[0])


def _describe_number(feature: RowFeature) -> Feature:
    (name,) = feature.columns
    return Feature(name, name, f"{name} is {{}}", number)


def _amount(_: RowFeature, batch: Batch) -> Floats:
    return batch.amount


def _describe_amount(feature: RowFeature) -> Feature:
    return Feature(feature.columns[0], "amount", "amount is {}", money, topic="amount")


def _category(feature: RowFeature, batch: Batch) -> Floats:
    return batch.encode(feature.columns[0], feature.codes, feature.rare_code)


def _describe_category(feature: RowFeature) -> Feature:
    def value(code: float) -> str:
        category = feature.categories[int(code)]
        if category is None:
            return "a value that the model does not know by name"
        return "a text that is not kept readable" if is_digest(category) else category

    (name,) = feature.columns
    return Feature(name, name, f"{name} is {{}}", value)


def _age(feature: RowFeature, batch: Batch) -> Floats:
    return np.floor((_time(batch) - _copy(feature, batch)) / HOUR) / 24


def _exact_age(feature: RowFeature, batch: Batch) -> Floats:
    seconds: Floats = np.floor((_time(batch) - _copy(feature, batch)) / SECOND)
    return seconds / (DAY // SECOND)


def _describe_age(feature: RowFeature) -> Feature:
    (name,) = feature.columns
    return Feature(f"{name}.days_ago", f"time since {name}", f"{name} was {{}} earlier", days)


def _describe_differs(feature: RowFeature) -> Feature:
    def verb(differs: float) -> str:
        return "differs from" if differs else "matches"

    one, other = feature.sources
    title = f"whether {one} and {other} differ"
    return Feature(
        feature.columns[0], title, f"{one} {{}} {other}", verb, f"{one} or {other} is blank"
    )


def _describe_disposable(feature: RowFeature) -> Feature:
    def article(is_disposable: float) -> str:
        return "a" if is_disposable else "not a known"

    (email,) = feature.sources
    title = f"whether {email} is a throwaway address"
    sentence = f"{email} is {{}} throwaway address"
    return Feature(feature.columns[0], title, sentence, article, f"{email} is blank")


def _cents(feature: RowFeature, batch: Batch) -> Floats:
    return np.round(np.abs(_copy(feature, batch)) % 1, 3)


def _describe_cents(feature: RowFeature) -> Feature:
    def fraction(value: float) -> str:
        return f"{value:.2f}"[1:]

    return Feature(
        f"{feature.columns[0]}.cents", "the amount's cents", "amount ends in {}", fraction
    )


def _hour(_: RowFeature, batch: Batch) -> Ints:
    return _time(batch) % DAY // HOUR


def _describe_hour(_: RowFeature) -> Feature:
    clock = "{:02.0f}:00".format
    return Feature("time.hour", "hour of the day", "made in the hour from {}", clock, topic="hour")


def _weekday(_: RowFeature, batch: Batch) -> Ints:
    return (_time(batch) // DAY + calendar.THURSDAY) % 7


def _describe_weekday(_: RowFeature) -> Feature:
    def day_name(value: float) -> str:
        return calendar.day_name[int(value)]

    return Feature("time.weekday", "day of the week", "made on a {}", day_name)


def _change(feature: RowFeature, batch: Batch) -> Floats:
    old, new = feature.columns
    return np.abs(_numbers(batch, new) - _numbers(batch, old))


def _describe_change(feature: RowFeature) -> Feature:
    old, new = feature.columns
    return Feature(f"{old}.change", f"change from {old} to {new}", f"{old} changed by {{}}", number)


def _share_drawn(feature: RowFeature, batch: Batch) -> Floats:
    balance, amount = feature.columns
    held = _numbers(batch, balance)
    return _numbers(batch, amount) / np.where(held > 1e-6, held, np.nan)


def _describe_share_drawn(feature: RowFeature) -> Feature:
    balance, _ = feature.columns
    return Feature(
        f"{balance}.share_drawn",
        f"amount against {balance}",
        f"amount is {{}} of {balance}",
        share,
        blank=f"{balance} is empty",
    )


def _distance(feature: RowFeature, batch: Batch) -> Floats:
    here = np.array(on_globe(batch, *feature.columns[:2]))
    there = np.array(on_globe(batch, *feature.columns[2:]))
    return np.asarray(EARTH_RADIUS_KM * np.arccos(np.clip((here * there).sum(axis=0), -1, 1)))


def _describe_distance(feature: RowFeature) -> Feature:
    latitude, longitude, other_latitude, other_longitude = feature.columns
    here = f"{latitude}/{longitude}"
    there = f"{other_latitude}/{other_longitude}"
    return Feature(
        f"{latitude}.km_to_{other_latitude}",
        f"distance from {here} to {there}",
        f"{there} is {{}} km from {here}",
    )


class Kind(NamedTuple):
    """One row of `KINDS`."""

    compute: Callable[[RowFeature, Batch], Floats | Ints]
    describe: Callable[[RowFeature], Feature]


KINDS = {
    "number": Kind(_copy, _describe_number),
    "amount": Kind(_amount, _describe_amount),
    "category": Kind(_category, _describe_category),
    "age": Kind(_age, _describe_age),  # in whole hours, as models of format 1 have it
    "exact_age": Kind(_exact_age, _describe_age),
    "differs": Kind(_copy, _describe_differs),
    "disposable": Kind(_copy, _describe_disposable),
    "cents": Kind(_cents, _describe_cents),
    "hour": Kind(_hour, _describe_hour),
    "weekday": Kind(_weekday, _describe_weekday),
    "change": Kind(_change, _describe_change),
    "drawn": Kind(_share_drawn, _describe_share_drawn),
    "distance": Kind(_distance, _describe_distance),
}
"""A saved model names its row features by these keys."""
