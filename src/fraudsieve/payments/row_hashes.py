"""A hash of each row's content, which puts payments with one timestamp in a fixed order.

Polars' own hashes change between its versions, and a model must not change with them.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.payments.entities import column_keys

Hashes = NDArray[np.uint64]

_BLANK = -(2**63)


def row_hashes(columns: Iterable[pl.Series], rows: int) -> Hashes:
    """Hash typed columns: floats, whole numbers and text."""
    state = np.zeros(rows, np.uint64)
    for column in columns:
        state = scrambled(state) + _bits(column)
    return scrambled(scrambled(state))


def scrambled(state: Hashes) -> Hashes:
    """Mix the bits of each number. Saved models depend on this very function."""
    return (state ^ (state >> 29)) * np.uint64(0xBF58476D1CE4E5B9)


def _bits(column: pl.Series) -> Hashes:
    if column.dtype.is_float():
        return column.fill_null(np.inf).to_numpy().view(np.uint64)
    numbers = column_keys(column) if column.dtype == pl.String else column.cast(pl.Int64)
    return numbers.fill_null(_BLANK).to_numpy().view(np.uint64)
