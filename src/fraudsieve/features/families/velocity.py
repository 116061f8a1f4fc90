"""How often and how much an entity has paid lately.

This is the family to copy for a new one. A family has three parts:

- `features` names its columns, and has the words for them.
- `series` lists the values that it sums over windows, if there are any.
- `fill` computes the columns, with a kernel.

It also needs a line in `FAMILIES`, and a slow twin in `tests/features/plain_loops.py`. The twin
gives its values by name, so a test fails if the kernel and `features` disagree about a column.
`history/timeline.py` explains positions, queries and running totals.
"""

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.durations import DAY, abbreviate
from fraudsieve.features.feature import Feature, counted, days, last, money, times
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.features.history.timeline import MONEY, Timeline, mean, seek
from fraudsieve.kernels import kernel
from fraudsieve.schema.schema import Schema

# The columns, in the order of `features`: first these for each window,
_PER_WINDOW = 2
_COUNT, _AVERAGE_AMOUNT = range(_PER_WINDOW)
# and then these, over the longest window.
_DAYS_SINCE_PREVIOUS, _AMOUNT_TO_AVERAGE = range(2)


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the columns, for an entity that is called `noun`, such as "card"."""
    per_window = [feature for window in windows for feature in _window_features(noun, window)]
    return [
        *per_window,
        Feature(
            name="days_since_previous",
            title=f"time since the {noun}'s previous payment",
            sentence=f"this {noun}'s previous payment was {{}} earlier",
            show=days,
            blank=f"no earlier payment for this {noun} in {last(windows[-1])}",
        ),
        Feature(
            name="amount_to_average",
            title=f"amount against the {noun}'s average",
            sentence=f"amount is {{}} this {noun}'s average",
            show=times,
            blank=f"amount cannot be compared with an average for this {noun}",
            topic="amount",
        ),
    ]


def _window_features(noun: str, window: int) -> list[Feature]:
    return [
        Feature(
            name=f"count_{abbreviate(window)}",
            title=f"payments for the {noun} in {last(window)}",
            sentence=f"{{}} for this {noun} in {last(window)}",
            show=counted("earlier payment"),
            zero=f"no earlier payment for this {noun} in {last(window)}",
            blank=f"the {noun} is blank",
        ),
        Feature(
            name=f"average_amount_{abbreviate(window)}",
            title=f"the {noun}'s average amount in {last(window)}",
            sentence=f"this {noun}'s payments averaged {{}} in {last(window)}",
            show=money,
            blank=f"no earlier amount for this {noun} in {last(window)}",
        ),
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    """List what the history keeps running totals of: the amount, in fixed-point steps."""
    return [payments.amount * MONEY]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's features into its row of `out`. The windows rise."""
    amounts = history.totals(series)[0]
    _fill(history.timeline, amounts, np.array(windows), out)


@kernel
def _fill(timeline: Timeline, amounts: Ints, windows: Ints, out: Matrix) -> None:
    """Slide the windows along the timeline, and read each from the running totals of amounts."""
    time = timeline.time
    after_windows = _PER_WINDOW * len(windows)

    # The edges only move forward, so each search starts where the previous query's ended.
    starts = np.zeros(len(windows), np.int64)
    end = 0
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        row = timeline.out_row[query]
        now = time[position]

        # Every window ends before `now`: a payment sees none that shares its timestamp.
        end = seek(time, max(end, entity_start), position, now)
        for index, window in enumerate(windows):
            start = seek(time, max(starts[index], entity_start), end, now - window)
            starts[index] = start
            average = mean(amounts, start, end)
            out[row, _PER_WINDOW * index + _COUNT] = end - start
            out[row, _PER_WINDOW * index + _AVERAGE_AMOUNT] = average / MONEY

        # `start` and `average` are now those of the longest window.
        days_since_previous = (now - time[end - 1]) / DAY if start < end else np.nan
        amount = mean(amounts, position, position + 1)  # NaN if it is blank
        out[row, after_windows + _DAYS_SINCE_PREVIOUS] = days_since_previous
        out[row, after_windows + _AMOUNT_TO_AVERAGE] = amount / average if average else np.nan
