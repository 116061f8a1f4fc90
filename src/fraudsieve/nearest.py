"""Exact nearest neighbours: a k-d tree whose leaves are blocks of rows, measured side by side."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.kernels import bare_kernel, batches, in_parallel, kernel, summing_kernel

BLOCK = 64
BATCH = 256  # rows in one thread's task
_SAMPLE = 256  # rows that show in which feature a node spreads most

Points = NDArray[Any]


class Tree(NamedTuple):
    """Node 1 holds all blocks, and nodes 2n and 2n + 1 the halves of node n's."""

    blocks: Points
    """In the shape (blocks, features, 64), padded with infinity."""
    boxes: Points
    """Each node's lowest and highest values, in the shape (nodes, 2, features)."""

    @classmethod
    def over(cls, blocks: Points) -> "Tree":
        nodes = 2 << max(len(blocks) - 1, 0).bit_length()
        tree = cls(blocks, np.empty((nodes, 2, blocks.shape[1]), blocks.dtype))
        _measure_boxes(tree)
        return tree


def in_blocks(points: Points) -> tuple[Points, Ints]:
    """The points with near ones together, and which point stands in each lane."""
    points, order = np.ascontiguousarray(points), np.arange(len(points))
    blocks = np.full((-(-len(points) // BLOCK), points.shape[1], BLOCK), np.inf, points.dtype)
    _arrange(points, order, blocks)
    return blocks, order


def nearest(points: Points, queries: Points, count: int) -> Ints:
    """The positions of each query's nearest points, nearest first."""
    blocks, order = in_blocks(points)
    tree, queries = Tree.over(blocks), np.ascontiguousarray(queries, blocks.dtype)
    return order[nearest_lanes(tree, queries, count)]


def nearest_lanes(tree: Tree, queries: Points, count: int) -> Ints:
    lanes = np.zeros((len(queries), count), np.int64)
    in_parallel(lambda part: _each(tree, queries[part], lanes[part]), batches(len(lanes), BATCH))
    return lanes


class Room(NamedTuple):
    """What one thread searches in."""

    squares: Points
    nodes: Ints
    reach: Floats

    @classmethod
    def of(cls, tree: Tree) -> "Room":
        return cls(np.empty(BLOCK, tree.blocks.dtype), np.empty((64, 3), np.int64), np.empty(64))


def _each(tree: Tree, queries: Points, lanes: Ints) -> None:
    _search_each(tree, queries, np.full(lanes.shape, np.inf), lanes, Room.of(tree))


@bare_kernel
def _search_each(tree: Tree, queries: Points, least: Floats, lanes: Ints, room: Room) -> None:
    for row in range(len(queries)):
        search(tree, queries[row], least[row], lanes[row], -1.0, len(tree.blocks), room)


@bare_kernel
def search(
    tree: Tree, query: Points, least: Floats, lanes: Ints, enough: float, most: int, room: Room
) -> None:
    """Lower `least`, which holds rising squared distances, to those of the nearest points.

    It stops once all are within `enough`, or after the `most` blocks that seem nearest.
    """
    nodes, reach, squares, last = room.nodes, room.reach, room.squares, len(least) - 1
    nodes[0, 0], nodes[0, 1], nodes[0, 2], reach[0] = 1, 0, len(tree.blocks), 0
    waiting = 1
    while waiting and most and least[last] > enough:
        waiting -= 1
        node, start, end = nodes[waiting, 0], nodes[waiting, 1], nodes[waiting, 2]
        if reach[waiting] >= least[last]:
            continue
        if end - start > 1:
            edges = start, (start + end) // 2, end
            gaps = _gap(tree.boxes, 2 * node, query), _gap(tree.boxes, 2 * node + 1, query)
            for half in (1, 0) if gaps[0] <= gaps[1] else (0, 1):
                nodes[waiting, 0], reach[waiting] = 2 * node + half, gaps[half]
                nodes[waiting, 1], nodes[waiting, 2] = edges[half], edges[half + 1]
                waiting += 1
            continue
        most -= 1
        if not _any_within(tree.blocks, start, query, least[last], squares):
            continue
        for lane in range(BLOCK):
            if squares[lane] < least[last]:
                place = last
                while place and squares[lane] < least[place - 1]:
                    least[place], lanes[place] = least[place - 1], lanes[place - 1]
                    place -= 1
                least[place], lanes[place] = squares[lane], start * BLOCK + lane


@bare_kernel
def _any_within(blocks: Points, block: int, query: Points, limit: float, squares: Points) -> bool:
    """Sum a block's squared distances, and give up once all have reached the limit."""
    for lane in range(BLOCK):
        squares[lane] = 0
    for feature in range(len(query)):
        value = query[feature]
        for lane in range(BLOCK):
            gap = blocks[block, feature, lane] - value
            squares[lane] += gap * gap
        if (len(query) - feature) % 8 == 1:
            within = False
            for lane in range(BLOCK):
                within |= squares[lane] < limit
            if not within:
                return False
    return True


@summing_kernel
def _gap(boxes: Points, node: int, query: Points) -> float:
    """The squared distance to a node's box, a shade low so that rounding hides no point."""
    total = query[0] - query[0]
    for feature in range(len(query)):
        value, low, high = query[feature], boxes[node, 0, feature], boxes[node, 1, feature]
        gap = value - (low if value < low else high if value > high else value)
        total += gap * gap
    return float(total * 0.9999)


@kernel
def _arrange(points: Points, order: Ints, blocks: Points) -> None:
    spans, keys = [(0, len(blocks))], np.empty(len(points), points.dtype)
    sums, squares = np.empty(points.shape[1]), np.empty(points.shape[1])
    while spans:
        start, end = spans.pop()
        first, last = start * BLOCK, min(end * BLOCK, len(order))
        if end - start <= 1:
            for place in range(first, last):
                for feature in range(points.shape[1]):
                    blocks[start, feature, place - first] = points[order[place], feature]
            continue
        sums[:] = squares[:] = 0
        sample = order[first : last : (last - first) // _SAMPLE + 1]
        for row in sample:
            for feature in range(points.shape[1]):
                offset = points[row, feature] - points[sample[0], feature]
                sums[feature] += offset
                squares[feature] += offset * offset
        widest, middle = np.argmax(squares - sums * sums / len(sample)), (start + end) // 2
        for place in range(first, last):
            keys[place] = points[order[place], widest]
        _select(keys, order, first, last - 1, middle * BLOCK)
        spans.extend([(middle, end), (start, middle)])


@kernel
def _select(keys: Points, order: Ints, low: int, high: int, wanted: int) -> None:
    """Hoare's selection, which moves `order` with the keys and is not slowed by equal ones."""
    while low < high:
        pivot, i, j = keys[wanted], low, high
        while i <= j:
            while keys[i] < pivot:
                i += 1
            while keys[j] > pivot:
                j -= 1
            if i <= j:
                keys[i], keys[j], order[i], order[j] = keys[j], keys[i], order[j], order[i]
                i, j = i + 1, j - 1
        low, high = i if j < wanted else low, j if wanted < i else high


@kernel
def _measure_boxes(tree: Tree) -> None:
    tree.boxes[:, 0], tree.boxes[:, 1] = np.inf, -np.inf
    for block in range(len(tree.blocks)):
        node, start, end = 1, 0, len(tree.blocks)
        while end - start > 1:
            middle = (start + end) // 2
            node = 2 * node + (block >= middle)
            start, end = (middle, end) if block >= middle else (start, middle)
        for feature in range(tree.blocks.shape[1]):
            low, high = np.inf, -np.inf
            for value in tree.blocks[block, feature]:
                low, high = min(low, value), max(high, value if value < np.inf else low)
            tree.boxes[node, 0, feature], tree.boxes[node, 1, feature] = low, high
    for node in range(len(tree.boxes) - 1, 1, -1):
        for feature in range(tree.blocks.shape[1]):
            own, parent = tree.boxes[node, :, feature], tree.boxes[node // 2, :, feature]
            parent[0], parent[1] = min(parent[0], own[0]), max(parent[1], own[1])
