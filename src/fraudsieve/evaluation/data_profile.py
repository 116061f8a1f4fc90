"""The training log in the pictures that the papers draw of theirs."""

from itertools import combinations

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.times import show

_AMOUNT_BINS = 24
_PERIODS = 40
_CORRELATED_FEATURES = 9
_CORRELATED_ROWS = 60_000


class Amounts(msgspec.Struct, frozen=True):
    """A value for each class at each of some points. None where a class has no payment."""

    points: list[float]
    frauds: list[float | None]
    genuine: list[float | None]


class DataProfile(msgspec.Struct, frozen=True):
    """Amounts by class and over time, and how the main features go together."""

    amounts: Amounts | None
    """Each class's share of payments around each amount."""
    average_amounts: Amounts | None
    """At each share of the way from `start` to `end`."""
    start: str | None
    end: str | None
    correlated: list[str]
    correlations: list[list[float]]
    """Of ranks, between the main features and the label."""


def profile_data(rows: Ints, test: FeatureTable, main_features: list[str]) -> DataProfile:
    """Profile the amounts of these rows of the log, and the named features of the test rows."""
    log = test.log
    priced = rows[np.abs(log.amount[rows]) >= 0.01]
    amount = np.abs(log.amount[priced])
    fraud = log.is_fraud[priced]
    distribution = _distribution(amount, fraud) if len(amount) and np.ptp(amount) else None
    over_time = start = end = None
    if len(amount) and log.time is not None and np.ptp(log.time[rows]):
        first, last = log.time[rows[[0, -1]]]
        over_time = _averages((log.time[priced] - first) / (last - first), amount, fraud)
        start = show(first).rpartition(" ")[0]
        end = show(last).rpartition(" ")[0]
    titles, correlations = _correlations(test, main_features[:_CORRELATED_FEATURES])
    return DataProfile(distribution, over_time, start, end, titles, correlations)


def _distribution(amount: Floats, fraud: Flags) -> Amounts:
    logs = np.log10(amount)
    low, high = np.quantile(logs, [0.0005, 0.9995])
    bins, middles = _binned(logs, low, high, _AMOUNT_BINS)

    def shares(of_class: Flags) -> list[float | None]:
        counts = np.bincount(bins[of_class], minlength=_AMOUNT_BINS)
        return list((counts / max(of_class.sum(), 1)).round(4).tolist())

    return Amounts((10**middles).round(3).tolist(), shares(fraud), shares(~fraud))


def _averages(progress: Floats, amount: Floats, fraud: Flags) -> Amounts:
    periods, middles = _binned(progress, 0, 1, _PERIODS)

    def means(of_class: Flags) -> list[float | None]:
        sums = np.bincount(periods[of_class], amount[of_class], _PERIODS)
        counts = np.bincount(periods[of_class], minlength=_PERIODS)
        return [
            round(float(total / count), 2) if count else None
            for total, count in zip(sums, counts, strict=True)
        ]

    return Amounts(middles.round(4).tolist(), means(fraud), means(~fraud))


def _correlations(test: FeatureTable, names: list[str]) -> tuple[list[str], list[list[float]]]:
    """Correlate the ranks of each pair, over the payments that have both values."""
    sample = test.among(test.spread(_CORRELATED_ROWS))
    columns = [test.plan.names.index(name) for name in names]
    values = np.column_stack([sample.take()[:, columns], test.log.is_fraud[sample.rows]])
    frame = pl.from_numpy(values, orient="row").fill_nan(None)
    correlations = np.eye(frame.width)
    for one, other in combinations(range(frame.width), 2):
        pair = frame[:, [one, other]].drop_nulls()
        correlation = pair.select(pl.corr(*pair.columns, method="spearman")).fill_nan(0).item()
        correlations[one, other] = correlations[other, one] = correlation or 0
    features = test.plan.features()
    titles = [features[column].title for column in columns]
    return [*titles, "fraud"], correlations.round(2).tolist()


def _binned(values: Floats, low: float, high: float, bins: int) -> tuple[Ints, Floats]:
    """Find each value's bin, and each bin's middle."""
    width = max(high - low, 1e-6) / bins
    codes = np.clip((values - low) // width, 0, bins - 1).astype(np.int64)
    return codes, low + (np.arange(bins) + 0.5) * width
