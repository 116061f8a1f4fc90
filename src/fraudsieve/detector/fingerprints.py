"""Recognising the rows that a model was fitted on, without keeping them or their ids."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.durations import SECOND

Fingerprints = NDArray[np.uint32]


def fingerprints(rows: int, time: Ints | None, columns: Iterable[Floats]) -> Fingerprints:
    """32 bits for each row, from its time and inputs. Saved models depend on this very hash."""
    state = np.zeros(rows, np.uint64) if time is None else (time // SECOND).astype(np.uint64)
    for column in columns:
        bits = np.nan_to_num(column, nan=-1e38).astype(np.float32).view(np.uint32)
        state = _scramble(state) + bits
    return (_scramble(_scramble(state)) >> 32).astype(np.uint32)


def _scramble(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return (state ^ (state >> 29)) * np.uint64(0xBF58476D1CE4E5B9)
