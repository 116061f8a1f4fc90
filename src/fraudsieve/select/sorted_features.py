"""The training rows of a tree, sorted once by each feature so that no node has to sort them.

The best threshold never lies between two neighbouring values that belong to the same class. Such
values are merged into a *run*, and a tree then needs to know only in which run each row lies.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Ints, Matrix
from fraudsieve.kernels import bare_kernel, in_parallel

UInts = NDArray[np.uint32]

_BOTH_CLASSES = 0b11  # one bit for genuine rows, and one for frauds


class SortedFeatures(NamedTuple):
    """Each feature's order of the rows. All arrays but `n_runs` have the shape (features, rows)."""

    rank: UInts
    """Each row's position in `values`."""
    values: Matrix
    """The feature's values, in rising order."""
    run: UInts
    """Each row's run."""
    run_end: UInts
    """The last rank of each run."""
    n_runs: Ints


def sort_features(matrix: Matrix, fraud: Flags, *, merge_runs: bool) -> SortedFeatures:
    """Sort the rows by each feature. Without `merge_runs`, each distinct value is a run."""
    n_rows, n_features = matrix.shape
    shape = (n_features, n_rows)
    features = SortedFeatures(
        rank=np.empty(shape, np.uint32),
        values=np.empty(shape, np.float32),
        run=np.empty(shape, np.uint32),
        run_end=np.empty(shape, np.uint32),
        n_runs=np.empty(n_features, np.int64),
    )

    def sort(feature: int) -> None:
        values = np.ascontiguousarray(matrix[:, feature])
        _number_runs(features, feature, values, np.argsort(values), fraud, merge_runs)

    in_parallel(sort, range(n_features))
    if features.n_runs.max() <= 2**16:  # trees wait for memory more than for anything else
        return features._replace(run=features.run.astype(np.uint16))
    return features


@bare_kernel
def _number_runs(
    features: SortedFeatures,
    feature: int,
    values: Matrix,
    order: Ints,
    fraud: Flags,
    merge_runs: bool,
) -> None:
    """Fill in one feature's arrays, taking one group of equal values at a time."""
    run = -1
    previous_classes = 0
    start = 0
    while start < len(order):
        end = start
        classes = 0
        while end < len(order) and values[order[end]] == values[order[start]]:
            classes |= 1 + fraud[order[end]]
            end += 1
        starts_run = not merge_runs or classes == _BOTH_CLASSES or classes != previous_classes
        run += starts_run
        for rank in range(start, end):
            row = order[rank]
            features.rank[feature, row] = rank
            features.run[feature, row] = run
            features.values[feature, rank] = values[row]
        features.run_end[feature, run] = end - 1
        previous_classes = classes
        start = end
    features.n_runs[feature] = run + 1
