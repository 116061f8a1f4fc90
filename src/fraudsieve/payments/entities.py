"""How values become entity keys, by which payments share a history.

A key is 63 bits of a hash that is the same in every process and every version.
"""

from collections.abc import Callable, Iterable

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from fraudsieve.arrays import Codes, Ints
from fraudsieve.kernels import kernel
from fraudsieve.schema.schema import Entity, Schema

NOBODY = -1
"""The key, and the code, of a blank. It shares history with no other payment."""

_63_BITS = 2**63 - 1
_MULTIPLIER = 0x2545F4914F6CDD1D  # odd, with well-mixed bits


def value_keys(values: Iterable[object]) -> Ints:
    """Make the key of each parsed cell."""
    keys = [
        NOBODY if value is None else xxh3_64_intdigest(str(value).encode()) & _63_BITS
        for value in values
    ]
    return np.array(keys, np.int64)


def column_keys(column: pl.Series) -> pl.Series:
    """Make the key of each cell of a parsed column. A blank stays null."""
    distinct = column.unique().drop_nulls()
    if distinct.is_empty():
        return column.cast(pl.Int64)
    return column.replace_strict(distinct, value_keys(distinct.to_list()), return_dtype=pl.Int64)


def frame_keys(frame: pl.DataFrame, name: str, schema: Schema) -> Ints:
    """Get the keys of a log's column, whose identifiers are keys already."""
    column = frame[name]
    keys = column if schema.columns[name].kind == "identifier" else column_keys(column)
    return keys.fill_null(NOBODY).to_numpy(writable=True)


def entity_keys(entity: Entity, schema: Schema, keys_of: Callable[[str], Ints]) -> Ints:
    """Combine the keys of an entity's columns.

    A blank in the first column, or in any identifier, is nobody. In another column it is a value
    like any other.
    """
    keys = keys_of(entity[0])
    for name in entity[1:]:
        keys = _paired(keys, keys_of(name), schema.columns[name].kind == "identifier")
    return keys


@kernel
def _paired(left: Ints, right: Ints, blank_is_nobody: bool) -> Ints:
    is_nobody = (left == NOBODY) | ((right == NOBODY) & blank_is_nobody)
    return np.where(is_nobody, NOBODY, (left * _MULTIPLIER + right) & _63_BITS)


def dense_codes(keys: Ints) -> Codes:
    """Number the keys from 0, in order of appearance."""
    bits = (2 * len(keys)).bit_length()
    table = np.zeros(1 << bits, np.int32)
    distinct = np.empty(len(keys) + 1, np.int64)
    codes = np.empty(len(keys), np.int32)
    _number(keys, bits, table, distinct, codes)
    return codes


@kernel
def _number(keys: Ints, bits: int, table: Codes, distinct: Ints, codes: Codes) -> None:
    """Fill in the codes. `table` is an open hash table of places in `distinct`, from 1."""
    count = 0
    for row, key in enumerate(keys):
        if key == NOBODY:
            codes[row] = NOBODY
            continue
        cell = (key * _MULTIPLIER >> (64 - bits)) & (len(table) - 1)
        while table[cell] and distinct[table[cell]] != key:
            cell = (cell + 1) & (len(table) - 1)
        if not table[cell]:
            count += 1
            table[cell] = count
            distinct[count] = key
        codes[row] = table[cell] - 1


class EntityCodes:
    """The codes of a typed frame's entities. Each column is hashed once, when first needed."""

    def __init__(self, frame: pl.DataFrame, schema: Schema) -> None:
        self._frame = frame
        self._schema = schema
        self._keys: dict[str, Ints] = {}

    def __call__(self, entity: Entity) -> Codes:
        return dense_codes(entity_keys(entity, self._schema, self.keys_of))

    def keys_of(self, name: str) -> Ints:
        if name not in self._keys:
            self._keys[name] = frame_keys(self._frame, name, self._schema)
        return self._keys[name]
