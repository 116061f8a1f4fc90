"""Rows to fit on, rows to tune on, and rows that only the reported figures see."""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Ints
from fraudsieve.durations import spell
from fraudsieve.errors import InputError
from fraudsieve.payments.log import Log

VALIDATION_SHARE = 0.18
TEST_SHARE = 0.15
_LONGEST_GAP = 0.1  # of the log's span
_LEAST_FRAUD_SHARE = 0.08  # a held-out part grows until it has this share of the frauds
_LARGEST_GROUP = 0.1
_LEAST_ROWS = (5, 2, 2)  # of each class, in the three parts


class Split(NamedTuple):
    fit: Ints
    validation: Ints
    test: Ints
    known: Ints
    """Every row that may be learnt from before the test: the first two parts and their gap."""
    gap: int | None
    notes: list[str]


def split_by_time(log: Log, rows: Ints) -> Split:
    """Three parts in order of time, with the label delay between them."""
    assert log.time is not None
    time, fraud = log.time[rows], log.label[rows] == 1
    _require(fraud, sum(_LEAST_ROWS), "The log has")
    span = int(time[-1] - time[0])
    gap = min(log.delay, int(_LONGEST_GAP * span))

    def cut(end: int, share: float) -> tuple[int, int]:
        """Where the part that ends at `end` starts, and where the gap before it does."""
        frauds = np.flatnonzero(fraud[:end])
        wanted = max(round(_LEAST_FRAUD_SHARE * fraud.sum()), _LEAST_ROWS[-1])
        start = min(end - max(round(share * len(rows)), 1), frauds[-wanted:].min(initial=end))
        moment = time[max(start, 0)]
        return int(np.searchsorted(time, moment)), int(np.searchsorted(time, moment - gap))

    test_start, validation_end = cut(len(rows), TEST_SHARE)
    validation_start, fit_end = cut(validation_end, VALIDATION_SHARE)
    notes = []
    if gap < log.delay:
        notes.append(
            f"The log spans only {spell(span)}, so the parts stand {spell(gap)} apart, not the "
            f"label delay of {spell(log.delay)}. The figures may be a little hopeful."
        )
    parts = rows[:fit_end], rows[validation_start:validation_end], rows[test_start:]
    return _checked(log, Split(*parts, rows[:validation_end], gap, notes))


def split_by_group(log: Log, rows: Ints, groupings: dict[str, Codes], seed: int) -> Split:
    """Three stratified parts, with rows that share a code in any grouping on one side."""
    fraud = log.label[rows] == 1
    _require(fraud, sum(_LEAST_ROWS), "The table has")
    group = np.arange(len(rows))
    notes = ["There is no time column, so the figures come from a random split, not later rows."]
    for name, codes in groupings.items():
        joined = _join(group, codes[rows])
        if np.bincount(joined).max() <= _LARGEST_GROUP * len(rows):
            group = joined
        else:
            notes.append(f"The split cannot keep {name} on one side: too many rows are linked.")

    # Groups with frauds are dealt by their frauds, the others by their rows.
    frauds, sizes = np.bincount(group, fraud), np.bincount(group)
    order = np.random.default_rng(seed).permutation(len(sizes))
    part = np.empty(len(sizes), np.int64)
    for weight, members in ((frauds, order[frauds[order] > 0]), (sizes, order[frauds[order] == 0])):
        middle = (np.cumsum(weight[members]) - weight[members] / 2) / max(weight[members].sum(), 1)
        part[members] = np.digitize(middle, [0.6, 0.8])
    fit, validation, test = (rows[part[group] == number] for number in range(3))
    return _checked(log, Split(fit, validation, test, rows[part[group] < 2], None, notes))


def _join(group: Ints, codes: Codes) -> Ints:
    """Merge the groups that share a code."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and scoring does without it

    linked = codes >= 0
    size = len(group) + int(codes.max()) + 1
    edges = group[linked], len(group) + codes[linked]
    graph = coo_array((np.ones(linked.sum(), np.bool_), edges), shape=(size, size))
    component = csgraph.connected_components(graph, directed=False)[1]
    return np.unique(component[group], return_inverse=True)[1]


def _checked(log: Log, split: Split) -> Split:
    names = ("to fit on", "to tune on", "to test on")
    for name, rows, least in zip(names, split[:3], _LEAST_ROWS, strict=True):
        _require(log.label[rows] == 1, least, f"After the split, the part {name} has")
    return split


def _require(fraud: Flags, least: int, subject: str) -> None:
    frauds, genuine = int(fraud.sum()), int((~fraud).sum())
    if min(frauds, genuine) < least:
        remedy = (
            "Give a longer log." if genuine else "Blank labels are unknown: write 0 for genuine."
        )
        raise InputError(
            f"{subject} {frauds:,} fraudulent and {genuine:,} genuine payments with final "
            f"labels, and training needs at least {least} of each. {remedy}"
        )
