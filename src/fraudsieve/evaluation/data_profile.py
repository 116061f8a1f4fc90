"""The training log in the pictures that the papers draw of theirs."""

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.io.times import show

_AMOUNT_BINS = 24
_PERIODS = 40


class Amounts(msgspec.Struct, frozen=True):
    """A value for each class at each of some points. None where a class has no payment."""

    points: list[float]
    frauds: list[float | None]
    genuine: list[float | None]


class DataProfile(msgspec.Struct, frozen=True):
    amounts: Amounts | None
    """Each class's share of payments around each amount."""
    average_amounts: Amounts | None
    """At each share of the way from `start` to `end`."""
    start: str | None
    end: str | None
    correlated: list[str]
    correlations: list[list[float]]
    """Of ranks, between the main features and the label."""


def data_profile(
    time: Ints | None, amount: Floats, fraud: Flags, features: dict[str, Matrix], labels: Flags
) -> DataProfile:
    """The first three are of the whole log, and the `features` and `labels` of any rows."""
    priced = np.abs(amount) >= 0.01
    size, fraud = np.abs(amount[priced]), fraud[priced]
    spread = over_time = start = end = None
    if len(size) and np.ptp(size):
        logs = np.log10(size)
        low, high = np.quantile(logs, [0.0005, 0.9995])
        codes, points = _binned(logs, low, high, _AMOUNT_BINS)
        shares = (
            np.bincount(codes[k], None, _AMOUNT_BINS) / max(k.sum(), 1) for k in (fraud, ~fraud)
        )
        spread = Amounts((10**points).round(3).tolist(), *(s.round(4).tolist() for s in shares))
    if len(size) and time is not None and np.ptp(time):
        codes, points = _binned((time[priced] - time[0]) / np.ptp(time), 0, 1, _PERIODS)
        means = (_means(codes[kind], size[kind]) for kind in (fraud, ~fraud))
        over_time = Amounts(points.round(4).tolist(), *means)
        start, end = (show(moment).rpartition(" ")[0] for moment in time[[0, -1]])

    columns = [
        pl.Series(np.asarray(c, np.float64)).fill_nan(None) for c in (*features.values(), labels)
    ]
    products = np.atleast_2d(np.cov([column.rank().fill_null(0).to_numpy() for column in columns]))
    spreads = np.sqrt(np.diag(products)) + 1e-12
    correlations = (products / np.outer(spreads, spreads)).round(2).tolist()
    return DataProfile(spread, over_time, start, end, [*features, "fraud"], correlations)


def _binned(values: Floats, low: float, high: float, bins: int) -> tuple[Ints, Floats]:
    """Each value's bin, and each bin's middle."""
    width = max(high - low, 1e-6) / bins
    codes = np.clip((values - low) // width, 0, bins - 1).astype(np.int64)
    return codes, low + (np.arange(bins) + 0.5) * width


def _means(codes: Ints, values: Floats) -> list[float | None]:
    sums, counts = np.bincount(codes, values, _PERIODS), np.bincount(codes, None, _PERIODS)
    return [round(float(s / n), 2) if n else None for s, n in zip(sums, counts, strict=True)]
