"""How long labels take to arrive, and where a log's labels stop being complete."""

import math

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import DAY, HOUR, NEVER
from fraudsieve.io.times import show
from fraudsieve.payments.log import Log

# Deviances: the squares of three and of six standard errors.
_SIGNIFICANT_FALL = 9.0
_SIGNIFICANT_BLANKS = 36.0


def estimate_delay(log: Log) -> int | None:
    """The time within which nine in ten frauds were reported, if the log has label times."""
    dated = np.flatnonzero((log.label == 1) & (log.reported != NEVER))
    if log.time is None or len(dated) == 0:
        return None
    # The earlier half has had the time to show its slow labels too.
    early = dated[: (len(dated) + 1) // 2]
    lag = float(np.quantile(log.reported[early] - log.time[early], 0.9))
    unit = DAY if lag > DAY else HOUR
    return math.ceil(lag / unit) * unit


def complete_rows(log: Log, rows: Ints) -> tuple[Ints, list[str]]:
    """The labelled ones of these sorted rows, less a tail that still lacks its chargebacks.

    A note goes with it where a tail was cut.
    """
    labelled = rows[log.label[rows] >= 0]
    if log.time is None or len(labelled) == 0:
        return labelled, []
    time, label = log.time[rows], log.label[rows]
    by_labels = _by_label_times(log, rows)
    if by_labels is not None:
        lag = by_labels, "the label times show that chargebacks are still to come"
    else:  # with no delay, no label is still to come
        by_rate = _by_fraud_rate(log, labelled) if log.delay else NEVER
        lag = by_rate, "the fraud rate falls as it does when chargebacks lag"
    cut, examples = min(lag, (_by_blanks(time, label < 0), "many of their labels are still blank"))
    if cut > time[-1]:
        return labelled, []
    count = int((time >= cut).sum())
    note = f"The {count:,} payments from {show(cut)} on are not used to fit or judge: {examples}."
    return labelled[log.time[labelled] < cut], [note]


def _by_label_times(log: Log, rows: Ints) -> int | None:
    """The export is as new as its newest label, and complete up to one delay before that.

    None where most frauds have no label time.
    """
    assert log.time is not None
    dated = log.reported[(log.reported != NEVER) & (log.label >= 0)]
    fraud = log.label[rows] == 1
    if 2 * (fraud & (log.reported[rows] != NEVER)).sum() <= fraud.sum():
        return None
    cut = max(int(dated.max()), int(log.time[-1])) - log.delay + 1
    expected = fraud.mean() * (log.time[rows] >= cut).sum()
    labels_run_on = dated.max() > log.time[-1] + log.delay / 2
    return NEVER if labels_run_on or expected < 1 else cut


def _by_blanks(time: Ints, blank: Flags) -> int:
    """The start of a tail in which blanks are far more common than before."""
    if not blank.any():
        return NEVER
    starts = np.flatnonzero(np.diff(time)) + 1
    before = np.cumsum(blank, dtype=np.int64)[starts - 1]
    after = blank.sum() - before
    rises = after / (len(time) - starts) > 2 * before / starts + 0.01
    deviance = _deviance(before, starts, after, len(time) - starts) * rises
    if not len(deviance) or deviance.max() < _SIGNIFICANT_BLANKS:
        return NEVER
    return int(time[starts[deviance.argmax()]])


def _by_fraud_rate(log: Log, rows: Ints) -> int:
    """The first of the last days, if their fraud rate is under half the earlier one."""
    assert log.time is not None
    _, starts, payments = np.unique(log.time[rows] // DAY, return_index=True, return_counts=True)
    frauds = np.add.reduceat(log.label[rows], starts, dtype=np.int64)
    days = len(starts)
    if days < 8 or not frauds.any():
        return NEVER
    cuts = np.arange(days // 2, days)
    seen, size = np.cumsum(frauds)[cuts - 1], np.cumsum(payments)[cuts - 1]
    later, later_size = frauds.sum() - seen, payments.sum() - size
    # A busy day dilutes the rate without any label missing, so the count must fall as well.
    falls = (later / later_size < 0.5 * seen / size) & (later / (days - cuts) < 0.6 * seen / cuts)
    deviance = _deviance(seen, size, later, later_size) * falls
    best = int(deviance.argmax())
    # Frauds come in bursts: measure the fall against the swings of the days before it.
    expected = payments[: cuts[best]] * max(seen[best], 1) / size[best]
    swings = max(1.0, float(np.mean((frauds[: cuts[best]] - expected) ** 2 / expected)))
    # Attacks last for weeks, so the tail must also be well below earlier stretches of its length.
    stretch = np.ones(days - cuts[best])
    sums = (np.convolve(daily[: cuts[best]], stretch, "valid") for daily in (frauds, payments))
    lull = np.quantile(np.divide(*sums), 0.1)
    if deviance[best] / swings < _SIGNIFICANT_FALL or later[best] / later_size[best] > 0.6 * lull:
        return NEVER
    return int(log.time[rows[starts[cuts[best]]]])


def _deviance(hits: Ints, size: Ints, later_hits: Ints, later_size: Ints) -> Floats:
    """Twice the log-likelihood that two Poisson rates gain over one."""

    def fit(count: Ints, exposure: Ints) -> Floats:
        return np.asarray(count * np.log(np.maximum(count, 1) / exposure))

    together = fit(hits + later_hits, size + later_size)
    return 2 * (fit(hits, size) + fit(later_hits, later_size) - together)
