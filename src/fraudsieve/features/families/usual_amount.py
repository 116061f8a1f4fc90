"""An amount against what the entity spends when it is known to be genuine."""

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
    mean,
    seek,
)
from fraudsieve.kernels import kernel
from fraudsieve.schema.schema import Schema

UNUSUAL = 2.5  # times the usual amount
_LOG_STEPS = 2.0**30
_LEAST_VARIANCE = 0.01  # of log amounts, so that a card with one price has a finite z-score


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """The first window is what counts as recent, and the last what counts as usual."""
    recent, new = last(windows[0]), f"this {noun} has no labelled history"
    calm = f"no unusually large payment for this {noun} in {recent}"
    return [
        Feature(
            "amount_to_usual",
            f"amount against the {noun}'s usual",
            f"amount is {{}} this {noun}'s usual",
            times,
            new,
            topic="amount",
        ),
        Feature(
            "amount_z_score",
            f"amount as a z-score for the {noun}",
            f"amount is {{}} this {noun}'s usual",
            lambda z: f"{abs(z):.1f} standard deviations {'above' if z > 0 else 'below'}",
            new,
            topic="amount",
        ),
        Feature(
            "usual_amount",
            f"the {noun}'s usual amount",
            f"this {noun} usually pays {{}}",
            money,
            new,
        ),
        Feature(
            "unusual_count",
            f"unusually large payments for the {noun} in {recent}",
            f"{{}} for this {noun} in {recent}",
            counted("unusually large payment"),
            new,
        ),
        Feature(
            "unusual_share",
            f"share of the {noun}'s recent payments that were unusually large",
            f"{{}} of this {noun}'s recent payments were unusually large",
            share,
            calm,
        ),
        Feature(
            "largest_to_usual",
            f"the {noun}'s largest recent payment against its usual",
            f"this {noun} paid {{}} its usual in {recent}",
            times,
            calm,
        ),
        Feature(
            "days_since_unusual",
            f"time since the {noun}'s last unusually large payment",
            f"this {noun} had an unusually large payment {{}} earlier",
            days,
            calm,
        ),
        Feature(
            "days_since_first_unusual",
            f"time since the {noun}'s unusually large payments began",
            f"this {noun}'s unusually large payments began {{}} earlier",
            days,
            calm,
        ),
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    size = np.abs(payments.numbers(schema.amount))  # a refund is as large as its purchase
    log = np.log1p(size)
    return [size * MONEY, log * _LOG_STEPS, log**2 * _LOG_STEPS]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    running, delay = history.totals(series), history.delay
    _answer(history.timeline, history.frauds, running, delay, windows[0], windows[-1], out)


@kernel
def _answer(
    timeline: Timeline,
    frauds: Frauds,
    running: Ints,
    delay: int,
    recent: int,
    window: int,
    out: Matrix,
) -> None:
    time, sizes, logs, squares = timeline.time, running[0], running[1], running[2]
    end = settled = oldest = lately = 0
    for query, position in enumerate(timeline.asked):
        first, slot, now = timeline.first[query], timeline.slot[query], time[position]
        end = seek(time, max(end, first), position, now)
        settled = seek(time, max(settled, first), end, now - delay + 1)
        oldest = seek(time, max(oldest, first), settled, now - delay - window)
        lately = seek(time, max(lately, first), end, now - recent)

        start = capped(time, oldest, settled, LABEL_CAP)
        count, size = sizes[settled, 0] - sizes[start, 0], sizes[settled, 1] - sizes[start, 1]
        log, square = logs[settled, 1] - logs[start, 1], squares[settled, 1] - squares[start, 1]
        fraud = frauds.before[settled]
        while fraud >= start:
            if frauds.known_at[fraud] <= now:
                count -= sizes[fraud + 1, 0] - sizes[fraud, 0]
                size -= sizes[fraud + 1, 1] - sizes[fraud, 1]
                log -= logs[fraud + 1, 1] - logs[fraud, 1]
                square -= squares[fraud + 1, 1] - squares[fraud, 1]
            fraud = frauds.before[fraud]
        for column in range(out.shape[1]):
            out[slot, column] = np.nan
        if size == 0:
            continue
        usual, centre = size / count, log / count / _LOG_STEPS
        spread = np.sqrt(square / count / _LOG_STEPS - centre**2 + _LEAST_VARIANCE)
        out[slot, 0] = mean(sizes, position, position + 1) / usual
        out[slot, 1] = (mean(logs, position, position + 1) / _LOG_STEPS - centre) / spread
        out[slot, 2] = usual / MONEY

        start = capped(time, lately, end, SCAN_CAP)
        unusual = largest = 0
        for earlier in range(start, end):
            size = sizes[earlier + 1, 1] - sizes[earlier, 1]
            largest = max(largest, size)
            if size > UNUSUAL * usual:
                unusual += 1
                out[slot, 6] = (now - time[earlier]) / DAY
                if unusual == 1:
                    out[slot, 7] = out[slot, 6]
        out[slot, 3] = unusual
        if start < end:
            out[slot, 4], out[slot, 5] = unusual / (end - start), largest / usual
