"""Allowing for the disputes that are still to come on payments which count as mature.

One dispute in ten takes longer than the label delay. Until it comes, a caught fraud counts as a
false alarm, so precision is too low. Recall loses caught and missed frauds alike, and stays true.
"""

import msgspec
import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Performance
from fraudsieve.messages import Message
from fraudsieve.payments.arrival import Arrival, labels_as_of
from fraudsieve.payments.log import Log
from fraudsieve.payments.maturity import has_label_times

_WORTH_A_NOTE = 0.01
_LEAST_SHARE = 0.1  # so that one early dispute cannot stand for very many


def share_known(log: Log, rows: Ints, arrival: Arrival) -> float:
    """Estimate the share of these rows' frauds that are known by now. It needs label times."""
    if log.time is None or not has_label_times(log, rows):
        return 1.0
    frauds = rows[log.is_fraud[rows]]
    chance = arrival.share_by(labels_as_of(log) - log.time[frauds]).clip(_LEAST_SHARE)
    chance[log.has_review[frauds]] = 1
    return float(len(frauds) / np.sum(1 / chance))


def allowing_for_late_disputes(
    performance: Performance, known: float
) -> tuple[Performance, list[Message]]:
    """Raise the tops of the precisions' intervals, where this share of the frauds is known."""
    widened = msgspec.structs.replace(
        performance,
        metrics=_widened(performance.metrics, known),
        first_frauds=performance.first_frauds and _widened(performance.first_frauds, known),
        all_payments=performance.all_payments and _widened(performance.all_payments, known),
    )
    if 1 - known < _WORTH_A_NOTE:
        return widened, []
    note = (
        f"About {1 - known:.0%} of the judged frauds are not disputed yet, so precision and average"
        " precision will rise by about that share. Their intervals allow for it."
    )
    return widened, [Message(note)]


def _widened(metrics: Metrics, known: float) -> Metrics:
    def raised(interval: Interval) -> Interval:
        low, high = interval
        return low, min(high / known, 1.0)

    return msgspec.structs.replace(
        metrics,
        precision_interval=metrics.precision_interval and raised(metrics.precision_interval),
        average_precision_interval=raised(metrics.average_precision_interval),
    )
