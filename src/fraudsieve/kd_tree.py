"""A k-d tree whose leaves are blocks of points, which vector instructions measure at once.

The tree is implicit in the order of the blocks. Node 1 holds them all, and nodes 2n and 2n + 1 hold
the first and the second half of node n's. A point's *slot* is its block x BLOCK_SIZE + its lane.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Ints
from fraudsieve.kernels import kernel

BLOCK_SIZE = 64
ROOT = 1
_SAMPLE_SIZE = 256  # points that show in which feature a node spreads most

Points = NDArray[Any]
"""Coordinates of 32 or 64 bits."""


class KDTree(NamedTuple):
    """Points in blocks, and the bounding box of each node."""

    blocks: Points
    """In the shape (blocks, features, BLOCK_SIZE), padded with infinity."""
    low: Points
    """Each node's lowest values, in the shape (nodes, features)."""
    high: Points
    """Each node's highest values."""

    @classmethod
    def from_blocks(cls, blocks: Points) -> "KDTree":
        """Build the tree over blocks that `arrange_in_blocks` made."""
        n_blocks, n_features, _ = blocks.shape
        n_nodes = 2 << max(n_blocks - 1, 0).bit_length()
        tree = cls(
            blocks,
            low=np.full((n_nodes, n_features), np.inf, blocks.dtype),
            high=np.full((n_nodes, n_features), -np.inf, blocks.dtype),
        )
        _measure_boxes(tree)
        return tree

    def points_at(self, slots: Ints) -> Points:
        """Return the points in these slots, in the shape (slots, features)."""
        block, lane = np.divmod(slots, BLOCK_SIZE)
        return self.blocks[block, :, lane]


def arrange_in_blocks(points: Points) -> tuple[Points, Ints]:
    """Put near points together. Return the blocks, and which point stands in each slot."""
    n_points, n_features = points.shape
    n_blocks = (n_points + BLOCK_SIZE - 1) // BLOCK_SIZE
    blocks = np.full((n_blocks, n_features, BLOCK_SIZE), np.inf, points.dtype)
    order = np.arange(n_points)
    _fill_blocks(np.ascontiguousarray(points), order, blocks)
    return blocks, order


@kernel
def _fill_blocks(points: Points, order: Ints, blocks: Points) -> None:
    """Halve each range of blocks along its widest feature, until a range is one block."""
    n_features = points.shape[1]
    keys = np.empty(len(points), points.dtype)
    block_ranges = [(0, len(blocks))]
    while block_ranges:
        first_block, end_block = block_ranges.pop()
        start = first_block * BLOCK_SIZE
        end = min(end_block * BLOCK_SIZE, len(order))
        if end_block - first_block <= 1:
            for slot in range(start, end):
                for feature in range(n_features):
                    blocks[first_block, feature, slot - start] = points[order[slot], feature]
            continue
        stride = (end - start) // _SAMPLE_SIZE + 1
        widest = _widest_feature(points, order[start:end:stride])
        for slot in range(start, end):
            keys[slot] = points[order[slot], widest]
        middle_block = (first_block + end_block) // 2
        _quickselect(keys, order, start, end - 1, middle_block * BLOCK_SIZE)
        block_ranges.append((middle_block, end_block))
        block_ranges.append((first_block, middle_block))


@kernel
def _widest_feature(points: Points, sample: Ints) -> int:
    """Find the feature with the greatest variance among the sampled points."""
    sums = np.zeros(points.shape[1])
    squares = np.zeros(points.shape[1])
    for point in sample:
        for feature in range(points.shape[1]):
            offset = points[point, feature] - points[sample[0], feature]
            sums[feature] += offset
            squares[feature] += offset * offset
    return int(np.argmax(squares - sums * sums / len(sample)))


@kernel
def _quickselect(keys: Points, order: Ints, low: int, high: int, target: int) -> None:
    """Move smaller keys before position `target` and greater ones after it, and `order` with them.

    This is Hoare's algorithm, which equal keys do not slow down.
    """
    while low < high:
        pivot = keys[target]
        i = low
        j = high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j] = keys[j], keys[i]
                order[i], order[j] = order[j], order[i]
                i += 1
                j -= 1
        if j < target:
            low = i
        if target < i:
            high = j


@kernel
def _measure_boxes(tree: KDTree) -> None:
    """Fit each leaf's box around its points, and each other node's around its children's."""
    n_blocks, n_features, _ = tree.blocks.shape
    for block in range(n_blocks):
        leaf = _leaf_of(block, n_blocks)
        for feature in range(n_features):
            low = np.inf
            high = -np.inf
            for value in tree.blocks[block, feature]:
                if value < np.inf:  # else it is padding
                    low = min(low, value)
                    high = max(high, value)
            tree.low[leaf, feature] = low
            tree.high[leaf, feature] = high
    for node in range(len(tree.low) - 1, ROOT, -1):
        parent = node // 2
        for feature in range(n_features):
            tree.low[parent, feature] = min(tree.low[parent, feature], tree.low[node, feature])
            tree.high[parent, feature] = max(tree.high[parent, feature], tree.high[node, feature])


@kernel
def _leaf_of(block: int, n_blocks: int) -> int:
    node = ROOT
    first_block = 0
    end_block = n_blocks
    while end_block - first_block > 1:
        middle_block = (first_block + end_block) // 2
        if block < middle_block:
            node = 2 * node
            end_block = middle_block
        else:
            node = 2 * node + 1
            first_block = middle_block
    return node
