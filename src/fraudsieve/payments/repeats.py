"""Repeats: payments of a payer who already had a known fraud. Any other fraud is a first fraud."""

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.messages import Message
from fraudsieve.payments import labels
from fraudsieve.payments.entities import NOBODY, EntityCodes, entity_keys
from fraudsieve.payments.log import PART_ROWS, BaseLog, Log
from fraudsieve.schema.schema import Schema

_NEARLY_ALL = 0.9  # of repeats are frauds, where the label belongs to the payer
_LEAST_PAYERS = 5  # with a fraud, to tell whose the label is
_LATE_SHARE = 0.15  # of the rows: about as many as the figures come from
_LEAST_LATE_FIRST_FRAUDS = 10


def find_repeats(log: BaseLog, rows: Ints) -> Flags | None:
    """Mark the repeats among these sorted rows, if the log has times and payers."""
    if log.time is None or log.schema.payer is None:
        return None
    return _FraudPayers(log).are_repeats(_payer_keys(log, rows), log.time[rows])


def with_payer_labels(log: BaseLog, rows: Ints) -> tuple[Schema, list[Message]]:
    """Record in the schema whether the labels of these sorted rows belong to payers.

    They do if most frauds are repeats, and nearly all repeats are frauds. A model then only has to
    remember who had a fraud, so it is judged on first frauds. If hardly any of those come late in
    the log, it is judged on payers that it has not seen, and a note says so.
    """
    schema = log.schema
    if log.time is None or schema.payer is None or schema.labelled_entity:
        return schema, []
    payers = _FraudPayers(log)
    is_fraud = log.is_fraud[rows]
    if len(payers.keys) < _LEAST_PAYERS or 2 * payers.is_repeat_fraud[rows].sum() <= is_fraud.sum():
        return schema, []
    is_repeat = payers.are_repeats(_payer_keys(log, rows), log.time[rows])
    if is_fraud[is_repeat].mean() < _NEARLY_ALL:
        return schema, []

    late = slice(int((1 - _LATE_SHARE) * len(rows)), None)
    late_first_frauds = int((is_fraud & ~is_repeat)[late].sum())
    if late_first_frauds >= _LEAST_LATE_FIRST_FRAUDS or len(schema.payer) > 1:
        return msgspec.structs.replace(schema, labels_follow_payer=True), []
    (column,) = schema.payer
    note = (
        f"The label belongs to the {column}, not to the payment: after a known fraud, "
        f"{is_fraud[is_repeat].mean():.0%} of its payments are labelled fraud. First frauds late "
        f"in the log are too few to measure on ({late_first_frauds}), so no feature reads labels."
    )
    return msgspec.structs.replace(schema, labelled_entity=column), [Message(note)]


class _FraudPayers:
    """The payers who had a fraud, each with the time from which its payments are repeats."""

    def __init__(self, log: BaseLog) -> None:
        assert log.time is not None
        frauds = np.flatnonzero(log.is_fraud)
        keys = _payer_keys(log, frauds)
        time = log.time[frauds]
        known_at = labels.known_at(time, log.label[frauds], log.label_time[frauds], log.delay)
        seen_from = np.maximum(known_at, time + 1)  # a payment sees only strictly earlier ones
        by_time = np.argsort(seen_from, kind="stable")
        by_time = by_time[keys[by_time] != NOBODY]
        self.keys, earliest = np.unique(keys[by_time], return_index=True)
        self.seen_from = seen_from[by_time][earliest]
        self.is_repeat_fraud = np.zeros(len(log), np.bool_)
        self.is_repeat_fraud[frauds] = self.are_repeats(keys, time)

    def are_repeats(self, keys: Ints, time: Ints) -> Flags:
        """Mark the repeats among payments with these payers and times."""
        if len(self.keys) == 0:
            return np.zeros(len(keys), np.bool_)
        place = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.asarray((self.keys[place] == keys) & (self.seen_from[place] <= time))


def _payer_keys(log: BaseLog, rows: Ints) -> Ints:
    """Fetch the payers of sorted rows, in parts that each span a bounded stretch of the log."""
    if len(rows) == 0:
        return np.empty(0, np.int64)
    stretches = log.parts(np.arange(rows[0], rows[-1] + 1), PART_ROWS)
    cuts = np.searchsorted(rows, [stretch[0] for stretch in stretches[1:] if len(stretch)])
    parts = [part for part in np.split(rows, cuts) if len(part)]
    return np.concatenate(list(log.map(_payer_keys_in, parts)))


def _payer_keys_in(log: Log, rows: Ints) -> Ints:
    payer = log.schema.payer
    assert payer is not None
    columns = EntityCodes(log.frame.select(payer)[rows], log.schema)
    return entity_keys(payer, log.schema, columns.keys_of)
