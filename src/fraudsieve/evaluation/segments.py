"""The results by week and by category."""

from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.durations import DAY, HOUR
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.features.row_features import RowFeature
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.times import show
from fraudsieve.payments.log import Log
from fraudsieve.schema.normal_forms import is_digest

_CATEGORIES = 3
_VALUES_SHOWN = 8
_MOST_PERIODS = 30
_FIRST_MONDAY = 4 * DAY  # of 1970


class Segment(msgspec.Struct, frozen=True):
    """The counts of one week, or of one value of a category."""

    name: str
    payments: int
    frauds: int
    alerts: int
    caught: int
    unknown: int = 0
    """The blocks without a label, which count neither in `frauds` nor in `caught`."""
    unknown_alerts: int = 0


class Segmentation(NamedTuple):
    """What it takes, besides their outcomes, to break some payments' results down."""

    start: int | None
    """The time of the first payment. None without times, and for a sample of the period."""
    categories: dict[str, list[str]]
    """The main categories, each with its commonest values."""
    codes: NDArray[np.int8]
    """For each of the `categories`, each payment's place among its values."""

    @classmethod
    def of(cls, table: FeatureTable, importance: dict[str, float]) -> "Segmentation":
        """Choose the most important categories that are no entity."""
        log = table.log
        categories = [
            feature
            for feature in table.plan.row_features
            if feature.kind == "category" and feature.columns not in log.schema.entities
            if len(feature.categories) > 1
        ]
        categories.sort(key=lambda feature: -importance.get(feature.columns[0], 0))
        names, codes = log.apply(partial(_commonest, categories[:_CATEGORIES]), table.rows)
        return cls(None if log.time is None else int(log.time[table.rows[0]]), names, codes)


def breakdowns(
    decisions: Decisions, outcomes: Outcomes, segmentation: Segmentation
) -> dict[str, list[Segment]]:
    """Count by week, or by day or hour in a short stretch, and by each main category."""
    tables = {}
    if segmentation.start is not None and outcomes.day.max():
        unit, names, codes = _periods(outcomes, segmentation.start)
        tables[unit] = _segments(names, codes, decisions.is_alert, outcomes)
    categories = zip(segmentation.categories.items(), segmentation.codes, strict=True)
    for (column, values), places in categories:
        title = f"{column} (the column)" if column in tables else column
        tables[title] = _segments(values, places.astype(np.int64), decisions.is_alert, outcomes)
    return tables


def _periods(outcomes: Outcomes, start: int) -> tuple[str, list[str], Ints]:
    """Choose hours, days or weeks of the calendar, name each, and number each payment's."""
    span = outcomes.day.max()
    unit, length = "hour", HOUR
    if span >= 14:
        unit, length = "week", 7 * DAY
    elif span >= 2:
        unit, length = "day", DAY
    origin = start - (start - _FIRST_MONDAY) % length
    time = start + np.rint(outcomes.day * DAY).astype(np.int64)
    length *= int(span * DAY // (length * _MOST_PERIODS)) + 1
    codes = (time - origin) // length
    names = [show(origin + period * length) for period in range(codes.max() + 1)]
    if length >= DAY:
        names = [name.rpartition(" ")[0] for name in names]
    return unit, names, codes


def _segments(names: list[str], codes: Ints, alert: Flags, outcomes: Outcomes) -> list[Segment]:
    def count(weights: Floats | Flags) -> list[int]:
        return list(map(round, np.bincount(codes, weights, len(names))))

    payments = count(outcomes.weight)
    frauds = count(outcomes.frauds)
    alerts = count(outcomes.weight * alert)
    caught = count(outcomes.frauds * alert)
    unknown = count(outcomes.is_unknown)
    unknown_alerts = count(outcomes.is_unknown & alert)
    rows = zip(names, payments, frauds, alerts, caught, unknown, unknown_alerts, strict=True)
    segments = [Segment(*row) for row in rows]
    return [segment for segment in segments if segment.payments]


def _commonest(
    categories: list[RowFeature], log: Log, rows: Ints
) -> tuple[dict[str, list[str]], NDArray[np.int8]]:
    payments = log[rows]
    names = {}
    places = np.empty((len(categories), len(rows)), np.int8)
    for number, category in enumerate(categories):
        values = [*category.categories, "(blank)"]
        codes = np.nan_to_num(category.compute(payments), nan=len(values) - 1).astype(np.int64)
        by_count = np.argsort(-np.bincount(codes), kind="stable")
        shown = [code for code in by_count if _is_readable(values[code])][:_VALUES_SHOWN]
        place_of_code = np.full(len(values), len(shown))
        place_of_code[shown] = range(len(shown))
        places[number] = place_of_code[codes]
        names[category.columns[0]] = [*(str(values[code]) for code in shown), "(all others)"]
    return names, places


def _is_readable(value: str | None) -> bool:
    return value is not None and not is_digest(value)
