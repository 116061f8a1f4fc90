"""One tree for each of many subsets of the features, grown together.

A node finds each feature's best split once, and the subsets that pick the same one share its
children. A node's order of features follows from its path, so a subset gets the same tree whichever
others grow beside it. No tree is kept: the held-out rows travel down with the rows to fit on.
"""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.kernels import bare_kernel, hot_loop, kernel
from fraudsieve.select.split_search import (
    FRAUD,
    MOST_WEIGHT,
    WEIGHT_BITS,
    Columns,
    Counts,
    Rules,
    Tally,
    Words,
    best_split,
)


class Subsets(NamedTuple):
    has: Flags
    """In the shape (subsets, features)."""
    tries: Ints
    """How many of its features each subset looks at in a node."""


class Room(NamedTuple):
    """What one thread works in."""

    entries: Words
    """A stack of nodes, each its genuine entries, its frauds and its held-out rows."""
    spare: Words
    tally: Tally

    @classmethod
    def of(cls, columns: Columns, held: int, subsets: int) -> "Room":
        # A node is copied only for at most half of its subsets, which bounds the stack.
        size = columns.place.shape[1] + held + 1
        stack = np.empty(size * (subsets.bit_length() + 1), np.uint32)
        return cls(stack, np.empty(size, np.uint32), Tally.of(columns))


class _Node(NamedTuple):
    start: int
    genuine_end: int
    fraud_end: int
    end: int
    rows: Counts
    first: int
    last: int
    """Its stretch of the subsets."""
    depth: int
    seed: int
    constant: int
    """A bit for each of the first 62 features that is known to offer no split."""


@kernel
def grow(
    columns: Columns,
    fraud: Flags,
    held: Matrix,
    subsets: Subsets,
    rules: Rules,
    seed: int,
    bootstrap: bool,
    room: Room,
    votes: Floats,
) -> None:
    """Add to `votes`, of shape (subsets, held-out rows), the fraud share of each row's leaf.

    `held` has the shape (features, held-out rows).
    """
    width, entries = len(held), room.entries
    members, picks = np.arange(len(votes)), np.empty(len(votes), np.int64)
    order, takers = np.arange(width), np.zeros(width + 1, np.int64)
    costs, splits = np.empty(width), np.empty((width, 2), np.int64)

    # A task is a node, the split to make of it (-1 to find them), and where its children go.
    root = _root(fraud, held.shape[1], len(votes), seed, bootstrap, room)
    tasks = [(root, -1, 0, 0, 0, root.end)]
    while tasks:
        node, feature, run, left, target, top = tasks.pop()
        if feature >= 0:
            cut = columns.run_end[feature, run]
            for child in _children(columns, held, node, feature, cut, left, target, room):
                if child.rows >= FRAUD and child.end > child.fraud_end:
                    tasks.append((child, -1, 0, 0, 0, top))
            continue

        frauds, genuine = divmod(node.rows, FRAUD)
        can_split = genuine > 0 and frauds > 0 and node.depth < rules.most_depth
        edges, constant = (node.start, node.genuine_end, node.fraud_end), node.constant
        state = node.seed
        for i in range(width):
            state = _next(state)
            other = _below(state, i + 1)
            order[i] = order[other]
            order[other] = i
            costs[i] = np.inf if i < 62 and constant >> i & 1 else np.nan
        for place in range(node.first, node.last):
            subset, pick, least, tried = members[place], width, np.inf, 0
            for i in range(width if can_split else 0):
                f = order[i]
                if subsets.has[subset, f]:
                    if np.isnan(costs[f]):
                        costs[f], splits[f, 0], splits[f, 1] = best_split(
                            columns, f, entries, edges, node.rows, rules, room.tally
                        )
                        constant |= (f < 62 and costs[f] == np.inf) << f % 62
                    if costs[f] < least:
                        pick, least = f, costs[f]
                    tried += 1
                    if tried >= subsets.tries[subset] and pick < width:
                        break
            picks[subset] = pick
            takers[pick] += 1
            if pick == width:
                share = frauds / (frauds + genuine / rules.fraud_weight)
                for i in range(node.fraud_end, node.end):
                    votes[subset, entries[i]] += share

        # The largest group goes first on the stack. It is split last, and so may be split in place.
        takers[width], first = 0, node.first
        in_place = True
        while first < node.last:
            f = int(np.argmax(takers))
            if takers[f] == 0:
                break
            last, takers[f] = first, 0
            for place in range(first, node.last):
                if picks[members[place]] == f:
                    members[place], members[last] = members[last], members[place]
                    last += 1
            group = _Node(*node[:5], first, last, node.depth, node.seed, constant)
            target, after = (node.start, top) if in_place else (top, top + node.end - node.start)
            tasks.append((group, f, splits[f, 0], splits[f, 1], target, after))
            first, in_place = last, False


@bare_kernel
def _root(fraud: Flags, held: int, subsets: int, seed: int, bootstrap: bool, room: Room) -> _Node:
    drawn, entries = room.spare, room.entries
    for row in range(len(fraud)):
        drawn[row] = not bootstrap
    for draw in range(len(fraud) * bootstrap):
        drawn[_below(_next((seed << 32) + draw), len(fraud))] += 1
    end = genuine_end = frauds = 0
    for kind in (False, True):
        genuine_end = end
        for row in range(len(fraud)):
            if fraud[row] == kind:
                weight = int(np.int64(drawn[row]))
                frauds += kind * weight
                while weight > MOST_WEIGHT:
                    entries[end] = row << WEIGHT_BITS | MOST_WEIGHT
                    end, weight = end + 1, weight - MOST_WEIGHT
                entries[end] = row << WEIGHT_BITS | weight
                end += weight > 0
    for row in range(held):
        entries[end + row] = row
    rows = frauds * FRAUD + len(fraud) - frauds
    return _Node(0, genuine_end, end, end + held, rows, 0, subsets, 0, seed, 0)


@bare_kernel
def _children(
    columns: Columns,
    held: Matrix,
    node: _Node,
    feature: int,
    cut: int,
    left_rows: Counts,
    target: int,
    room: Room,
) -> tuple[_Node, _Node]:
    """Write the two children from `target` on. Rows keep their order, which the caches like."""
    entries, spare, line = room.entries, room.spare, np.uint64(feature)
    place, beyond = columns.place[feature], np.uint32(cut + 1)
    ends = node.start, node.genuine_end, node.fraud_end
    left, above, below = _part(place, beyond, entries[ends[0] : ends[1]], entries[target:], spare)
    left_genuine, right_genuine = target + left, ends[1] - ends[0] - left
    outs = entries[left_genuine:], spare[right_genuine:]
    near = _part(place, beyond, entries[ends[1] : ends[2]], *outs)
    left = left_frauds = left_genuine + near[0]
    right = right_frauds = ends[2] - ends[0] - (left - target)
    threshold = np.float64(columns.values[line, np.uint32(beyond + min(above, near[1]))]) / 2
    threshold += np.float64(columns.values[line, np.uint32(beyond + max(below, near[2]))]) / 2
    for i in range(node.fraud_end, node.end):
        row = entries[np.uint64(i)]
        entries[np.uint64(left)] = spare[np.uint64(right)] = row
        is_left = held[line, row] <= threshold
        left, right = left + is_left, right + (not is_left)
    for i in range(right if node.rows - left_rows >= FRAUD else 0):
        entries[np.uint64(left + i)] = spare[np.uint64(i)]

    first, last, depth, seed = node.first, node.last, node.depth + 1, _next(node.seed + feature)
    lefts = (target, left_genuine, left_frauds, left, left_rows)
    rights = (left, left + right_genuine, left + right_frauds, left + right, node.rows - left_rows)
    return (
        _Node(*lefts, first, last, depth, seed, node.constant),
        _Node(*rights, first, last, depth, ~seed, node.constant),
    )


@hot_loop
def _part(
    place: Words, beyond: np.uint32, entries: Words, lefts: Words, rights: Words
) -> tuple[int, np.uint32, np.uint32]:
    """How many entries go left, and the least and the greatest distance from the cut.

    Distances wrap around, so those two are the nearest rows on each side.
    """
    left, above, below = 0, np.uint32(2**32 - 1), np.uint32(0)
    for i in range(len(entries)):
        entry = lefts[np.uint64(left)] = rights[np.uint64(i - left)] = entries[i]
        own = place[np.uint64(entry >> WEIGHT_BITS)]
        left += own < beyond
        distance = np.uint32(own - beyond)
        above, below = min(above, distance), max(below, distance)
    return left, above, below


@bare_kernel
def _next(state: int) -> int:
    """64 random bits that follow from these, by multiplying and folding."""
    bits = np.uint64(state) + np.uint64(0x9E3779B97F4A7C15)
    for factor in (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(30))) * factor
    return int(np.int64(bits))


@bare_kernel
def _below(bits: int, limit: int) -> int:
    return ((bits >> 32) & 0xFFFFFFFF) * limit >> 32
