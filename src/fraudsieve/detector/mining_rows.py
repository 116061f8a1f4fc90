"""The payments that rules are mined from, and the later ones on which they are judged."""

from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import DAY, spell
from fraudsieve.errors import InputError
from fraudsieve.evaluation.split import split_rows
from fraudsieve.messages import Message, Option
from fraudsieve.mining.covering import sample_rows
from fraudsieve.payments.arrival import Arrival
from fraudsieve.payments.loading import LoadedLog
from fraudsieve.payments.log import Log
from fraudsieve.payments.training_labels import TrainingLabels

_JUDGED_SHARE = 0.25
_LEAST_FRAUDS = 10  # to mine from, and to judge by
_SPAN_FOR_WHOLE_DAYS = 10 * DAY


class MiningSplit(NamedTuple):
    """Sorted rows of a log."""

    earlier: Ints
    later: Ints
    moment: int | None
    """The last at which labels may be looked at for mining. None where there is no time."""
    notes: list[Message]


class MiningSample(NamedTuple):
    """Sorted rows to mine from, with their labels as they were known."""

    rows: Ints
    fraud: Flags
    weight: Floats
    """How many payments each stands for."""


def split_for_mining(log: Log, rows: Ints, is_fitted: Flags, seed: int) -> MiningSplit:
    """Keep the last quarter of these labelled rows to judge on.

    If the model was fitted on some of that, and enough frauds come afterwards, only those count.
    """
    _require_frauds(log.is_fraud[rows], 2 * _LEAST_FRAUDS, "to mine and judge rules by")
    if log.time is None:
        schema = msgspec.structs.replace(log.schema, labelled_entity=None)
        split = split_rows(log.with_schema(schema), rows[log.is_example[rows]], seed)
        return MiningSplit(split.known, split.test, None, split.notes)

    time = log.time[rows]
    start = int(time[int((1 - _JUDGED_SHARE) * len(rows))])
    if start - time[0] >= _SPAN_FOR_WHOLE_DAYS:
        start -= start % DAY
    after_training = int(time[is_fitted[rows]].max(initial=start - 1)) + 1
    if log.is_fraud[rows[time >= after_training]].sum() >= _LEAST_FRAUDS:
        start = after_training
    later = rows[time >= start]
    _require_frauds(log.is_fraud[later], _LEAST_FRAUDS, "in the last quarter to judge rules by")
    return MiningSplit(rows[time < start], later, start - 1, [])


def sample_to_mine(
    log: Log, split: MiningSplit, arrival: Arrival | None, seed: int
) -> MiningSample:
    """Sample the earlier payments, with the labels that had come when the later ones began."""
    examples = split.earlier[log.is_example[split.earlier]]
    labels = TrainingLabels.of(LoadedLog(log, examples, examples[:0], arrival, [], {}, []), seed)
    rows = np.intersect1d(labels.rows, split.earlier, assume_unique=True)
    fraud, weight = labels.known(rows, split.moment)
    is_known = weight > 0
    purpose = "to mine from"
    if split.moment is not None:
        purpose += f" before the last quarter, with labels that take {spell(log.delay)}"
    _require_frauds(fraud[is_known], _LEAST_FRAUDS, purpose)
    picks, stands_for = sample_rows(fraud[is_known], seed)
    picks = np.flatnonzero(is_known)[picks]
    return MiningSample(rows[picks], fraud[picks], stands_for * weight[picks])


def _require_frauds(fraud: Flags, least: int, purpose: str) -> None:
    frauds = int(fraud.sum())
    genuine = len(fraud) - frauds
    if min(frauds, genuine) < least:
        raise InputError(
            f"There are {frauds:,} frauds and {genuine:,} genuine payments {purpose}, and it takes "
            f"{least} of each. Give a longer log with its labels, or with ",
            Option("labels"),
            ".",
        )
