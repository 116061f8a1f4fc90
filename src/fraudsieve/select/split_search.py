"""The exact best split of a tree's node on one feature, found without sorting the node.

A node counts its rows into bins of neighbouring runs (see `sorted_features`), and tries the
thresholds between the bins. Impurity is concave, so no threshold inside a bin can beat both of the
bin's extreme cases: all its genuine rows to the left and all its frauds to the right, or the
reverse. Only the few bins in which one of those beats the best split so far are *opened*, and
searched run by run.

For speed the loops avoid branches: they write first, and move on only if the item was wanted. An
index is cast to `np.uint64` so that Numba does not test whether it is negative.
"""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Ints
from fraudsieve.kernels import bare_kernel, hot_loop
from fraudsieve.select.sorted_features import SortedFeatures, UInts

WEIGHT_BITS = 3
"""An *entry* is a row's number, followed in these low bits by how often the row was drawn."""
MAX_WEIGHT = (1 << WEIGHT_BITS) - 1

ClassCounts = int
"""Two counts in one number, so that one addition adds both: genuine rows + frauds x ONE_FRAUD."""
ONE_FRAUD = 1 << 32

_MAX_BINS = 8192
_FEW_ROWS = 64  # of one class, up to which comparing each with all others beats binning
_SMALL_NODE = 2**16 // (MAX_WEIGHT + 1)  # entries whose weights add up within 16 bits


class TreeParams(NamedTuple):
    """The parameters of scikit-learn's trees that the kernels follow."""

    entropy: bool
    """Whether impurity is entropy. Otherwise it is Gini's."""
    fraud_weight: float
    """The weight of a fraud, where a genuine row weighs 1."""
    min_samples_leaf: int
    max_depth: int
    bootstrap: bool


class NodeRows(NamedTuple):
    """Where a node's training rows stand among the entries: first genuine rows, then frauds."""

    start: int
    fraud_start: int
    end: int
    counts: ClassCounts


class NodeSplit(NamedTuple):
    """A threshold on one feature."""

    cost: float
    """The impurity of both sides together. It is infinite if the node cannot be split."""
    last_left_run: int
    left_counts: ClassCounts


class SplitBuffers(NamedTuple):
    """Arrays that one thread reuses from search to search."""

    bin_counts: Ints
    is_open: Flags
    """For each bin. All are false between searches."""
    run_counts: Ints
    """For each run. All are zero between searches."""
    shortlist: Codes
    """The numbers of the bins or runs that are being looked at."""
    scratch: UInts

    @classmethod
    def allocate(cls, features: SortedFeatures) -> "SplitBuffers":
        """Make buffers that are large enough for any node of these rows."""
        size = features.run.shape[1] + _MAX_BINS
        return cls(
            bin_counts=np.empty(_MAX_BINS + 1, np.int64),
            is_open=np.zeros(_MAX_BINS, bool),
            run_counts=np.zeros(features.n_runs.max(), np.int64),
            shortlist=np.empty(size, np.int32),
            scratch=np.empty(size, np.uint32),
        )


@bare_kernel
def best_split(
    features: SortedFeatures,
    feature: int,
    entries: UInts,
    node: NodeRows,
    params: TreeParams,
    buffers: SplitBuffers,
) -> NodeSplit:
    """Find the threshold on this feature that leaves the least impurity."""
    runs = features.run[feature]
    last_run = features.n_runs[feature] - 1
    size = node.end - node.start
    shift = 0  # a run's bin is run >> shift
    while last_run >> shift >= min(_MAX_BINS, 4 + size):
        shift += 1

    n_rare = min(node.fraud_start - node.start, node.end - node.fraud_start)
    if shift and size < _SMALL_NODE and n_rare <= _FEW_ROWS and params.min_samples_leaf == 1:
        return _best_beside_rare_rows(runs, entries, node, params, buffers)

    n_bins = (last_run >> shift) + 1
    counts = buffers.bin_counts
    for bin_ in range(n_bins):
        counts[bin_] = 0
    _count_into_bins(runs, entries[node.start : node.fraud_start], shift, 1, counts)
    _count_into_bins(runs, entries[node.fraud_start : node.end], shift, ONE_FRAUD, counts)
    n_listed = _accumulate_and_list_bins(n_bins, params, buffers)

    # From here on, a bin's count is that of all the rows before it.
    best = NodeSplit(np.inf, 0, 0)
    for i in range(n_listed):
        bin_ = int(np.int64(buffers.shortlist[i]))
        best = _better(best, params, node, (bin_ << shift) - 1, counts[bin_])
        best = _better(best, params, node, ((bin_ + 1) << shift) - 1, counts[bin_ + 1])
    if shift and _open_bins(n_listed, best.cost, node, params, buffers):
        return _best_in_open_bins(runs, entries, shift, best, node, params, buffers)
    return best


@bare_kernel
def _impurity(params: TreeParams, counts: ClassCounts) -> float:
    """Compute the impurity of some rows times their weight, which is NaN for no rows."""
    genuine = float(counts & (ONE_FRAUD - 1))
    frauds = params.fraud_weight * (counts >> 32)
    if params.entropy and genuine and frauds:
        return float(genuine * np.log1p(frauds / genuine) + frauds * np.log1p(genuine / frauds))
    return genuine * frauds / (genuine + frauds)


@bare_kernel
def _cost(params: TreeParams, node: NodeRows, left: ClassCounts) -> float:
    return _impurity(params, left) + _impurity(params, node.counts - left)


@bare_kernel
def _better(
    best: NodeSplit, params: TreeParams, node: NodeRows, last_left_run: int, left: ClassCounts
) -> NodeSplit:
    """Return the split after this run if it is allowed and beats `best`, and otherwise `best`."""
    cost = _cost(params, node, left)
    if params.min_samples_leaf > 1:
        for side in (left, node.counts - left):
            if side % ONE_FRAUD + side // ONE_FRAUD < params.min_samples_leaf:
                cost = np.inf
    return NodeSplit(cost, last_left_run, left) if cost < best.cost else best


@hot_loop
def _count_into_bins(runs: UInts, entries: UInts, shift: int, unit: int, counts: Ints) -> None:
    for i in range(len(entries)):
        entry = entries[i]
        run = runs[np.uint64(entry >> WEIGHT_BITS)]
        counts[np.uint64(run >> (shift & 31))] += (entry & MAX_WEIGHT) * unit


@bare_kernel
def _accumulate_and_list_bins(n_bins: int, params: TreeParams, buffers: SplitBuffers) -> int:
    """Make the bins' counts cumulative, list the bins that matter, and return how many do.

    The best threshold lies beside a fraud, unless a least size of leaves forbids that one.
    """
    least_count = ONE_FRAUD if params.min_samples_leaf == 1 else 1
    counts = buffers.bin_counts
    total = 0
    n_listed = 0
    for bin_ in range(n_bins):
        count = counts[bin_]
        counts[bin_] = total
        total += count
        buffers.shortlist[np.uint64(n_listed)] = bin_
        n_listed += count >= least_count
    counts[n_bins] = total
    return n_listed


@bare_kernel
def _open_bins(
    n_listed: int, best_cost: float, node: NodeRows, params: TreeParams, buffers: SplitBuffers
) -> bool:
    """Open each listed bin that could hide a better split, and return whether any could."""
    any_open = False
    for i in range(n_listed):
        bin_ = int(np.int64(buffers.shortlist[i]))
        before = buffers.bin_counts[bin_]
        after = buffers.bin_counts[bin_ + 1]
        genuine = (after - before) % ONE_FRAUD
        is_open = _cost(params, node, before + genuine) < best_cost
        is_open |= _cost(params, node, after - genuine) < best_cost
        if params.min_samples_leaf > 1:  # an edge may beat the best, and yet not be allowed
            is_open |= _cost(params, node, before) < best_cost
            is_open |= _cost(params, node, after) < best_cost
        buffers.is_open[bin_] = is_open
        any_open |= is_open
    return any_open


@bare_kernel
def _best_in_open_bins(
    runs: UInts,
    entries: UInts,
    shift: int,
    best: NodeSplit,
    node: NodeRows,
    params: TreeParams,
    buffers: SplitBuffers,
) -> NodeSplit:
    """Try the threshold after each run of the open bins, and close them."""
    n_listed = 0
    for start, end, unit in (
        (node.start, node.fraud_start, 1),
        (node.fraud_start, node.end, ONE_FRAUD),
    ):
        inside = buffers.scratch
        n_inside = 0
        for i in range(start, end):
            entry = entries[np.uint64(i)]
            inside[np.uint64(n_inside)] = entry
            n_inside += buffers.is_open[np.uint64(runs[np.uint64(entry >> WEIGHT_BITS)] >> shift)]
        for i in range(n_inside):
            run = runs[np.uint64(inside[i] >> WEIGHT_BITS)]
            buffers.shortlist[np.uint64(n_listed)] = run
            n_listed += buffers.run_counts[run] == 0
            buffers.run_counts[run] += (inside[i] & MAX_WEIGHT) * unit
    _shell_sort(buffers.shortlist, n_listed)

    left = 0
    for i in range(n_listed):
        last_left_run = int(np.int64(buffers.shortlist[i]))
        bin_ = last_left_run >> shift
        if buffers.is_open[bin_]:  # this is the bin's first run
            buffers.is_open[bin_] = False
            left = buffers.bin_counts[bin_]
        left += buffers.run_counts[last_left_run]
        buffers.run_counts[last_left_run] = 0
        best = _better(best, params, node, last_left_run, left)
    return best


@bare_kernel
def _best_beside_rare_rows(
    runs: UInts, entries: UInts, node: NodeRows, params: TreeParams, buffers: SplitBuffers
) -> NodeSplit:
    """Try the thresholds on both sides of each row of the rarer class.

    Genuine rows count in the low 16 bits of a weight and frauds in the high 16, so that one
    vectorised sum counts both classes.
    """
    size = node.end - node.start
    n_genuine = node.fraud_start - node.start
    node_runs = buffers.shortlist
    weights = buffers.scratch
    for i in range(size):
        entry = entries[np.uint64(node.start + i)]
        node_runs[i] = runs[np.uint64(entry >> WEIGHT_BITS)]
        weights[i] = (entry & MAX_WEIGHT) << (16 * (i >= n_genuine))

    rare_start, rare_end = (0, n_genuine) if 2 * n_genuine < size else (n_genuine, size)
    best = NodeSplit(np.inf, 0, 0)
    for rare in range(rare_start, rare_end):
        run = node_runs[np.uint64(rare)]
        below = np.uint32(0)
        through = np.uint32(0)
        for i in range(size):
            below = np.uint32(below + weights[i] * (node_runs[i] < run))
            through = np.uint32(through + weights[i] * (node_runs[i] <= run))
        best = _better(best, params, node, int(np.int64(run)) - 1, _widen(below))
        best = _better(best, params, node, int(np.int64(run)), _widen(through))
    return best


@bare_kernel
def _widen(narrow_counts: np.uint32) -> ClassCounts:
    """Turn two counts of 16 bits into two of 32."""
    counts = int(np.int64(narrow_counts))
    return (counts >> 16) * ONE_FRAUD + (counts & 0xFFFF)


@bare_kernel
def _shell_sort(values: Codes, count: int) -> None:
    """Sort the first few values, for which the library's set-up would cost more than the sort."""
    gap = 1
    while 9 * gap < count:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, count):
            value = values[start]
            i = start
            while i >= gap and values[i - gap] > value:
                values[i] = values[i - gap]
                i -= gap
            values[i] = value
        gap //= 3
