"""One tree for each of many subsets of the features, grown together.

A node finds each feature's best split once, and the subsets that choose the same one share its
children. A node's order of features follows from its path, so a subset gets the same tree whichever
others grow beside it. No tree is kept: the held-out rows travel down with the training rows, and
each leaf votes on those that reach it.

The rows of all waiting nodes stand in one stack of entries. A node that its subsets split in
several ways is copied to the top of the stack for each way but the most popular. That one is split
last, and so may overwrite the node.
"""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.kernels import bare_kernel, hot_loop, kernel
from fraudsieve.select.sorted_features import SortedFeatures, UInts
from fraudsieve.select.split_search import (
    MAX_WEIGHT,
    ONE_FRAUD,
    WEIGHT_BITS,
    ClassCounts,
    NodeRows,
    SplitBuffers,
    TreeParams,
    best_split,
)

_NO_FEATURE = -1
_MASK_BITS = 62  # features that a node can remember as constant


class SubsetMasks(NamedTuple):
    """The subsets for which trees are grown."""

    has_feature: Flags
    """In the shape (subsets, features)."""
    max_features: Ints
    """How many of its features each subset tries in a node."""


class GrowthBuffers(NamedTuple):
    """Arrays that one thread reuses from tree to tree."""

    entries: UInts
    """A stack of nodes. Each has its genuine entries, then its frauds, then its held-out rows."""
    scratch: UInts
    split: SplitBuffers

    @classmethod
    def allocate(cls, features: SortedFeatures, n_held_out: int, n_subsets: int) -> "GrowthBuffers":
        """Make buffers that are large enough for any tree on these rows."""
        node_size = features.rank.shape[1] + n_held_out + 1
        # A node is copied only for at most half of its subsets, which bounds the stack.
        max_nodes = n_subsets.bit_length() + 1
        return cls(
            entries=np.empty(node_size * max_nodes, np.uint32),
            scratch=np.empty(node_size, np.uint32),
            split=SplitBuffers.allocate(features),
        )


class _GrowingNode(NamedTuple):
    rows: NodeRows
    held_out_end: int
    """The held-out rows stand from `rows.end` to here."""
    depth: int
    seed: int


class _SubsetGroup(NamedTuple):
    """The subsets whose trees share a node, as a range in the order of the subsets."""

    start: int
    end: int
    constant_features: int
    """A bit for each of the first features that is known to offer no split here."""


class _GrowthStep(NamedTuple):
    """A node to split on `feature` or, if it has none, one whose subsets have yet to choose."""

    node: _GrowingNode
    group: _SubsetGroup
    feature: int
    last_left_run: int
    left_counts: ClassCounts
    children_start: int
    """Where the children go in the stack of entries."""
    stack_top: int
    """Where the stack is free, once they are there."""


class _SplitCandidates(NamedTuple):
    """Each feature's best split of the current node, found when a subset first needs it."""

    order: Ints
    """The order in which the node tries the features."""
    cost: Floats
    """NaN until the feature has been searched."""
    last_left_run: Ints
    left_counts: Ints


@kernel
def grow_trees(
    features: SortedFeatures,
    fraud: Flags,
    held_out: Matrix,
    subsets: SubsetMasks,
    params: TreeParams,
    seed: int,
    buffers: GrowthBuffers,
    votes: Floats,
) -> None:
    """Grow each subset's tree, and add the fraud share of each held-out row's leaf to `votes`.

    `held_out` has the shape (features, rows), and `votes` the shape (subsets, rows).
    """
    n_features, n_held_out = held_out.shape
    subset_order = np.arange(len(votes))
    chosen_feature = np.empty(len(votes), np.int64)
    times_chosen = np.zeros(n_features, np.int64)
    candidates = _SplitCandidates(
        order=np.arange(n_features),
        cost=np.empty(n_features),
        last_left_run=np.empty(n_features, np.int64),
        left_counts=np.empty(n_features, np.int64),
    )

    root = _root(fraud, n_held_out, seed, params.bootstrap, buffers)
    everyone = _SubsetGroup(start=0, end=len(votes), constant_features=0)
    steps = [_choosing_step(root, everyone, root.held_out_end)]
    while steps:
        step = steps.pop()
        node = step.node
        group = step.group
        if step.feature != _NO_FEATURE:
            for child in _split_node(features, held_out, step, buffers):
                if _can_vote(child):
                    steps.append(_choosing_step(child, group, step.stack_top))
            continue

        # Each subset chooses a feature to split on, or takes the node as a leaf.
        frauds, genuine = divmod(node.rows.counts, ONE_FRAUD)
        fraud_share = frauds / (frauds + genuine / params.fraud_weight)
        can_split = genuine > 0 and frauds > 0 and node.depth < params.max_depth
        if can_split:
            _reset_candidates(candidates, node.seed, group.constant_features)
        for position in range(group.start, group.end):
            subset = subset_order[position]
            feature = _NO_FEATURE
            if can_split:
                feature = _choose(features, subsets, subset, node.rows, params, candidates, buffers)
            chosen_feature[subset] = feature
            if feature == _NO_FEATURE:
                for i in range(node.rows.end, node.held_out_end):
                    votes[subset, buffers.entries[i]] += fraud_share
            else:
                times_chosen[feature] += 1
        if not can_split:
            continue

        # Those that chose alike go on together. The largest group goes first on the stack.
        constant_features = _constant_features(candidates)
        children_start = node.rows.start
        stack_top = step.stack_top
        start = group.start
        while start < group.end:
            feature = int(np.argmax(times_chosen))
            if times_chosen[feature] == 0:
                break
            times_chosen[feature] = 0
            end = _move_to_front(subset_order, start, group.end, chosen_feature, feature)
            steps.append(
                _GrowthStep(
                    node=node,
                    group=_SubsetGroup(start, end, constant_features),
                    feature=feature,
                    last_left_run=candidates.last_left_run[feature],
                    left_counts=candidates.left_counts[feature],
                    children_start=children_start,
                    stack_top=stack_top,
                )
            )
            start = end
            children_start = step.stack_top
            stack_top = step.stack_top + node.held_out_end - node.rows.start


@bare_kernel
def _choosing_step(node: _GrowingNode, group: _SubsetGroup, stack_top: int) -> _GrowthStep:
    return _GrowthStep(
        node=node,
        group=group,
        feature=_NO_FEATURE,
        last_left_run=0,
        left_counts=0,
        children_start=0,
        stack_top=stack_top,
    )


@bare_kernel
def _can_vote(node: _GrowingNode) -> bool:
    """Tell whether the node has frauds and held-out rows. Without either it adds no vote."""
    return node.rows.counts >= ONE_FRAUD and node.held_out_end > node.rows.end


@bare_kernel
def _root(
    fraud: Flags, n_held_out: int, seed: int, bootstrap: bool, buffers: GrowthBuffers
) -> _GrowingNode:
    """Draw the training rows, and write them and the held-out rows at the foot of the stack."""
    n_rows = len(fraud)
    times_drawn = buffers.scratch
    for row in range(n_rows):
        times_drawn[row] = 0 if bootstrap else 1
    if bootstrap:
        for draw in range(n_rows):
            times_drawn[_random_below(_random_bits((seed << 32) + draw), n_rows)] += 1

    fraud_start, n_genuine = _write_class(fraud, False, times_drawn, buffers.entries, 0)
    end, n_frauds = _write_class(fraud, True, times_drawn, buffers.entries, fraud_start)
    for row in range(n_held_out):
        buffers.entries[end + row] = row
    rows = NodeRows(0, fraud_start, end, counts=n_frauds * ONE_FRAUD + n_genuine)
    return _GrowingNode(rows, held_out_end=end + n_held_out, depth=0, seed=seed)


@bare_kernel
def _write_class(
    fraud: Flags, is_fraud: bool, times_drawn: UInts, entries: UInts, start: int
) -> tuple[int, int]:
    """Write one class's drawn rows as entries, and return their end and their total weight."""
    end = start
    total_weight = 0
    for row in range(len(fraud)):
        if fraud[row] == is_fraud:
            weight = int(np.int64(times_drawn[row]))
            total_weight += weight
            while weight > MAX_WEIGHT:
                entries[end] = row << WEIGHT_BITS | MAX_WEIGHT
                end += 1
                weight -= MAX_WEIGHT
            entries[end] = row << WEIGHT_BITS | weight
            end += weight > 0
    return end, total_weight


@bare_kernel
def _reset_candidates(candidates: _SplitCandidates, seed: int, constant_features: int) -> None:
    """Shuffle the features for a new node, and mark all but the constant ones as not searched."""
    bits = seed
    for feature in range(len(candidates.order)):
        bits = _random_bits(bits)
        position = _random_below(bits, feature + 1)
        candidates.order[feature] = candidates.order[position]
        candidates.order[position] = feature
        is_constant = feature < _MASK_BITS and constant_features >> feature & 1
        candidates.cost[feature] = np.inf if is_constant else np.nan


@bare_kernel
def _constant_features(candidates: _SplitCandidates) -> int:
    mask = 0
    for feature in range(min(len(candidates.cost), _MASK_BITS)):
        mask |= (candidates.cost[feature] == np.inf) << feature
    return mask


@bare_kernel
def _choose(
    features: SortedFeatures,
    subsets: SubsetMasks,
    subset: int,
    rows: NodeRows,
    params: TreeParams,
    candidates: _SplitCandidates,
    buffers: GrowthBuffers,
) -> int:
    """Return the feature on which a subset splits the node, or `_NO_FEATURE`.

    As in scikit-learn, it tries more than `max_features` only while none has offered a split.
    """
    best_feature = _NO_FEATURE
    best_cost = np.inf
    n_tried = 0
    for i in range(len(candidates.order)):
        feature = candidates.order[i]
        if not subsets.has_feature[subset, feature]:
            continue
        if np.isnan(candidates.cost[feature]):
            split = best_split(features, feature, buffers.entries, rows, params, buffers.split)
            candidates.cost[feature] = split.cost
            candidates.last_left_run[feature] = split.last_left_run
            candidates.left_counts[feature] = split.left_counts
        if candidates.cost[feature] < best_cost:
            best_feature = feature
            best_cost = candidates.cost[feature]
        n_tried += 1
        if n_tried >= subsets.max_features[subset] and best_feature != _NO_FEATURE:
            break
    return best_feature


@bare_kernel
def _move_to_front(order: Ints, start: int, end: int, chosen_feature: Ints, feature: int) -> int:
    """Move the subsets that chose this feature to the front of a range, and return their end."""
    front = start
    for position in range(start, end):
        if chosen_feature[order[position]] == feature:
            order[position], order[front] = order[front], order[position]
            front += 1
    return front


@bare_kernel
def _split_node(
    features: SortedFeatures, held_out: Matrix, step: _GrowthStep, buffers: GrowthBuffers
) -> tuple[_GrowingNode, _GrowingNode]:
    """Write a node's two children to the stack. Rows keep their order, which the caches like.

    The left child goes straight to its place, and the right one waits in the scratch array.
    """
    node = step.node
    rows = node.rows
    entries = buffers.entries
    waiting = buffers.scratch
    feature = np.uint64(step.feature)
    ranks = features.rank[feature]
    first_right_rank = np.uint32(features.run_end[feature, step.last_left_run] + 1)

    start = step.children_start
    genuine = entries[rows.start : rows.fraud_start]
    by_genuine = _partition(ranks, first_right_rank, genuine, entries[start:], waiting)
    left_fraud_start = start + by_genuine.n_left
    n_right_genuine = len(genuine) - by_genuine.n_left

    frauds = entries[rows.fraud_start : rows.end]
    by_frauds = _partition(
        ranks, first_right_rank, frauds, entries[left_fraud_start:], waiting[n_right_genuine:]
    )
    left_end = left_fraud_start + by_frauds.n_left
    n_right_training = n_right_genuine + len(frauds) - by_frauds.n_left

    # As in scikit-learn, the threshold lies midway between the node's nearest rows on each side.
    rank_above = np.uint32(first_right_rank + min(by_genuine.min_offset, by_frauds.min_offset))
    rank_below = np.uint32(first_right_rank + max(by_genuine.max_offset, by_frauds.max_offset))
    threshold = np.float64(features.values[feature, rank_above]) / 2
    threshold += np.float64(features.values[feature, rank_below]) / 2

    right_start = left_end
    n_right = n_right_training
    for i in range(rows.end, node.held_out_end):
        row = entries[np.uint64(i)]
        entries[np.uint64(right_start)] = row
        waiting[np.uint64(n_right)] = row
        goes_left = held_out[feature, row] <= threshold
        right_start += goes_left
        n_right += not goes_left
    right_counts = rows.counts - step.left_counts
    if right_counts >= ONE_FRAUD:  # a child without frauds is never read
        for i in range(n_right):
            entries[np.uint64(right_start + i)] = waiting[np.uint64(i)]

    left_rows = NodeRows(start, left_fraud_start, left_end, step.left_counts)
    right_rows = NodeRows(
        right_start, right_start + n_right_genuine, right_start + n_right_training, right_counts
    )
    seed = _random_bits(node.seed + step.feature)
    return (
        _GrowingNode(left_rows, held_out_end=right_start, depth=node.depth + 1, seed=seed),
        _GrowingNode(right_rows, right_start + n_right, depth=node.depth + 1, seed=~seed),
    )


class _Partitioned(NamedTuple):
    """How entries fell. An offset is a rank less the first rank on the right, and wraps around."""

    n_left: int
    min_offset: np.uint32
    """That of the nearest entry on the right."""
    max_offset: np.uint32
    """That of the nearest entry on the left."""


@hot_loop
def _partition(
    ranks: UInts, first_right_rank: np.uint32, entries: UInts, left: UInts, right: UInts
) -> _Partitioned:
    """Copy each entry to `left` or to `right`, by its row's rank."""
    n_left = 0
    min_offset = np.uint32(2**32 - 1)
    max_offset = np.uint32(0)
    for i in range(len(entries)):
        entry = entries[i]
        left[np.uint64(n_left)] = entry
        right[np.uint64(i - n_left)] = entry
        rank = ranks[np.uint64(entry >> WEIGHT_BITS)]
        n_left += rank < first_right_rank
        offset = np.uint32(rank - first_right_rank)
        min_offset = min(min_offset, offset)
        max_offset = max(max_offset, offset)
    return _Partitioned(n_left, min_offset, max_offset)


@bare_kernel
def _random_bits(state: int) -> int:
    """Derive 64 random bits from these, by multiplying and folding."""
    bits = np.uint64(state) + np.uint64(0x9E3779B97F4A7C15)
    for factor in (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(30))) * factor
    return int(np.int64(bits))


@bare_kernel
def _random_below(bits: int, limit: int) -> int:
    """Turn random bits into a number from 0 to `limit` - 1."""
    return ((bits >> 32) & 0xFFFFFFFF) * limit >> 32
