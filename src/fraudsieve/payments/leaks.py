"""Columns that give the outcome or the date away. Only structure drops one, never strength."""

import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import DAY, HOUR, MINUTE
from fraudsieve.messages import Message, Option
from fraudsieve.payments import labels
from fraudsieve.payments.log import Log
from fraudsieve.schema import names
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Schema

_SAMPLE = 20_000
_LEAST_FAILURES = 20
_OFFSETS_OF_A_ZONE = 4  # in whole minutes: summer and winter, each with a clock's small lag
_STRONG_AUC = 0.95
_VALUES_OF_A_COPY = 5  # the most values with which a copy of the label says "genuine"
_SLACK = 50  # one label in this many may have been corrected after its copy was made


def find_leaks(log: Log, suspects: list[str]) -> dict[str, LeftOut]:
    """Find the columns to leave out altogether, each with its reason."""
    fraud = log.is_fraud[log.is_example]
    has_both_classes = 0 < fraud.sum() < len(fraud)
    leaks = {}
    for name in suspects:
        column = log.frame[name]
        kind = log.schema.columns[name].kind
        reason = None
        if has_both_classes:
            reason = _gives_label_away(column.filter(log.is_example), fraud)
        if reason is None and _tells_of_failure(log, name):
            reason = LeftOut.AFTERWARDS
        if reason is None and kind != "date" and _is_running_total(log.schema, name):
            reason = LeftOut.RUNNING_TOTAL
        if reason is None and kind == "date":
            reason = _date_leak(log, column)
        if reason is None and kind == "number" and _rises_with_time(log, column):
            reason = LeftOut.ABSOLUTE_TIME
        if reason:
            leaks[name] = reason
    return leaks


def find_doubts(log: Log) -> list[Message]:
    """Write notes on inputs that stay, although they may not be known when a payment is decided."""
    frauds = _evenly(np.flatnonzero(log.is_fraud))
    genuine = _evenly(np.flatnonzero(log.label == labels.GENUINE))
    sample = log[np.concatenate([frauds, genuine])]
    notes = []
    for name in log.schema.inputs("number", "category", "date"):
        column = sample.frame[name]
        if log.schema.columns[name].kind == "date":  # the model sees a date as an age
            column = column - pl.Series(sample.time)
        if log.schema.columns[name].derivation is None and names.matches(
            name, "authorisation_check"
        ):
            doubt = "is a check made at authorisation"
        elif names.matches(name, "count_of_outcomes") and names.matches(name, "known_before"):
            doubt = "may count what happened after the payment"
        elif (auc := _auc_alone(column, sample.is_fraud)) > _STRONG_AUC:
            doubt = f"alone ranks frauds very well (ROC AUC {auc:.2f})"
        else:
            continue
        advice = "If it is not known when a payment is decided, pass "
        notes.append(Message(f"{name} {doubt}. {advice}", Option("ignore", name), "."))
    return notes


def _evenly(rows: Ints) -> Ints:
    return rows[:: len(rows) // _SAMPLE + 1]


def _is_running_total(schema: Schema, name: str) -> bool:
    """Tell whether a table without dated versions gives a total or a block, as they last stood."""
    return any(
        names.matches(name.removeprefix(f"{join.table}."), "running_total")
        for join in schema.joins
        if join.gives(name) and join.valid_from is None
    )


def _tells_of_failure(log: Log, name: str) -> bool:
    """Tell whether a column is filled, is blank or has some value only where payments failed."""
    failures = int(log.failed.sum())
    if min(failures, len(log) - failures) < _LEAST_FAILURES:
        return False
    column = log.schema.columns[name]
    if column.meaning or column.derivation or names.matches(name, "authorisation_check"):
        return False
    return _gives_label_away(log.frame[name], log.failed) is not None


def _gives_label_away(column: pl.Series, fraud: Flags) -> LeftOut | None:
    frauds = int(fraud.sum())
    slack = frauds // _SLACK
    of_frauds = column.filter(fraud)
    of_genuine = column.filter(~fraud)
    if of_frauds.count() >= min(5, frauds) and of_genuine.count() <= of_frauds.count() // _SLACK:
        return LeftOut.FILLED_FOR_FRAUDS
    if of_frauds.null_count() > frauds / 2 and of_genuine.null_count() <= slack:
        return LeftOut.BLANK_FOR_FRAUDS

    # A copy has a few values that mean genuine, and no fraud has any of them.
    if of_genuine.head(1000).n_unique() > _VALUES_OF_A_COPY:
        return None
    common = of_genuine.alias("value").value_counts(sort=True).head(_VALUES_OF_A_COPY)
    common = common.filter(pl.col("count") > slack)
    frauds_inside = int(of_frauds.is_in(common["value"].implode(), nulls_equal=True).sum())
    genuine_outside = len(of_genuine) - int(common["count"].sum())
    return LeftOut.LABEL_COPY if frauds_inside + genuine_outside <= slack else None


def _date_leak(log: Log, dates: pl.Series) -> LeftOut | None:
    age = (pl.Series(log.time) - dates).to_numpy()
    is_filled = ~np.isnan(age)
    if not names.matches(dates.name, "expiry"):
        for label in (labels.UNKNOWN, labels.GENUINE, labels.FRAUD):
            is_later = age[is_filled & (log.label == label)] < -MINUTE
            if is_later.sum() > 0.1 * len(is_later):
                return LeftOut.LATER_DATE
    if is_filled.mean() > 0.5 and _restates_the_time(dates.drop_nulls(), age[is_filled]):
        return LeftOut.ABSOLUTE_TIME
    return None


def _restates_the_time(dates: pl.Series, ages: Floats) -> bool:
    """Tell whether dates are the payments' own times, cut short or in another zone."""
    if np.ptp(ages) > DAY:
        return False
    is_cut_to_hours = bool((dates % HOUR == 0).all())
    return is_cut_to_hours or len(np.unique(ages // MINUTE)) <= _OFFSETS_OF_A_ZONE


def _rises_with_time(log: Log, column: pl.Series) -> bool:
    if log.time is None:
        return False
    rows = _evenly(np.arange(len(log)))
    pairs = pl.DataFrame({"time": log.time[rows], "value": column.gather(rows)}).drop_nulls()
    if 2 * len(pairs) < len(rows) or pairs["value"].n_unique() < 3:
        return False
    never_falls = pairs.sort("time", "value")["value"].is_sorted() and pairs["time"].n_unique() > 10
    correlation = pairs.select(pl.corr("time", "value", method="spearman")).item()
    return bool(never_falls or abs(correlation) > 0.99)


def _auc_alone(column: pl.Series, fraud: Flags) -> float:
    """Measure how well one column ranks frauds, in whichever direction does better."""
    frauds = int(fraud.sum())
    genuine = len(fraud) - frauds
    if min(frauds, genuine) < 10:
        return 0.5
    if column.dtype == pl.String:
        if column.n_unique() > frauds / 5:
            return 0.5
        rates = pl.DataFrame({"value": column, "fraud": fraud})
        column = rates.select(pl.col("fraud").mean().over("value")).to_series()
    ranks = column.fill_null(strategy="min").fill_null(0).rank().to_numpy()
    auc = float(ranks[fraud].mean() - (frauds + 1) / 2) / genuine
    return max(auc, 1 - auc)
