"""The exact vote of the five nearest training rows, without visiting most of them.

A row has at least v votes for fraud if its v-th nearest fraud is nearer than its (6 - v)-th nearest
genuine row. A look at a few blocks of near genuine rows rules that out for most rows, and only the
rest need a full search of the large class. A tie goes to the genuine row.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.kd_tree import BLOCK_SIZE, KDTree, Points, arrange_in_blocks
from fraudsieve.kernels import batches, in_parallel, kernel
from fraudsieve.models.soundness import is_array
from fraudsieve.nearest import (
    NEVER_NEAR_ENOUGH,
    QUERIES_PER_TASK,
    SearchBuffers,
    nearest_slots,
    search,
)

N_NEIGHBOURS = 5
_FIRST_LOOK_BLOCKS = 3
_SMOOTHING = 0.1  # keeps the log-odds of a unanimous vote finite


class _NeighbourArrays(NamedTuple):
    """Each class's training rows, as the blocks of a `KDTree`."""

    frauds: Points
    genuine: Points


class Neighbours(_NeighbourArrays):
    """A predictor that counts the frauds among a row's nearest training rows."""

    @classmethod
    def fit(cls, matrix: NDArray[Any], fraud: Flags) -> "Neighbours":
        """Keep the training rows, shuffled so that a saved model does not show their order."""
        order = np.random.default_rng(0).permutation(len(fraud))
        frauds, _ = arrange_in_blocks(matrix[order[fraud[order]]])
        genuine, _ = arrange_in_blocks(matrix[order[~fraud[order]]])
        return cls(frauds, genuine)

    @cached_property
    def _fraud_tree(self) -> KDTree:
        return KDTree.from_blocks(self.frauds)

    @cached_property
    def _genuine_tree(self) -> KDTree:
        return KDTree.from_blocks(self.genuine)

    def has_votes(self, matrix: NDArray[Any], min_votes: int) -> Flags:
        """Tell for each row whether at least this many of its nearest neighbours are frauds."""
        frauds = self._fraud_tree
        genuine = self._genuine_tree
        # Near rows go one after another, and so find the blocks they need in the cache.
        _, order = arrange_in_blocks(matrix.astype(self.frauds.dtype))
        queries = np.array(matrix[order], self.frauds.dtype, order="C")
        answers = np.empty(len(queries), np.bool_)

        def check_batch(batch: slice) -> None:
            buffers = SearchBuffers.allocate(frauds)
            _check_votes(frauds, genuine, queries[batch], min_votes, buffers, answers[batch])

        in_parallel(check_batch, batches(len(queries), QUERIES_PER_TASK))
        return answers[np.argsort(order)]

    def votes(self, matrix: NDArray[Any]) -> Ints:
        """Count the frauds among each row's nearest neighbours."""
        votes = np.zeros(len(matrix), np.int64)
        for count in range(N_NEIGHBOURS):
            undecided = np.flatnonzero(votes == count)
            votes[undecided] += self.has_votes(matrix[undecided], count + 1)
        return votes

    def predict(self, matrix: NDArray[Any]) -> Floats:
        """Compute each row's margin, which is the log-odds of its votes."""
        votes = self.votes(matrix)
        return np.asarray(np.log((votes + _SMOOTHING) / (N_NEIGHBOURS - votes + _SMOOTHING)))

    def contributions(self, matrix: NDArray[Any]) -> Floats:
        """Compute how much nearer each feature is to the nearest fraud than to a genuine row."""
        to_fraud = _squared_gaps_to_nearest(self._fraud_tree, matrix)
        to_genuine = _squared_gaps_to_nearest(self._genuine_tree, matrix)
        return to_genuine - to_fraud

    def is_sound(self, width: int) -> bool:
        """Tell whether both classes have blocks of one type, with points of this many features."""
        shape = (None, width, BLOCK_SIZE)
        for dtype in (np.float32, np.float64):
            if is_array(self.frauds, dtype, shape) and is_array(self.genuine, dtype, shape):
                return _holds_points(self.frauds) and _holds_points(self.genuine)
        return False


def _holds_points(blocks: Points) -> bool:
    """Tell whether each block starts with a point, and has only points and padding."""
    is_point = np.isfinite(blocks).all(axis=1)
    is_padding = (blocks == np.inf).all(axis=1)
    starts_with_points = np.isfinite(blocks[:, :, 0]).all()
    return bool(blocks.size and starts_with_points and (is_point | is_padding).all())


def _squared_gaps_to_nearest(tree: KDTree, matrix: NDArray[Any]) -> Floats:
    slots = nearest_slots(tree, matrix, 1)[:, 0]
    return np.asarray((matrix - tree.points_at(slots)) ** 2)


@kernel
def _check_votes(
    frauds: KDTree,
    genuine: KDTree,
    queries: Points,
    min_votes: int,
    buffers: SearchBuffers,
    answers: Flags,
) -> None:
    to_frauds = np.empty(min_votes)
    to_genuine = np.empty(N_NEIGHBOURS + 1 - min_votes)
    slots = np.empty(N_NEIGHBOURS, np.int64)
    for i, query in enumerate(queries):
        # Some near genuine rows bound how far away the frauds may be.
        to_genuine[:] = np.inf
        search(genuine, query, to_genuine, slots, NEVER_NEAR_ENOUGH, _FIRST_LOOK_BLOCKS, buffers)
        to_frauds[:] = to_genuine[-1]
        search(frauds, query, to_frauds, slots, NEVER_NEAR_ENOUGH, len(frauds.blocks), buffers)
        if to_frauds[-1] < to_genuine[-1]:
            # The frauds win so far. Look among all genuine rows for enough that are as near.
            to_genuine[:] = np.nextafter(to_frauds[-1], np.inf)
            search(genuine, query, to_genuine, slots, to_frauds[-1], len(genuine.blocks), buffers)
        answers[i] = to_frauds[-1] < to_genuine[-1]
