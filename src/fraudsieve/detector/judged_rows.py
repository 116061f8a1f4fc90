"""Which payments `evaluate` judges by their labels, and which are too young for that."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.durations import NEVER
from fraudsieve.io.times import show
from fraudsieve.messages import Message, Option
from fraudsieve.payments import labels
from fraudsieve.payments.arrival import labels_as_of
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.log import Log
from fraudsieve.payments.maturity import has_label_times, maturity_of

_IF_FINAL = Message(" If their labels are final, pass ", Option("labels_complete", True), ".")


class JudgedRows(NamedTuple):
    """Sorted rows of a log, and notes on those that were left out."""

    checked: Ints
    """All that are scored and checked for drift."""
    judged: Ints
    """Of those, the ones with mature labels, and the blocks of the same time."""
    young: Ints
    """The later ones."""
    notes: list[Message]


def with_labels_complete(log: Log) -> Log:
    """Take each served payment that went through, and has no report, as genuine."""
    if log.served is None:
        return log
    is_unreported = log.served.is_live & log.went_through & ~log.is_labelled
    return replace(log, label=np.where(is_unreported, np.int8(labels.GENUINE), log.label))


def choose_rows(log: Log, unseen: Ints, *, labels_complete: bool) -> JudgedRows:
    """Divide the rows that no model was fitted on into those to judge and the young ones."""
    rows, notes = _served_rows(log, unseen)
    is_blocked = np.zeros(len(rows), np.bool_)
    if log.served is not None:
        is_blocked = log.served.is_blocked[rows]
    is_failed = log.failed[rows] & ~is_blocked
    if is_failed.any() and not log.schema.failed_are_labelled:
        notes.append(
            Message(f"{is_failed.sum():,} failed payments are left out: none can be disputed.")
        )
        rows = rows[~is_failed]
        is_blocked = is_blocked[~is_failed]

    cut, tail_notes = _end_of_mature(log, rows[~is_blocked], labels_complete)
    is_mature = np.ones(len(rows), np.bool_)
    if log.time is not None:
        is_mature = log.time[rows] < cut
    is_judged = is_mature & (log.is_example[rows] | is_blocked)
    if blank := int((is_mature & ~is_judged).sum()):
        notes.append(Message(f"{blank:,} payments without a label are left out."))
    judged = rows[is_judged]
    is_young = rows > judged.max(initial=-1)
    if log.time is not None and not labels_complete and not log.is_fraud[judged].any():
        is_young |= log.time[rows] > labels_as_of(log) - log.delay  # no dispute has come yet
    if log.time is not None and not is_mature.all() and not tail_notes:
        tail = rows[~is_mature]
        note = (
            f"The {len(tail):,} payments from {show(log.time[tail[0]])} on are not judged: their"
            " disputes are still to come."
        )
        tail_notes = [Message(note, _IF_FINAL)]
    return JudgedRows(rows, judged, rows[is_young], notes + tail_notes)


def _served_rows(log: Log, rows: Ints) -> tuple[Ints, list[Message]]:
    """Keep the payments that were decided live, if there are any."""
    if log.served is None or len(rows) == 0:
        return rows, []
    live = rows[log.served.is_live[rows]]
    if len(live) == 0:
        return rows, [Message("None of these payments was served, so this is a test on history.")]
    if len(live) == len(rows):
        return rows, []
    note = f"{len(rows) - len(live):,} payments are history and were not served: they are left out."
    return live, [Message(note)]


def _end_of_mature(log: Log, rows: Ints, labels_complete: bool) -> tuple[int, list[Message]]:
    """Find the time from which the labels of these unblocked rows cannot be relied on.

    A fall in the fraud rate may be a real lull, so a cut that rests on one comes with its reason.
    """
    if log.time is None or len(rows) == 0:
        return NEVER, []
    if labels_complete:
        has_reviews = log.has_review[rows].any()
        return (_start_of_blanks(log, rows) if has_reviews else NEVER), []
    is_served = log.served is not None and log.served.is_live[rows].any()
    if not is_served and not log.is_labelled[rows].any():
        return NEVER, []
    cut = min(_start_of_blanks(log, rows), _start_of_early_labels(log, rows))

    # Without label times, the history is what shows whether the fraud rate of the last days has
    # fallen. Blanks in a service's history say nothing of what it served.
    earlier = np.arange(rows[-1] + 1)
    if has_label_times(log, rows):
        earlier = rows
    elif is_served:
        earlier = earlier[(earlier >= rows[0]) | log.is_labelled[earlier]]
    maturity = maturity_of(log, earlier)
    notes = [Message(note, _IF_FINAL) for note in maturity.notes]
    if len(maturity.mature) == log.is_example[earlier].sum():
        return cut, notes if cut == NEVER else []
    after_mature = rows[rows > maturity.mature.max(initial=-1)]
    start = int(log.time[after_mature].min(initial=NEVER))
    is_by_fraud_rate = start < cut and not has_label_times(log, earlier)
    return min(cut, start), notes if is_by_fraud_rate else []


def _start_of_blanks(log: Log, rows: Ints) -> int:
    """Find a last stretch in which most labels are blank. The rest are disputes and reviews."""
    assert log.time is not None
    excess_of_blanks = np.cumsum(np.where(log.is_labelled[rows], -1, 1)[::-1])
    if excess_of_blanks.max() <= 0:
        return NEVER
    return int(log.time[rows[-1 - excess_of_blanks.argmax()]])


def _start_of_early_labels(log: Log, rows: Ints) -> int:
    """Find where payments get younger than the delay, if their labels favour the alerts.

    Only alerts are reviewed, and a service may have assumed labels under a shorter delay.
    """
    assert log.time is not None
    young = rows[log.time[rows] > labels_as_of(log) - log.delay]
    labelled = young[log.is_labelled[young]]
    is_early = log.has_review[labelled]
    if log.served is not None:
        is_assumed = log.label_source[labelled] == LabelSource.ASSUMED
        is_early |= is_assumed & log.served.is_live[labelled]
    return int(log.time[young[0]]) if is_early.any() else NEVER
