"""Numbering the entities of a log, whether one column names them or several."""

import numpy as np
import polars as pl

from fraudsieve.arrays import Codes, Flags, Ints
from fraudsieve.kernels import kernel


def column_codes(column: pl.Series) -> Codes:
    """Values are told apart by a 64-bit hash, which never leaves the process."""
    keys = column.hash().reinterpret(signed=True).to_numpy(writable=True)
    return _number(keys, column.is_null().to_numpy(writable=True))


def pair_codes(left: Codes, right: Codes, *, blank_is_nobody: bool) -> Codes:
    """A blank on the left is always nobody. On the right it may be a value like any other."""
    nobody = (left < 0) | (right < 0) if blank_is_nobody else left < 0
    return _number((left.astype(np.int64) << 32) + right, nobody)


def _number(keys: Ints, nobody: Flags) -> Codes:
    """Number the keys in order of appearance."""
    bits, codes = (2 * len(keys)).bit_length(), np.empty(len(keys), np.int32)
    _look_up(
        keys, nobody, bits, np.zeros(1 << bits, np.int32), np.empty(len(keys) + 1, np.int64), codes
    )
    return codes


@kernel
def _look_up(
    keys: Ints, nobody: Flags, bits: int, table: Codes, distinct: Ints, codes: Codes
) -> None:
    """`table` is an open hash table of places in `distinct`, from 1."""
    count = 0
    for row, key in enumerate(keys):
        if nobody[row]:
            codes[row] = -1
            continue
        cell = (key * 0x2545F4914F6CDD1D >> (64 - bits)) & (len(table) - 1)
        while table[cell] and distinct[table[cell]] != key:
            cell = (cell + 1) & (len(table) - 1)
        if not table[cell]:
            count += 1
            table[cell], distinct[count] = count, key
        codes[row] = table[cell] - 1
