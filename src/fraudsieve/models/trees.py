"""An ensemble of trees as plain arrays, with the kernels that score and explain it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Codes, Flags, Floats, Matrix
from fraudsieve.kernels import batches, in_parallel, kernel
from fraudsieve.models.soundness import is_array

_SMOOTHING = 0.003  # keeps the log-odds of a unanimous vote finite
_ROWS_PER_TASK = 4096
_LANES = 16  # rows that walk a tree side by side, so that the processor overlaps their steps


class TreeEnsemble(NamedTuple):
    """Trees whose leaves add up to a margin, with the nodes of all of them in one list.

    A split's two children stand side by side, somewhere after it. A leaf leads to itself.
    """

    roots: Codes
    feature: Codes
    threshold: NDArray[np.float32]
    """A value above it goes to the right child. It is infinite at a leaf."""
    blank_goes_right: Flags
    left: Codes
    """The left child, or at a leaf the leaf itself."""
    value: Floats
    """What a leaf adds to the margin; at a split, the mean of that over its training rows."""

    def predict(self, matrix: Matrix) -> Floats:
        """Compute each row's margin, which is higher for rows more like fraud."""
        margins = np.zeros(len(matrix))
        in_parallel(
            lambda batch: _add_leaf_values(self, matrix[batch], margins[batch]),
            batches(len(matrix), _ROWS_PER_TASK),
        )
        return margins

    def contributions(self, matrix: Matrix) -> Floats:
        """Compute how far each feature moved each row's margin, along the row's paths."""
        contributions = np.zeros(matrix.shape)
        in_parallel(
            lambda batch: _add_path_changes(self, matrix[batch], contributions[batch]),
            batches(len(matrix), _ROWS_PER_TASK),
        )
        return contributions

    def is_sound(self, width: int) -> bool:
        """Tell whether every walk ends and stays inside the arrays, which no kernel checks."""
        if not self._has_arrays():
            return False
        nodes = np.arange(len(self.left))
        is_leaf = (self.left == nodes) & np.isposinf(self.threshold) & ~self.blank_goes_right
        is_split = (self.left > nodes) & (self.left < len(nodes) - 1)
        return bool(
            (is_leaf | is_split).all()
            and ((self.feature >= 0) & (self.feature < width)).all()
            and np.isfinite(self.value).all()
            and len(self.roots) > 0
            and np.isin(self.roots, nodes).all()
        )

    def _has_arrays(self) -> bool:
        return (
            is_array(self.roots, np.int32, (None,))
            and is_array(self.left, np.int32, (None,))
            and is_array(self.feature, np.int32, self.left.shape)
            and is_array(self.threshold, np.float32, self.left.shape)
            and is_array(self.blank_goes_right, np.bool_, self.left.shape)
            and is_array(self.value, np.float64, self.left.shape)
        )


class Forest(TreeEnsemble):
    """Trees whose leaves add up to the share of votes for fraud."""

    def vote_share(self, matrix: Matrix) -> Floats:
        """Compute each row's share of votes for fraud."""
        return self._ensemble().predict(matrix)

    def predict(self, matrix: Matrix) -> Floats:
        """Compute each row's margin, which is the log-odds of its share of votes."""
        share = self.vote_share(matrix)
        return np.log((share + _SMOOTHING) / (1 - share + _SMOOTHING))

    def contributions(self, matrix: Matrix) -> Floats:
        """Compute how far each feature moved each row's share of votes."""
        return self._ensemble().contributions(matrix)

    def is_sound(self, width: int) -> bool:
        """Tell whether the trees are sound, and their votes add up to a share."""
        if not super().is_sound(width):
            return False
        whole_vote = np.nextafter(1, 2) / len(self.roots)
        return bool(((self.value >= 0) & (self.value <= whole_vote)).all())

    def _ensemble(self) -> TreeEnsemble:
        """Give the same arrays in the one type for which the kernels are compiled."""
        return TreeEnsemble(*self)


@kernel
def _child(trees: TreeEnsemble, node: np.uint32, matrix: Matrix, row: int) -> np.uint32:
    value = matrix[np.uint32(row), np.uint32(trees.feature[node])]
    goes_right = (value > trees.threshold[node]) | (np.isnan(value) & trees.blank_goes_right[node])
    return np.uint32(trees.left[node] + goes_right)


@kernel
def _add_leaf_values(trees: TreeEnsemble, matrix: Matrix, margins: Floats) -> None:
    """Walk a few rows down each tree in step, until none of them moves any more."""
    nodes = np.empty(_LANES, np.uint32)
    for start in range(0, len(matrix), _LANES):
        n_lanes = min(_LANES, len(matrix) - start)
        for root in trees.roots:
            for lane in range(n_lanes):
                nodes[lane] = root
            any_moved = True
            while any_moved:
                any_moved = False
                for lane in range(n_lanes):
                    child = _child(trees, nodes[lane], matrix, start + lane)
                    any_moved |= child != nodes[lane]
                    nodes[lane] = child
            for lane in range(n_lanes):
                margins[start + lane] += trees.value[nodes[lane]]


@kernel
def _add_path_changes(trees: TreeEnsemble, matrix: Matrix, contributions: Floats) -> None:
    """Credit each step's change in value to the feature on which the node splits."""
    for row in range(len(matrix)):
        for root in trees.roots:
            node = np.uint32(root)
            while trees.left[node] != node:
                child = _child(trees, node, matrix, row)
                contributions[row, trees.feature[node]] += trees.value[child] - trees.value[node]
                node = child
