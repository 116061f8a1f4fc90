"""Where a log's labels stop being complete, so that its last payments cannot be judged."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import DAY, NEVER, spell
from fraudsieve.io.times import show
from fraudsieve.messages import Message, Option
from fraudsieve.payments.arrival import labels_as_of
from fraudsieve.payments.log import BaseLog

# Deviances: the squares of three and of six standard errors.
_SIGNIFICANT_FALL = 9.0
_SIGNIFICANT_BLANKS = 36.0

_NEARLY_FINAL = 0.75  # of the delay: final labels may end that soon after the payments, by chance


class _Evidence(Enum):
    BLANKS = "many of their labels are still blank"
    LABEL_TIMES = "the label times show that chargebacks are still to come"
    FRAUD_RATE = "the fraud rate falls as it does when chargebacks lag"


class Maturity(NamedTuple):
    """Some rows of a log, by how far their labels can be relied on."""

    mature: Ints
    """The examples whose labels are final."""
    young: Ints
    """The later payments that are known as fraud, or known to have no dispute so far."""
    notes: list[Message]


def maturity_of(log: BaseLog, rows: Ints) -> Maturity:
    """Divide these sorted rows at the time from which some of their chargebacks are missing."""
    examples = rows[log.is_example[rows]]
    if log.time is None or len(examples) == 0:
        return Maturity(examples, examples[:0], [])
    time = log.time[rows]
    awaits_label = ~log.is_labelled & log.went_through
    cuts = {_Evidence.BLANKS: _by_blanks(time, awaits_label[rows])}
    notes = []
    if has_label_times(log, rows):
        cuts[_Evidence.LABEL_TIMES] = _by_label_times(log, rows)
    elif log.delay:  # with no delay, no label is still to come
        days = _Days.of(log.time[examples], log.is_fraud[examples])
        cuts[_Evidence.FRAUD_RATE] = days.start_of_fall(since=time[-1] - log.delay)
        notes = _unexplained_fall(days, time[-1], log.delay)
    evidence = min(cuts, key=cuts.__getitem__)
    cut = cuts[evidence]
    if cut > time[-1]:
        return Maturity(examples, examples[:0], notes)

    tail = rows[time >= cut]
    # Where blanks are common, the labels that are there may be the frauds alone.
    is_young = log.is_example[tail] & (log.time[tail] < cuts[_Evidence.BLANKS])
    if log.served is not None:
        is_young |= log.served.is_live[tail] & (log.is_example | log.went_through)[tail]
    note = f"The {len(tail):,} payments from {show(cut)} on are not judged: {evidence.value}."
    return Maturity(examples[log.time[examples] < cut], tail[is_young], [Message(note), *notes])


def has_label_times(log: BaseLog, rows: Ints) -> bool:
    """Tell whether most of the disputes among these rows have a date."""
    frauds = rows[log.is_fraud[rows]]
    disputed = frauds[~log.has_review[frauds]]
    return bool(2 * (log.label_time[disputed] != NEVER).sum() > len(disputed))


def _by_label_times(log: BaseLog, rows: Ints) -> int:
    """Cut one delay before the labels were taken."""
    assert log.time is not None
    as_of = labels_as_of(log)
    cut = as_of - log.delay + 1
    frauds_expected = log.is_fraud[rows].mean() * (log.time[rows] >= cut).sum()
    labels_run_on = as_of > log.time[-1] + _NEARLY_FINAL * log.delay
    return NEVER if labels_run_on or frauds_expected < 1 else cut


def _unexplained_fall(days: "_Days", end: int, delay: int) -> list[Message]:
    """Write a note on a fall in the fraud rate that began too long ago to be cut."""
    start = days.start_of_fall(since=-NEVER)
    if start >= end - 1.5 * delay - DAY:
        return []
    fall = (
        f"The fraud rate has been low since {show(start)}, which a label delay of {spell(delay)} "
        "does not explain. If chargebacks take that long, precision is understated: pass "
    )
    return [Message(fall, Option("label_delay", f"{(end - start) // DAY + 1}d"), ".")]


def _by_blanks(time: Ints, is_blank: Flags) -> int:
    """Find the start of a tail in which blanks are far more common than before."""
    if not is_blank.any():
        return NEVER
    cuts = np.flatnonzero(np.diff(time)) + 1
    before = np.cumsum(is_blank, dtype=np.int64)[cuts - 1]
    after = is_blank.sum() - before
    rises = after / (len(time) - cuts) > 2 * before / cuts + 0.01
    deviance = _deviance(before, cuts, after, len(time) - cuts) * rises
    if not len(deviance) or deviance.max() < _SIGNIFICANT_BLANKS:
        return NEVER
    return int(time[cuts[deviance.argmax()]])


class _Days(NamedTuple):
    """The days that have payments."""

    first_time: Ints
    payments: Ints
    frauds: Ints

    @classmethod
    def of(cls, time: Ints, is_fraud: Flags) -> "_Days":
        _, starts, payments = np.unique(time // DAY, return_index=True, return_counts=True)
        return cls(time[starts], payments, np.add.reduceat(is_fraud, starts, dtype=np.int64))

    def start_of_fall(self, since: int) -> int:
        """Find the first of the last days, if their fraud rate is under half the earlier one."""
        _, payments, frauds = self
        days = len(payments)
        cuts = np.arange(days // 2, days)
        cuts = cuts[self.first_time[cuts] >= since]
        if days < 8 or len(cuts) == 0 or not frauds.any():
            return NEVER

        frauds_before = np.cumsum(frauds)[cuts - 1]
        payments_before = np.cumsum(payments)[cuts - 1]
        frauds_after = frauds.sum() - frauds_before
        payments_after = payments.sum() - payments_before
        rate_falls = frauds_after / payments_after < 0.5 * frauds_before / payments_before
        # A busy day dilutes the rate without any label missing, so the count must fall as well.
        count_falls = frauds_after / (days - cuts) < 0.6 * frauds_before / cuts
        deviance = _deviance(frauds_before, payments_before, frauds_after, payments_after)
        deviance *= rate_falls & count_falls
        best = int(deviance.argmax())
        cut = cuts[best]

        # Frauds come in bursts: measure the fall against the swings of the days before it.
        expected = payments[:cut] * max(frauds_before[best], 1) / payments_before[best]
        swings = max(1.0, float(np.mean((frauds[:cut] - expected) ** 2 / expected)))
        # Attacks last for weeks, so the tail must also be well below earlier stretches as long.
        window = np.ones(days - cut)
        window_frauds = np.convolve(frauds[:cut], window, "valid")
        rates = window_frauds / np.convolve(payments[:cut], window, "valid")
        is_like_a_lull = frauds_after[best] / payments_after[best] > 0.6 * np.quantile(rates, 0.1)
        if deviance[best] / swings < _SIGNIFICANT_FALL or is_like_a_lull:
            return NEVER
        return int(self.first_time[cut])


def _deviance(hits: Ints, size: Ints, later_hits: Ints, later_size: Ints) -> Floats:
    """Compute twice the log-likelihood that two Poisson rates gain over one."""

    def fit(count: Ints, exposure: Ints) -> Floats:
        return np.asarray(count * np.log(np.maximum(count, 1) / exposure))

    together = fit(hits + later_hits, size + later_size)
    return 2 * (fit(hits, size) + fit(later_hits, later_size) - together)
