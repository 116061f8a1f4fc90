"""Columns that give the label or the date away. Only structure drops one, never strength."""

import numpy as np
import polars as pl

from fraudsieve.arrays import Flags
from fraudsieve.durations import DAY, MINUTE
from fraudsieve.payments.log import Log
from fraudsieve.schema import names
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.roles import Schema

_SAMPLE = 20_000
_STRONG_AUC = 0.95


def find_leaks(log: Log, schema: Schema, columns: list[str]) -> dict[str, LeftOut]:
    """The columns to leave out altogether, each with its reason."""
    labelled = log.frame.filter(log.label >= 0)
    fraud = log.label[log.label >= 0] == 1
    found = {}
    for name in columns:
        reason = _gives_label_away(labelled[name], fraud) if 0 < fraud.sum() < len(fraud) else None
        check = {"date": _date_leak, "number": _gives_date_away}.get(schema.columns[name].kind)
        if reason := reason or (check(log, log.frame[name]) if check else None):
            found[name] = reason
    return found


def find_doubts(log: Log, schema: Schema) -> list[str]:
    """Notes on inputs that stay, although they may not be known when a payment is decided."""
    fraud, genuine = (np.flatnonzero(log.label == label) for label in (1, 0))
    rows = np.concatenate([part[:: len(part) // _SAMPLE + 1] for part in (fraud, genuine)])
    sample = log.frame[rows]
    if log.time is not None:  # the model sees a date as an age
        sample = sample.with_columns(
            sample[name] - pl.Series(log.time[rows]) for name in schema.inputs("date")
        )
    notes = []
    for name in schema.inputs("number", "category", "date"):
        if names.matches(name, names.AFTERWARDS):
            doubt = "may exist only after authorisation"
        elif (auc := _auc_alone(sample[name], log.label[rows] == 1)) > _STRONG_AUC:
            doubt = f"alone ranks frauds very well (ROC AUC {auc:.2f})"
        else:
            continue
        remedy = f"If it is not known when a payment is decided, pass --ignore {name}."
        notes.append(f"{name} {doubt}. {remedy}")
    return notes


def _gives_label_away(column: pl.Series, fraud: Flags) -> LeftOut | None:
    frauds = int(fraud.sum())
    slack = frauds // 50  # labels get corrected after their copies were made
    of_frauds, of_genuine = column.filter(fraud), column.filter(~fraud)
    if of_frauds.count() >= min(5, frauds) and of_genuine.count() <= of_frauds.count() // 50:
        return LeftOut.FILLED_FOR_FRAUDS
    if of_frauds.null_count() > frauds / 2 and of_genuine.null_count() <= slack:
        return LeftOut.BLANK_FOR_FRAUDS
    # A copy has a few values that mean genuine, and no fraud has any of them.
    if of_genuine.head(1000).n_unique() > 5:
        return None
    common = of_genuine.alias("value").value_counts(sort=True).head(5)
    common = common.filter(pl.col("count") > slack)
    shared = of_frauds.is_in(common["value"].implode(), nulls_equal=True).sum()
    if int(shared) + len(of_genuine) - int(common["count"].sum()) <= slack:
        return LeftOut.LABEL_COPY
    return None


def _date_leak(log: Log, dates: pl.Series) -> LeftOut | None:
    age = (pl.Series(log.time) - dates).to_numpy()
    filled = ~np.isnan(age)
    ahead = [age[filled & (log.label == label)] < -MINUTE for label in (-1, 0, 1)]
    if any(part.sum() > 0.1 * len(part) for part in ahead) and not names.matches(
        dates.name, names.EXPIRY
    ):
        return LeftOut.LATER_DATE
    if filled.mean() > 0.5 and np.ptp(age[filled]) <= DAY:
        return LeftOut.ABSOLUTE_TIME
    return None


def _gives_date_away(log: Log, column: pl.Series) -> LeftOut | None:
    if log.time is None:
        return None
    rows = np.arange(0, len(log), len(log) // _SAMPLE + 1)
    pairs = pl.DataFrame({"time": log.time[rows], "value": column.gather(rows)}).drop_nulls()
    if 2 * len(pairs) < len(rows) or pairs["value"].n_unique() < 3:
        return None
    values = pairs.sort("time", "value")["value"]
    rank = pairs.select(pl.corr("time", "value", method="spearman")).item()
    steady = values.is_sorted() and pairs["time"].n_unique() > 10
    return LeftOut.ABSOLUTE_TIME if steady or abs(rank) > 0.99 else None


def _auc_alone(column: pl.Series, fraud: Flags) -> float:
    frauds, genuine = int(fraud.sum()), int((~fraud).sum())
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
