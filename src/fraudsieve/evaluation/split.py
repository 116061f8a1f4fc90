"""Rows to fit on, rows to tune on, and rows that only the reported figures see."""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Ints
from fraudsieve.errors import InputError
from fraudsieve.messages import Message, Option
from fraudsieve.payments.entities import NOBODY, EntityCodes
from fraudsieve.payments.log import BaseLog, Log
from fraudsieve.payments.row_hashes import row_hashes

VALIDATION_SHARE = 0.18
TEST_SHARE = 0.15
_LONGEST_GAP = 0.1  # of the log's span
_LEAST_FRAUD_SHARE = 0.08  # a held-out part grows until it has this share of the frauds
_LARGEST_GROUP = 0.1  # of the rows
_PARTS = 3
_RANDOM_CUTS = (0.6, 0.8)
LEAST_TO_FIT = 5  # rows of each class
LEAST_HELD_OUT = 2
_LEAST_IN_ALL = LEAST_TO_FIT + 2 * LEAST_HELD_OUT


class Split(NamedTuple):
    """Sorted rows of a log."""

    fit: Ints
    """In a split by time these end a gap before the validation rows, for the papers' models. The
    walk forward takes all earlier rows instead, with the labels that had come."""
    validation: Ints
    test: Ints
    known: Ints
    """Every row that may be learnt from before the test: the first two parts and their gap."""
    gap: int | None
    notes: list[Message]


def split_rows(log: BaseLog, rows: Ints, seed: int) -> Split:
    """Split labelled rows by time, or at random without a time or where labels are an entity's."""
    if log.time is not None and log.schema.labelled_entity is None:
        return split_by_time(log, rows)
    if not log.schema.inputs("number", "category"):
        raise InputError("No column is left to learn from. Inspect the log to see why.")
    return split_by_group(log, rows, log.apply(_groupings, np.arange(len(log))), seed)


def split_by_time(log: BaseLog, rows: Ints) -> Split:
    """Make three parts in order of time, with the label delay between them."""
    assert log.time is not None
    time = log.time[rows]
    fraud = log.is_fraud[rows]
    _require(fraud, _LEAST_IN_ALL, "The log has")
    if np.count_nonzero(np.diff(time)) < _PARTS - 1:
        raise _too_few_times(log)
    span = int(time[-1] - time[0])
    gap = min(log.delay, int(_LONGEST_GAP * span))
    least_frauds = max(round(_LEAST_FRAUD_SHARE * fraud.sum()), LEAST_HELD_OUT)

    def cut(end: int, share: float) -> tuple[int, int]:
        """Find where the part that ends at `end` starts, and where the gap before it does."""
        by_rows = end - max(round(share * len(rows)), 1)
        by_frauds = np.flatnonzero(fraud[:end])[-least_frauds:].min(initial=end)
        moment = time[max(min(by_rows, by_frauds), 0)]
        return int(np.searchsorted(time, moment)), int(np.searchsorted(time, moment - gap))

    test_start, validation_end = cut(len(rows), TEST_SHARE)
    validation_start, fit_end = cut(validation_end, VALIDATION_SHARE)
    split = Split(
        fit=rows[:fit_end],
        validation=rows[validation_start:validation_end],
        test=rows[test_start:],
        known=rows[:validation_end],
        gap=gap,
        notes=[],
    )
    return _checked(log, split)


def split_by_group(log: BaseLog, rows: Ints, groupings: dict[str, Codes], seed: int) -> Split:
    """Make three stratified parts, with rows that share a code in any grouping on one side."""
    fraud = log.is_fraud[rows]
    _require(fraud, _LEAST_IN_ALL, "The table has")
    group = np.arange(len(rows))
    entity = log.schema.labelled_entity
    cause = f"Each {entity} has one label" if entity else "There is no time column"
    notes = [f"{cause}, so the figures come from a random split, not later rows."]
    for name, codes in groupings.items():
        merged = _merge_groups(group, codes[rows])
        if name == entity or np.bincount(merged).max() <= _LARGEST_GROUP * len(rows):
            group = merged
        else:
            notes.append(f"The split cannot keep {name} on one side: too many rows are linked.")
    part = _deal_groups(group, fraud, seed)[group]
    split = Split(
        fit=rows[part == 0],
        validation=rows[part == 1],
        test=rows[part == 2],
        known=rows[part < 2],
        gap=None,
        notes=list(map(Message, notes)),
    )
    return _checked(log, split)


def _groupings(log: Log, _: Ints) -> dict[str, Codes]:
    """Number the sets of equal rows, and each kind of entity."""
    inputs = (log.frame[name] for name in log.schema.inputs("number", "category"))
    _, duplicate = np.unique(row_hashes(inputs, len(log)), return_inverse=True)
    codes = EntityCodes(log.frame, log.schema)
    entities = {"+".join(entity): codes(entity) for entity in log.schema.entities}
    labelled = log.schema.labelled_entity
    first = {labelled: codes((labelled,))} if labelled else {}
    return first | {"duplicate rows": duplicate.astype(np.int32)} | entities


def _merge_groups(group: Ints, codes: Codes) -> Ints:
    """Merge the groups that share a code."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and scoring does without it

    is_linked = codes != NOBODY
    nodes = len(group) + int(codes.max()) + 1
    edges = group[is_linked], len(group) + codes[is_linked]
    graph = coo_array((np.ones(is_linked.sum(), np.bool_), edges), shape=(nodes, nodes))
    _, component = csgraph.connected_components(graph, directed=False)
    return np.unique(component[group], return_inverse=True)[1]


def _deal_groups(group: Ints, fraud: Flags, seed: int) -> Ints:
    """Give each group its part: those with frauds by their frauds, the others by their rows."""
    frauds = np.bincount(group, fraud)
    sizes = np.bincount(group)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    has_fraud = frauds[shuffled] > 0
    part = np.empty(len(sizes), np.int64)
    for groups, weight in ((shuffled[has_fraud], frauds), (shuffled[~has_fraud], sizes)):
        middle = np.cumsum(weight[groups]) - weight[groups] / 2
        part[groups] = np.digitize(middle / max(weight[groups].sum(), 1), _RANDOM_CUTS)
    return part


def _checked(log: BaseLog, split: Split) -> Split:
    subject = "After the split, the part {} has"
    _require(log.is_fraud[split.fit], LEAST_TO_FIT, subject.format("to fit on"))
    _require(log.is_fraud[split.validation], LEAST_HELD_OUT, subject.format("to tune on"))
    _require(log.is_fraud[split.test], LEAST_HELD_OUT, subject.format("to test on"))
    return split


def _too_few_times(log: BaseLog) -> InputError:
    return InputError(
        f"The payments with final labels have under {_PARTS} different times, so they cannot be "
        "split by time. Give a longer log, or for a random split pass ",
        Option("ignore", log.schema.time_columns[0]),
        ".",
    )


def _require(fraud: Flags, least: int, subject: str) -> None:
    frauds = int(fraud.sum())
    genuine = len(fraud) - frauds
    if min(frauds, genuine) >= least:
        return
    remedy = "Give a longer log."
    if frauds and not genuine:
        remedy = "Blank labels are unknown: write 0 for genuine."
    raise InputError(
        f"{subject} {frauds:,} fraudulent and {genuine:,} genuine payments with final labels, and "
        f"training needs at least {least} of each. {remedy}"
    )
