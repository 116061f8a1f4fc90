"""The origins of a walk forward: the moments at which a model is fitted, and what each scores."""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.durations import spell
from fraudsieve.evaluation.split import LEAST_HELD_OUT, LEAST_TO_FIT, Split
from fraudsieve.messages import Message
from fraudsieve.payments.log import BaseLog
from fraudsieve.payments.training_labels import TrainingLabels

# Of the frauds before an origin: how many must be known by then, and how many a head start gives.
_LEAST_KNOWN = 0.3
_KNOWN_WITH_HEAD_START = 0.8
_ENOUGH_TO_TUNE = 5_000  # frauds in the validation stretch, which then needs no earlier one


class Origin(NamedTuple):
    """One step of the walk."""

    rows: Ints
    """The payments that its model may learn from."""
    labels_by: int | None
    """Its model knows the labels that had come by then. None for all, in a random split."""
    stretch: Ints
    """The payments that its model scores."""


class Origins(NamedTuple):
    """The origins in order of time. The test stretch gives the figures, and the others tune."""

    early: Origin | None
    """None where the log is too short for it, or has frauds enough without it."""
    validation: Origin
    test: Origin
    notes: list[Message]
    head_start: int = 0
    """How much sooner than in life the models get each label, where the log is too short."""

    @property
    def are_by_time(self) -> bool:
        return self.test.labels_by is not None

    @property
    def in_order(self) -> list[Origin]:
        return [origin for origin in (self.early, self.validation, self.test) if origin]


def place_origins(labels: TrainingLabels, split: Split) -> Origins:
    """Put an origin before the test rows, the validation rows, and an earlier stretch as long."""
    if split.gap is None:
        validation = Origin(split.fit, None, split.validation)
        return Origins(None, validation, Origin(split.known, None, split.test), split.notes)

    validation = origin_before(labels, split.validation)
    head_start = 0
    notes = []
    if _wait_for(labels, validation, _LEAST_KNOWN):
        head_start = _wait_for(labels, validation, _KNOWN_WITH_HEAD_START)
        note = (
            f"Under the label delay of {spell(labels.log.delay)}, too few labels had come in time "
            f"to fit on. So the models that were measured got each label {spell(head_start)} "
            "early, and the figures may be hopeful. A longer log avoids that."
        )
        notes.append(Message(note))
    return Origins(
        early=_early_origin(labels, split, head_start),
        validation=origin_before(labels, split.validation, head_start),
        test=origin_before(labels, split.test, head_start),
        notes=notes,
        head_start=head_start,
    )


def origin_before(labels: TrainingLabels, stretch: Ints, head_start: int = 0) -> Origin:
    """Make the origin at a stretch's first timestamp."""
    time = labels.log.time
    assert time is not None
    start = time[stretch[0]]
    earlier = labels.rows[: np.searchsorted(labels.rows, np.searchsorted(time, start))]
    return Origin(earlier, int(start) + head_start - 1, _with_blocks(labels.log, stretch))


def _with_blocks(log: BaseLog, stretch: Ints) -> Ints:
    """Add the payments that were blocked meanwhile, which figures count although unlabelled."""
    if log.served is None:
        return stretch
    first, last = stretch[[0, -1]]
    return np.union1d(stretch, first + np.flatnonzero(log.served.is_blocked[first:last]))


def _early_origin(labels: TrainingLabels, split: Split, head_start: int) -> Origin | None:
    log = labels.log
    assert log.time is not None
    before = split.known[split.known < split.validation[0]]
    if len(before) < 2 * len(split.validation):
        return None
    if log.is_fraud[split.validation].sum() >= _ENOUGH_TO_TUNE:
        return None
    start = log.time[before[-len(split.validation)]]
    origin = origin_before(labels, before[log.time[before] >= start], head_start)
    frauds = log.is_fraud[origin.stretch].sum()
    has_both_classes = min(frauds, len(origin.stretch) - frauds) >= LEAST_HELD_OUT
    if not has_both_classes or labels.is_fraud[origin.rows].sum() < LEAST_TO_FIT:
        return None
    return None if _wait_for(labels, origin, _LEAST_KNOWN) else origin


def _wait_for(labels: TrainingLabels, origin: Origin, share: float) -> int:
    """Find how long after the origin this share of the frauds before it is known.

    Without label times, a few genuine payments must have passed the label delay by then too.
    """
    assert origin.labels_by is not None
    is_fraud = labels.is_fraud[origin.rows]
    fraud_times = np.sort(labels.verdict_times(origin.rows[is_fraud]))
    enough = fraud_times[max(int(share * len(fraud_times)), LEAST_TO_FIT - 1)]
    genuine = origin.rows[~is_fraud]
    if labels.arrival is None and len(genuine) >= LEAST_TO_FIT:
        enough = max(enough, labels.verdict_times(genuine[:LEAST_TO_FIT])[-1])
    return max(int(enough) - origin.labels_by, 0)
