"""How long labels take to arrive, and where a log's labels stop being complete."""

import math

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import DAY, HOUR, NEVER
from fraudsieve.io.times import show
from fraudsieve.messages import Message
from fraudsieve.payments.log import BaseLog

# Deviances: the squares of three and of six standard errors.
_SIGNIFICANT_FALL = 9.0
_SIGNIFICANT_BLANKS = 36.0


def estimate_delay(log: BaseLog) -> int | None:
    """Find the time within which nine in ten frauds were reported, if the log has label times."""
    dated = np.flatnonzero(log.is_fraud & (log.label_time != NEVER))
    if log.time is None or len(dated) == 0:
        return None
    # The earlier half has had the time to show its slow labels too.
    early = dated[: (len(dated) + 1) // 2]
    lag = float(np.quantile(log.label_time[early] - log.time[early], 0.9))
    unit = DAY if lag > DAY else HOUR
    return math.ceil(lag / unit) * unit


def complete_rows(log: BaseLog, rows: Ints) -> tuple[Ints, list[Message]]:
    """Keep the examples among these sorted rows, less a tail that still lacks its chargebacks.

    A note goes with them where a tail was cut.
    """
    labelled = rows[log.is_example[rows]]
    if log.time is None or len(labelled) == 0:
        return labelled, []
    time = log.time[rows]
    cuts = {"many of their labels are still blank": _by_blanks(time, ~log.is_labelled[rows])}
    if _has_label_times(log, rows):
        cuts["the label times show that chargebacks are still to come"] = _by_label_times(log, rows)
    elif log.delay:  # with no delay, no label is still to come
        by_rate = _by_fraud_rate(log.time[labelled], log.is_fraud[labelled])
        cuts["the fraud rate falls as it does when chargebacks lag"] = by_rate
    evidence = min(cuts, key=cuts.__getitem__)
    cut = cuts[evidence]
    if cut > time[-1]:
        return labelled, []
    count = int((time >= cut).sum())
    note = f"The {count:,} payments from {show(cut)} on are not used to fit or judge: {evidence}."
    return labelled[log.time[labelled] < cut], [Message(note)]


def _has_label_times(log: BaseLog, rows: Ints) -> bool:
    of_frauds = log.label_time[rows][log.is_fraud[rows]]
    return bool(2 * (of_frauds != NEVER).sum() > len(of_frauds))


def _by_label_times(log: BaseLog, rows: Ints) -> int:
    """Cut one delay before the log's end. An export is as new as its newest label."""
    assert log.time is not None
    newest_label = int(log.label_time[(log.label_time != NEVER) & log.is_labelled].max())
    cut = max(newest_label, int(log.time[-1])) - log.delay + 1
    frauds_expected = log.is_fraud[rows].mean() * (log.time[rows] >= cut).sum()
    labels_run_on = newest_label > log.time[-1] + log.delay / 2
    return NEVER if labels_run_on or frauds_expected < 1 else cut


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


def _by_fraud_rate(time: Ints, is_fraud: Flags) -> int:
    """Find the first of the last days, if their fraud rate is under half the earlier one."""
    _, day_starts, payments = np.unique(time // DAY, return_index=True, return_counts=True)
    frauds = np.add.reduceat(is_fraud, day_starts, dtype=np.int64)
    days = len(day_starts)
    if days < 8 or not frauds.any():
        return NEVER

    cuts = np.arange(days // 2, days)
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
    # Attacks last for weeks, so the tail must also be well below earlier stretches of its length.
    window = np.ones(days - cut)
    rates = np.convolve(frauds[:cut], window, "valid") / np.convolve(
        payments[:cut], window, "valid"
    )
    is_like_a_lull = frauds_after[best] / payments_after[best] > 0.6 * np.quantile(rates, 0.1)
    if deviance[best] / swings < _SIGNIFICANT_FALL or is_like_a_lull:
        return NEVER
    return int(time[day_starts[cut]])


def _deviance(hits: Ints, size: Ints, later_hits: Ints, later_size: Ints) -> Floats:
    """Compute twice the log-likelihood that two Poisson rates gain over one."""

    def fit(count: Ints, exposure: Ints) -> Floats:
        return np.asarray(count * np.log(np.maximum(count, 1) / exposure))

    together = fit(hits + later_hits, size + later_size)
    return 2 * (fit(hits, size) + fit(later_hits, later_size) - together)
