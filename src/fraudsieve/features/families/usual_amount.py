"""An amount against what the entity spends when it is known to be genuine.

The *usual* amount is the mean of the labelled payments that are not known frauds, so that a thief
cannot shift it. The *latest* payments, labelled or not, are then compared with it. They are the
newest `SCAN_CAP` of the recent window, so what is counted among them is a lower bound.
"""

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.durations import DAY
from fraudsieve.features.feature import Feature, counted, days, last, money, share, times
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.features.history.timeline import (
    LABEL_CAP,
    MONEY,
    SCAN_CAP,
    Frauds,
    Timeline,
    capped,
    count_of,
    mean,
    seek,
    sum_of,
)
from fraudsieve.kernels import kernel
from fraudsieve.schema.schema import Schema

UNUSUAL = 2.5
"""A payment of more than this many times the usual amount is unusually large."""

# The columns, in the order of `features`.
(
    _AMOUNT_TO_USUAL,
    _AMOUNT_Z_SCORE,
    _USUAL_AMOUNT,
    _UNUSUAL_COUNT,
    _UNUSUAL_SHARE,
    _LARGEST_TO_USUAL,
    _DAYS_SINCE_UNUSUAL,
    _DAYS_SINCE_FIRST_UNUSUAL,
) = range(8)

# The running totals, in the order of `series`.
_SIZES, _LOGS, _SQUARED_LOGS = range(3)

_LOG_STEPS = 2.0**30  # fixed-point steps in one unit of a logarithm
_LEAST_VARIANCE = 0.01  # of log amounts, so that a card with one price has a finite z-score


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the columns. The first window is what counts as recent, and the last as usual."""
    recent = last(windows[0])
    no_usual = f"no usual amount is known for this {noun}"
    not_comparable = f"amount cannot be compared with a usual one for this {noun}"
    none_comparable = f"no recent payment could be compared with a usual amount for this {noun}"
    none_unusual = f"no unusually large payment found in this {noun}'s latest payments"
    return [
        Feature(
            name="amount_to_usual",
            title=f"amount against the {noun}'s usual",
            sentence=f"amount is {{}} this {noun}'s usual",
            show=times,
            blank=not_comparable,
            topic="amount",
        ),
        Feature(
            name="amount_z_score",
            title=f"amount as a z-score for the {noun}",
            sentence=f"amount is {{}} this {noun}'s usual",
            show=_deviations,
            blank=not_comparable,
            topic="amount",
        ),
        Feature(
            name="usual_amount",
            title=f"the {noun}'s usual amount",
            sentence=f"this {noun} usually pays {{}}",
            show=money,
            blank=no_usual,
        ),
        Feature(
            name="unusual_count",
            title=f"unusually large payments among the {noun}'s latest",
            sentence=f"at least {{}} for this {noun} in {recent}",
            show=counted("unusually large payment"),
            zero=none_unusual,
            blank=no_usual,
        ),
        Feature(
            name="unusual_share",
            title=f"share of the {noun}'s latest payments that were unusually large",
            sentence=f"{{}} of this {noun}'s latest payments were unusually large",
            show=share,
            zero=none_unusual,
            blank=none_comparable,
        ),
        Feature(
            name="largest_to_usual",
            title=f"the largest of the {noun}'s latest payments against its usual",
            sentence=f"this {noun} had a payment of {{}} its usual in {recent}",
            show=times,
            zero=f"this {noun}'s latest payments had zero or blank amounts",
            blank=none_comparable,
        ),
        Feature(
            name="days_since_unusual",
            title=f"time since the {noun}'s last unusually large payment",
            sentence=f"this {noun} had an unusually large payment {{}} earlier",
            show=days,
            blank=none_unusual,
        ),
        Feature(
            name="days_since_first_unusual",
            title=f"time since the first unusually large payment among the {noun}'s latest",
            sentence=f"this {noun} already had an unusually large payment {{}} earlier",
            show=days,
            blank=none_unusual,
        ),
    ]


def _deviations(z_score: float) -> str:
    side = "above" if z_score > 0 else "below"
    return f"{abs(z_score):.1f} standard deviations {side}"


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    """List each amount's size, and its logarithm and that squared, which give the z-score."""
    size = np.abs(payments.amount)  # a refund is as large as its purchase
    log = np.log1p(size)
    return [size * MONEY, log * _LOG_STEPS, log**2 * _LOG_STEPS]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's features into its row of `out`."""
    running = history.totals(series)
    _fill(history.timeline, history.frauds, running, history.delay, windows[0], windows[-1], out)


@kernel
def _fill(
    timeline: Timeline,
    frauds: Frauds,
    running: Ints,
    delay: int,
    recent_window: int,
    usual_window: int,
    out: Matrix,
) -> None:
    """Find what is usual from the running totals, and then scan the latest payments."""
    time = timeline.time
    sizes = running[_SIZES]
    logs = running[_LOGS]
    squared_logs = running[_SQUARED_LOGS]
    end = labelled_end = labelled_start = recent_start = 0
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        row = timeline.out_row[query]
        now = time[position]

        end = seek(time, max(end, entity_start), position, now)
        labelled_end = seek(time, max(labelled_end, entity_start), end, now - delay + 1)
        usual_from = now - delay - usual_window
        labelled_start = seek(time, max(labelled_start, entity_start), labelled_end, usual_from)
        recent_start = seek(time, max(recent_start, entity_start), end, now - recent_window)

        # Sum the labelled payments, and take the known frauds out again.
        oldest = capped(time, labelled_start, labelled_end, LABEL_CAP)
        count = count_of(sizes, oldest, labelled_end)
        size_sum = sum_of(sizes, oldest, labelled_end)
        log_sum = sum_of(logs, oldest, labelled_end)
        squared_log_sum = sum_of(squared_logs, oldest, labelled_end)
        fraud = frauds.before[labelled_end]
        while fraud >= oldest:
            if frauds.known_at[fraud] <= now:
                count -= count_of(sizes, fraud, fraud + 1)
                size_sum -= sum_of(sizes, fraud, fraud + 1)
                log_sum -= sum_of(logs, fraud, fraud + 1)
                squared_log_sum -= sum_of(squared_logs, fraud, fraud + 1)
            fraud = frauds.before[fraud]

        for column in range(out.shape[1]):
            out[row, column] = np.nan
        if size_sum == 0:
            continue
        usual = size_sum / count
        log_mean = log_sum / count / _LOG_STEPS
        log_variance = squared_log_sum / count / _LOG_STEPS - log_mean**2 + _LEAST_VARIANCE
        log_amount = mean(logs, position, position + 1) / _LOG_STEPS  # NaN if it is blank
        out[row, _AMOUNT_TO_USUAL] = mean(sizes, position, position + 1) / usual
        out[row, _AMOUNT_Z_SCORE] = (log_amount - log_mean) / np.sqrt(log_variance)
        out[row, _USUAL_AMOUNT] = usual / MONEY

        # Compare the latest payments with the usual amount, from the oldest to the newest.
        latest_start = capped(time, recent_start, end, SCAN_CAP)
        unusual_count = largest = 0
        for earlier in range(latest_start, end):
            size = sum_of(sizes, earlier, earlier + 1)
            largest = max(largest, size)
            if size > UNUSUAL * usual:
                unusual_count += 1
                days_since = (now - time[earlier]) / DAY
                out[row, _DAYS_SINCE_UNUSUAL] = days_since
                if unusual_count == 1:
                    out[row, _DAYS_SINCE_FIRST_UNUSUAL] = days_since
        out[row, _UNUSUAL_COUNT] = unusual_count
        if latest_start < end:
            out[row, _UNUSUAL_SHARE] = unusual_count / (end - latest_start)
            out[row, _LARGEST_TO_USUAL] = largest / usual
