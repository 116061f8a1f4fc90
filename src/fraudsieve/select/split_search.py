"""The exact best split of a tree's node on one feature, without sorting the node.

Only a threshold between the classes can win, so neighbouring values of one class are merged into
a *run*, once for all nodes. A node counts its rows into bins of runs. Impurity is concave, so a
bin's corners bound what a threshold inside it could gain, and few bins need a closer look.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Codes, Flags, Ints, Matrix
from fraudsieve.kernels import bare_kernel, hot_loop, in_parallel

Words = NDArray[np.uint32]

WEIGHT_BITS = 3
"""An *entry* is a row's number, and in these low bits how often the row was drawn."""
MOST_WEIGHT = (1 << WEIGHT_BITS) - 1
_BINS = 8192
_FEW = 64  # rows of one class, up to which each is held against all others
_SMALL = 2**16 // (MOST_WEIGHT + 1)  # entries whose weights add up within 16 bits

Counts = int
"""The weight of some genuine rows, plus that of some frauds times FRAUD."""
FRAUD = 1 << 32
Split = tuple[float, int, Counts]
"""Its cost, the last run on the left, and the rows on the left."""


class Columns(NamedTuple):
    """The rows to fit on, sorted once. Each array has a line for each feature."""

    place: Words
    """Each row's place in `values`."""
    values: Matrix
    run: Words
    """Each row's run."""
    run_end: Words
    """The last place of each run."""
    runs: Ints

    @classmethod
    def of(cls, matrix: Matrix, fraud: Flags, *, merged: bool) -> "Columns":
        """Unless `merged`, each distinct value is a run."""
        shape = matrix.shape[::-1]
        place, run, run_end = np.empty((3, *shape), np.uint32)
        columns = cls(place, np.empty(shape, np.float32), run, run_end, np.empty(shape[0], int))

        def fill(feature: int) -> None:
            values = np.ascontiguousarray(matrix[:, feature])
            _number(columns, feature, values, np.argsort(values), fraud, merged)

        in_parallel(fill, range(shape[0]))
        # Trees wait for memory more than for anything else.
        return (
            columns._replace(run=run.astype(np.uint16)) if columns.runs.max() <= 2**16 else columns
        )


class Rules(NamedTuple):
    entropy: bool
    """Else Gini."""
    fraud_weight: float
    least_leaf: int
    most_depth: int


class Tally(NamedTuple):
    """Room to count in."""

    bins: Ints
    is_open: Flags
    runs: Ints
    """All zero between uses."""
    listed: Codes
    weights: Words

    @classmethod
    def of(cls, columns: Columns) -> "Tally":
        weights = np.empty(columns.run.shape[1] + _BINS, np.uint32)
        listed = np.empty(len(weights), np.int32)
        runs = np.zeros(columns.runs.max(), np.int64)
        return cls(np.empty(_BINS + 1, np.int64), np.zeros(_BINS, bool), runs, listed, weights)


@bare_kernel
def _number(
    out: Columns, feature: int, values: Matrix, order: Ints, fraud: Flags, merged: bool
) -> None:
    run, start, before = -1, 0, 0
    while start < len(order):
        end, classes = start, 0
        while end < len(order) and values[order[end]] == values[order[start]]:
            classes |= 1 + fraud[order[end]]
            end += 1
        run += not merged or classes == 3 or classes != before
        for place in range(start, end):
            row = order[place]
            out.place[feature, row], out.run[feature, row] = place, run
            out.values[feature, place] = values[row]
        out.run_end[feature, run], start, before = end - 1, end, classes
    out.runs[feature] = run + 1


@bare_kernel
def _impurity(rules: Rules, rows: Counts) -> float:
    """Times the weight of the rows. NaN for none."""
    a, b = float(rows & (FRAUD - 1)), rules.fraud_weight * (rows >> 32)
    if rules.entropy and a and b:
        return float(a * np.log1p(b / a) + b * np.log1p(a / b))
    return a * b / (a + b)


@bare_kernel
def _cost(rules: Rules, node: Counts, left: Counts) -> float:
    return _impurity(rules, left) + _impurity(rules, node - left)


@bare_kernel
def _better(best: Split, rules: Rules, node: Counts, run: int, left: Counts) -> Split:
    cost = _cost(rules, node, left)
    if rules.least_leaf > 1:
        for side in (left, node - left):
            cost = cost if side % FRAUD + side // FRAUD >= rules.least_leaf else np.inf
    return (cost, run, left) if cost < best[0] else best


@bare_kernel
def best_split(
    columns: Columns,
    feature: int,
    entries: Words,
    edges: tuple[int, int, int],
    node: Counts,
    rules: Rules,
    tally: Tally,
) -> Split:
    """The node's genuine entries, then its frauds, stand between the `edges`.

    The cost is infinite where there is no split.
    """
    size, top = edges[2] - edges[0], columns.runs[feature] - 1
    run, shift = columns.run[feature], 0
    while top >> shift >= min(_BINS, 4 + size):
        shift += 1
    rarer = edges[:2] if 2 * (edges[1] - edges[0]) < size else edges[1:]
    if shift and size < _SMALL and rarer[1] - rarer[0] <= _FEW and rules.least_leaf == 1:
        return _by_rare_rows(run, entries, edges, rarer, node, rules, tally)

    bins, count = tally.bins, (top >> shift) + 1
    for i in range(count):
        bins[i] = 0
    for kind in range(2):
        _count(run, entries[edges[kind] : edges[kind + 1]], shift, FRAUD if kind else 1, bins)

    # From here on a bin holds the rows before it. With a least leaf, any threshold can win.
    worth_listing = FRAUD if rules.least_leaf == 1 else 1
    before = listed = 0
    for i in range(count):
        own, bins[i], tally.listed[np.uint64(listed)] = bins[i], before, i
        before, listed = before + own, listed + (own >= worth_listing)
    bins[count] = before
    best = (np.inf, 0, 0)
    for n in range(listed):
        i = int(np.int64(tally.listed[n]))
        best = _better(best, rules, node, (i << shift) - 1, bins[i])
        best = _better(best, rules, node, ((i + 1) << shift) - 1, bins[i + 1])

    opened = False
    for n in range(listed if shift else 0):
        i = int(np.int64(tally.listed[n]))
        genuine = (bins[i + 1] - bins[i]) % FRAUD
        corners = _cost(rules, node, bins[i] + genuine), _cost(rules, node, bins[i + 1] - genuine)
        tally.is_open[i] = (corners[0] < best[0]) | (corners[1] < best[0])
        if rules.least_leaf > 1:  # an edge may beat the best, and yet not be allowed
            corners = _cost(rules, node, bins[i]), _cost(rules, node, bins[i + 1])
            tally.is_open[i] |= (corners[0] < best[0]) | (corners[1] < best[0])
        opened |= tally.is_open[i]
    return _within_bins(run, entries, edges, shift, best, node, rules, tally) if opened else best


@hot_loop
def _count(run: Words, entries: Words, shift: int, unit: int, bins: Ints) -> None:
    for i in range(len(entries)):
        entry = entries[i]
        own = run[np.uint64(entry >> WEIGHT_BITS)]
        bins[np.uint64(own >> (shift & 31))] += (entry & MOST_WEIGHT) * unit


@bare_kernel
def _by_rare_rows(
    run: Words,
    entries: Words,
    edges: tuple[int, int, int],
    rarer: tuple[int, int],
    node: Counts,
    rules: Rules,
    tally: Tally,
) -> Split:
    """Count the rows on each side of each rare one, with both classes in one vector lane."""
    runs, weights, size = tally.listed, tally.weights, edges[2] - edges[0]
    for i in range(size):
        entry = entries[np.uint64(edges[0] + i)]
        runs[i] = run[np.uint64(entry >> WEIGHT_BITS)]
        weights[i] = (entry & MOST_WEIGHT) << (16 * (edges[0] + i >= edges[1]))
    best = (np.inf, 0, 0)
    for rare in range(*rarer):
        own = runs[np.uint64(rare - edges[0])]
        below = through = np.uint32(0)
        for i in range(size):
            below = np.uint32(below + weights[i] * (runs[i] < own))
            through = np.uint32(through + weights[i] * (runs[i] <= own))
        for last, left in ((own - 1, _unpacked(below)), (own + 0, _unpacked(through))):
            best = _better(best, rules, node, last, left)
    return best


@bare_kernel
def _unpacked(lane: np.uint32) -> Counts:
    return int(np.int64(lane) >> 16) * FRAUD + int(np.int64(lane) & 0xFFFF)


@bare_kernel
def _within_bins(
    run: Words,
    entries: Words,
    edges: tuple[int, int, int],
    shift: int,
    best: Split,
    node: Counts,
    rules: Rules,
    tally: Tally,
) -> Split:
    """Try each run of the open bins, and close them."""
    runs, listed, found = tally.runs, 0, tally.weights
    for kind in range(2):
        count = 0
        for i in range(edges[kind], edges[kind + 1]):
            entry = found[np.uint64(count)] = entries[np.uint64(i)]
            count += tally.is_open[np.uint64(run[np.uint64(entry >> WEIGHT_BITS)] >> shift)]
        for i in range(count):
            own = tally.listed[np.uint64(listed)] = run[np.uint64(found[i] >> WEIGHT_BITS)]
            listed += runs[own] == 0
            runs[own] += (found[i] & MOST_WEIGHT) << (32 * kind)
    _sort(tally.listed, listed)
    left = 0
    for n in range(listed):
        own = tally.listed[n]
        if tally.is_open[own >> shift]:
            tally.is_open[own >> shift], left = False, tally.bins[own >> shift]
        left, runs[own] = left + runs[own], 0
        best = _better(best, rules, node, int(np.int64(own)), left)
    return best


@bare_kernel
def _sort(values: Codes, count: int) -> None:
    """Shell's sort of the first few values, for which the library's set-up would cost more."""
    gap = 1
    while 9 * gap < count:
        gap = 3 * gap + 1
    while gap:
        for start in range(gap, count):
            value, i = values[start], start
            while i >= gap and values[i - gap] > value:
                values[i] = values[i - gap]
                i -= gap
            values[i] = value
        gap //= 3
