"""The exact vote of the five nearest training rows, without visiting most of them.

A row has v votes for fraud if its v-th nearest fraud is nearer than its (6 - v)-th nearest genuine
row. A glance at some near genuine rows settles that for most. A tie goes to the genuine row.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.kernels import batches, in_parallel, kernel
from fraudsieve.nearest import BATCH, BLOCK, Points, Room, Tree, in_blocks, nearest_lanes, search

K = 5
_GLANCE = 3  # blocks


class _Classes(NamedTuple):
    """Each class's rows, as the blocks of a `Tree`."""

    frauds: Points
    genuine: Points


class Neighbours(_Classes):
    @classmethod
    def of(cls, matrix: NDArray[Any], fraud: Flags) -> "Neighbours":
        # Shuffled, so that a saved model does not show in which order its rows came.
        order = np.random.default_rng(0).permutation(len(fraud))
        classes = order[fraud[order]], order[~fraud[order]]
        return cls(*(in_blocks(matrix[rows])[0] for rows in classes))

    @cached_property
    def _trees(self) -> tuple[Tree, Tree]:
        return Tree.over(self.frauds), Tree.over(self.genuine)

    def has_votes(self, matrix: NDArray[Any], votes: int) -> Flags:
        """Whether at least this many of each row's five nearest neighbours are frauds."""
        # Near rows go one after another, and so find the blocks they need in the cache.
        order, trees = in_blocks(matrix.astype(self.frauds.dtype))[1], self._trees
        rows = np.array(matrix[order], self.frauds.dtype, order="C")
        answers = np.empty(len(rows), np.bool_)
        in_parallel(
            lambda part: _answer(*trees, rows[part], votes, Room.of(trees[0]), answers[part]),
            batches(len(rows), BATCH),
        )
        return answers[np.argsort(order)]

    def votes(self, matrix: NDArray[Any]) -> Ints:
        """How many of each row's five nearest neighbours are frauds."""
        votes = np.zeros(len(matrix), np.int64)
        for count in range(K):
            rows = np.flatnonzero(votes == count)
            votes[rows] += self.has_votes(matrix[rows], count + 1)
        return votes

    def predict(self, matrix: NDArray[Any]) -> Floats:
        votes = self.votes(matrix)
        return np.asarray(np.log((votes + 0.1) / (K - votes + 0.1)))

    def contributions(self, matrix: NDArray[Any]) -> Floats:
        """How much nearer each feature is to the nearest fraud's than to the nearest genuine's."""

        def gaps(tree: Tree) -> Floats:
            lanes = nearest_lanes(tree, np.array(matrix, tree.blocks.dtype, order="C"), 1)[:, 0]
            return np.asarray((matrix - tree.blocks[lanes // BLOCK, :, lanes % BLOCK]) ** 2)

        from_fraud, from_genuine = map(gaps, self._trees)
        return np.asarray(from_genuine - from_fraud)

    def is_sound(self, width: int) -> bool:
        return all(len(blocks) and blocks.shape[1:] == (width, BLOCK) for blocks in self)


@kernel
def _answer(frauds: Tree, genuine: Tree, rows: Points, votes: int, room: Room, out: Flags) -> None:
    to_fraud, to_genuine, lanes = np.empty(votes), np.empty(K + 1 - votes), np.empty(K, np.int64)
    for row, query in enumerate(rows):
        to_genuine[:] = np.inf
        search(genuine, query, to_genuine, lanes, -1.0, _GLANCE, room)
        to_fraud[:] = to_genuine[-1]
        search(frauds, query, to_fraud, lanes, -1.0, len(frauds.blocks), room)
        out[row] = to_fraud[-1] < to_genuine[-1]
        if out[row]:
            to_genuine[:] = np.nextafter(to_fraud[-1], np.inf)
            search(genuine, query, to_genuine, lanes, to_fraud[-1], len(genuine.blocks), room)
            out[row] = to_fraud[-1] < to_genuine[-1]
