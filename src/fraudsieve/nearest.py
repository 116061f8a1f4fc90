"""Exact nearest neighbours, by a depth-first search of a k-d tree. All distances are squared."""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.kd_tree import BLOCK_SIZE, ROOT, KDTree, Points, arrange_in_blocks
from fraudsieve.kernels import bare_kernel, batches, in_parallel, summing_kernel

QUERIES_PER_TASK = 256
NEVER_NEAR_ENOUGH = -1.0
_MAX_DEPTH = 64
_FEATURES_PER_CHECK = 8


class SearchBuffers(NamedTuple):
    """Arrays that one thread reuses: a stack of nodes to visit, and one block's distances."""

    node: Ints
    first_block: Ints
    end_block: Ints
    box_distance: Floats
    lane_distance: Points

    @classmethod
    def allocate(cls, tree: KDTree) -> "SearchBuffers":
        """Make buffers for any tree with this one's type of coordinates."""
        return cls(
            node=np.empty(_MAX_DEPTH, np.int64),
            first_block=np.empty(_MAX_DEPTH, np.int64),
            end_block=np.empty(_MAX_DEPTH, np.int64),
            box_distance=np.empty(_MAX_DEPTH),
            lane_distance=np.empty(BLOCK_SIZE, tree.blocks.dtype),
        )


def nearest(points: Points, queries: Points, count: int) -> Ints:
    """Find the positions of each query's `count` nearest points, nearest first."""
    blocks, order = arrange_in_blocks(points)
    return order[nearest_slots(KDTree.from_blocks(blocks), queries, count)]


def nearest_slots(tree: KDTree, queries: Points, count: int) -> Ints:
    """Find the slots of each query's `count` nearest points in the tree, nearest first."""
    queries = np.require(queries, tree.blocks.dtype, ["C_CONTIGUOUS", "WRITEABLE"])
    slots = np.zeros((len(queries), count), np.int64)

    def search_batch(batch: slice) -> None:
        distances = np.full(slots[batch].shape, np.inf)
        _search_all(tree, queries[batch], distances, slots[batch], SearchBuffers.allocate(tree))

    in_parallel(search_batch, batches(len(queries), QUERIES_PER_TASK))
    return slots


@bare_kernel
def _search_all(
    tree: KDTree, queries: Points, distances: Floats, slots: Ints, buffers: SearchBuffers
) -> None:
    n_blocks = len(tree.blocks)
    for i in range(len(queries)):
        search(tree, queries[i], distances[i], slots[i], NEVER_NEAR_ENOUGH, n_blocks, buffers)


@bare_kernel
def search(
    tree: KDTree,
    query: Points,
    distances: Floats,
    slots: Ints,
    near_enough: float,
    max_blocks: int,
    buffers: SearchBuffers,
) -> None:
    """Lower `distances`, which rise, to those of the nearest points, and note their `slots`.

    The search visits the nearer child first, and skips a node whose box lies beyond the last of
    `distances`. It stops early once all are within `near_enough`, or after `max_blocks` blocks.
    """
    last = len(distances) - 1
    n_waiting = _push(buffers, 0, ROOT, 0, len(tree.blocks), 0.0)
    while n_waiting and max_blocks and distances[last] > near_enough:
        n_waiting -= 1
        if buffers.box_distance[n_waiting] >= distances[last]:
            continue
        node = buffers.node[n_waiting]
        start = buffers.first_block[n_waiting]
        end = buffers.end_block[n_waiting]
        if end - start > 1:
            middle = (start + end) // 2
            to_left = _box_distance(tree.low, tree.high, 2 * node, query)
            to_right = _box_distance(tree.low, tree.high, 2 * node + 1, query)
            if to_left <= to_right:
                n_waiting = _push(buffers, n_waiting, 2 * node + 1, middle, end, to_right)
                n_waiting = _push(buffers, n_waiting, 2 * node, start, middle, to_left)
            else:
                n_waiting = _push(buffers, n_waiting, 2 * node, start, middle, to_left)
                n_waiting = _push(buffers, n_waiting, 2 * node + 1, middle, end, to_right)
            continue
        max_blocks -= 1
        if _measure_block(tree.blocks, start, query, distances[last], buffers.lane_distance):
            for lane in range(BLOCK_SIZE):
                distance = buffers.lane_distance[lane]
                if distance < distances[last]:
                    _insert(distances, slots, distance, start * BLOCK_SIZE + lane)


@bare_kernel
def _push(
    buffers: SearchBuffers, size: int, node: int, first_block: int, end_block: int, distance: float
) -> int:
    """Put a node on a stack of this size, and return the new size."""
    buffers.node[size] = node
    buffers.first_block[size] = first_block
    buffers.end_block[size] = end_block
    buffers.box_distance[size] = distance
    return size + 1


@bare_kernel
def _insert(distances: Floats, slots: Ints, distance: float, slot: int) -> None:
    """Insert a point among the nearest in order of distance, and drop the farthest."""
    i = len(distances) - 1
    while i and distance < distances[i - 1]:
        distances[i] = distances[i - 1]
        slots[i] = slots[i - 1]
        i -= 1
    distances[i] = distance
    slots[i] = slot


@bare_kernel
def _measure_block(
    blocks: Points, block: int, query: Points, limit: float, lane_distance: Points
) -> bool:
    """Sum each lane's distance, and return whether any is below the limit. Stop once none is."""
    for lane in range(BLOCK_SIZE):
        lane_distance[lane] = 0
    for feature in range(len(query)):
        value = query[feature]
        for lane in range(BLOCK_SIZE):
            gap = blocks[block, feature, lane] - value
            lane_distance[lane] += gap * gap
        if (len(query) - feature) % _FEATURES_PER_CHECK == 1:  # always after the last feature
            any_below = False
            for lane in range(BLOCK_SIZE):
                any_below |= lane_distance[lane] < limit
            if not any_below:
                return False
    return True


@summing_kernel
def _box_distance(lows: Points, highs: Points, node: int, query: Points) -> float:
    """Compute the distance to a node's box, a shade low so that rounding hides no point."""
    total = query[0] - query[0]  # a zero of the query's own type
    for feature in range(len(query)):
        value = query[feature]
        low = lows[node, feature]
        high = highs[node, feature]
        capped = high if value > high else value
        gap = value - (low if value < low else capped)
        total += gap * gap
    return float(total * 0.9999)
