"""Features of a payment by itself: its columns as numbers, and what follows from a few of them."""

import calendar
import difflib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.card_numbers import mask
from fraudsieve.durations import DAY, HOUR
from fraudsieve.features.families.travel import EARTH_RADIUS_KM, on_globe
from fraudsieve.features.feature import Feature, days, money, number, share
from fraudsieve.features.history.batch import Source
from fraudsieve.features.history.interface import Payments
from fraudsieve.payments.log import Log
from fraudsieve.schema import names
from fraudsieve.schema.roles import Schema

MAX_CATEGORIES = 200
MIN_CATEGORY_ROWS = 20
_PRIOR_FRAUDS = 5  # a category's fraud rate is pulled towards the overall one by this much


class RowFeature(msgspec.Struct, frozen=True, omit_defaults=True, dict=True):
    kind: str
    columns: tuple[str, ...] = ()
    categories: tuple[str | None, ...] = ()
    """In rising order of fraud rate. None stands for every rare or unseen value."""

    @property
    def is_copy(self) -> bool:
        """Whether it is one of the log's columns as it stands."""
        return self.kind in ("number", "amount", "category")

    @property
    def is_column(self) -> bool:
        """Whether it is blank just where one of the log's columns is."""
        return self.is_copy or self.kind == "age"

    def feature(self) -> Feature:
        feature = _KINDS[self.kind].feature(self, *self.columns)
        return feature._replace(topic=feature.topic or feature.name)

    @cached_property
    def ranks(self) -> dict[str, float]:
        return {value: float(n) for n, value in enumerate(self.categories) if value is not None}

    def compute(self, payments: Payments) -> Floats:
        return np.asarray(_KINDS[self.kind].compute(self, payments, *self.columns), np.float64)


def choose(source: Source, rows: Ints, span: int | None) -> list[RowFeature]:
    """The features of a log of this span, with categories and their order from `rows` alone."""
    return list(_choose(source.log, source.schema, rows, span))


def _choose(log: Log, schema: Schema, rows: Ints, span: int | None) -> Iterator[RowFeature]:
    numbers = schema.inputs("number")
    yield from (
        RowFeature("amount" if name == schema.amount else "number", (name,)) for name in numbers
    )
    for name in schema.inputs("category"):
        yield RowFeature(
            "category", (name,), _ranked(log.frame[name].gather(rows), log.label[rows] == 1)
        )
    yield from (RowFeature("age", (name,)) for name in schema.inputs("date"))
    if schema.amount:
        yield RowFeature("cents", (schema.amount,))
    if span is not None:
        yield RowFeature("hour")
        if span >= 28 * DAY:
            yield RowFeature("weekday")
    after = names.matching(numbers, names.NEW_BALANCE)
    for before in names.matching(numbers, names.OLD_BALANCE):
        yield from (
            RowFeature("change", (before, n))
            for n in difflib.get_close_matches(before, after, 1, 0)
        )
        if schema.amount:
            yield RowFeature("drawn", (before, schema.amount))
    places = names.places([name for name, c in schema.columns.items() if c.kind == "number"])
    if len(places) > 1:
        yield RowFeature("distance", places[0] + places[1])


def _ranked(column: pl.Series, fraud: Flags) -> tuple[str | None, ...]:
    rows = pl.DataFrame({"value": column, "fraud": fraud}).drop_nulls()
    counts = (
        rows.group_by("value").agg(pl.len(), pl.sum("fraud")).sort("len", "value", descending=True)
    )
    common = counts.head(MAX_CATEGORIES).filter(pl.col("len") >= MIN_CATEGORY_ROWS).rows()
    common = [row for row in common if mask(row[0]) == row[0]]
    rest = [
        counts[name].sum() - sum(row[i] for row in common) for i, name in ((1, "len"), (2, "fraud"))
    ]
    prior_rows = _PRIOR_FRAUDS * (len(fraud) + 1) / (fraud.sum() + 1)
    ranked = sorted(
        [*common, (None, *rest)], key=lambda r: (r[2] + _PRIOR_FRAUDS) / (r[1] + prior_rows)
    )
    return tuple(row[0] for row in ranked)


def _values(payments: Payments, name: str) -> Floats:
    """A column as floats, with NaN for what 32 bits cannot hold."""
    values = payments.numbers(name)
    return np.where(np.abs(values) < 1e30, values, np.nan)


def _time(payments: Payments) -> Ints:
    assert payments.time is not None
    return payments.time


def _category(row_feature: RowFeature, payments: Payments, name: str) -> Floats:
    return payments.looked_up(name, row_feature.ranks, float(row_feature.categories.index(None)))


def _say_category(row_feature: RowFeature, name: str) -> Feature:
    return Feature(
        name,
        name,
        f"{name} is {{}}",
        lambda code: row_feature.categories[int(code)] or "a rare value",
    )


def _drawn(_: RowFeature, payments: Payments, balance: str, amount: str) -> Floats:
    held = _values(payments, balance)
    return _values(payments, amount) / np.where(held > 1e-6, held, np.nan)


def _distance(_: RowFeature, payments: Payments, *columns: str) -> Floats:
    here, there = (
        np.array(on_globe(payments, *columns[:2])),
        np.array(on_globe(payments, *columns[2:])),
    )
    return np.asarray(EARTH_RADIUS_KM * np.arccos(np.clip((here * there).sum(axis=0), -1, 1)))


class _Kind(NamedTuple):
    compute: Callable[..., Floats | Ints]
    feature: Callable[..., Feature]


_KINDS = {
    "number": _Kind(
        lambda _, payments, name: _values(payments, name),
        lambda _, name: Feature(name, name, f"{name} is {{}}", number),
    ),
    "amount": _Kind(
        lambda _, payments, name: _values(payments, name),
        lambda _, name: Feature(name, "amount", "amount is {}", money, topic="amount"),
    ),
    "category": _Kind(_category, _say_category),
    "age": _Kind(
        lambda _, payments, name: np.floor((_time(payments) - _values(payments, name)) / HOUR) / 24,
        lambda _, name: Feature(
            f"{name}.days_ago", f"time since {name}", f"{name} was {{}} earlier", days
        ),
    ),
    "cents": _Kind(
        lambda _, payments, name: np.round(np.abs(_values(payments, name)) % 1, 3),
        lambda _, name: Feature(
            f"{name}.cents", "the amount's cents", "amount ends in {}", lambda v: f"{v:.2f}"[1:]
        ),
    ),
    "hour": _Kind(
        lambda _, payments: _time(payments) % DAY // HOUR,
        lambda _: Feature(
            "time.hour",
            "hour of the day",
            "made in the hour from {}",
            lambda v: f"{v:02.0f}:00",
            topic="hour",
        ),
    ),
    "weekday": _Kind(
        lambda _, payments: (_time(payments) // DAY + calendar.THURSDAY) % 7,
        lambda _: Feature(
            "time.weekday", "day of the week", "made on a {}", lambda v: calendar.day_name[int(v)]
        ),
    ),
    "change": _Kind(
        lambda _, payments, before, after: np.abs(
            _values(payments, after) - _values(payments, before)
        ),
        lambda _, before, after: Feature(
            f"{before}.change",
            f"change from {before} to {after}",
            f"{before} changed by {{}}",
            money,
        ),
    ),
    "drawn": _Kind(
        _drawn,
        lambda _, balance, amount: Feature(
            f"{balance}.share_drawn",
            f"amount against {balance}",
            f"amount is {{}} of {balance}",
            share,
            f"{balance} is empty",
        ),
    ),
    "distance": _Kind(
        _distance,
        lambda _, *columns: Feature(
            f"{columns[0]}.km_to_{columns[2]}",
            f"distance from {'/'.join(columns[:2])} to {'/'.join(columns[2:])}",
            f"{'/'.join(columns[2:])} is {{}} km from {'/'.join(columns[:2])}",
        ),
    ),
}
