"""Choosing the derived columns that a model is fed, by what each adds to a quick model."""

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.features.residual_gain import MAX_BINS, Bins, Residuals
from fraudsieve.payments.derivations import is_issuer
from fraudsieve.payments.log import Log
from fraudsieve.schema.schema import Schema

_MIN_GAIN = 6.0  # twice the log-likelihood, beyond the one for each bin that chance can give


def derived_inputs(schema: Schema) -> list[str]:
    """List the derived columns that could be fed as values, and that may be dropped.

    The issuer stays, since its worth shows only once one is attacked.
    """
    needed = schema.money.column if schema.money else None
    return [
        name
        for name in schema.inputs("number", "category")
        if schema.columns[name].derivation and name != needed
        if not is_issuer(schema.columns[name])
    ]


def gaining_inputs(log: Log, rows: Ints, residuals: Residuals) -> list[str]:
    """Take the best column and correct the residuals for it, until none gains enough."""
    waiting = {name: _bins(log.frame[name].gather(rows)) for name in derived_inputs(log.schema)}
    chosen = []
    while waiting:
        gains = {name: residuals.gain(bins) - bins.max() for name, bins in waiting.items()}
        best = max(gains, key=gains.__getitem__)
        if gains[best] < _MIN_GAIN:
            break
        chosen.append(best)
        residuals.correct(waiting.pop(best))
    return chosen


def _bins(column: pl.Series) -> Bins:
    """Give each of the commonest values a bin, and all others and blanks one more."""
    counts = column.drop_nulls().alias("value").value_counts()
    common = counts.sort("count", "value", descending=True)["value"].head(MAX_BINS - 1)
    if common.is_empty():
        return np.zeros(len(column), np.int8)
    bins = column.replace_strict(common, range(len(common)), default=len(common))
    return bins.cast(pl.Int8).to_numpy()
