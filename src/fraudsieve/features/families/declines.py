"""How many of an entity's recent payments did not go through."""

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.durations import abbreviate
from fraudsieve.features.feature import Feature, counted, last, share
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.features.history.timeline import SUM, Timeline, mean, seek
from fraudsieve.kernels import kernel
from fraudsieve.schema.schema import Schema

# The columns for each window, in the order of `features`.
_PER_WINDOW = 2
_DECLINES, _DECLINE_RATE = range(_PER_WINDOW)


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the columns."""
    return [feature for window in windows for feature in _window_features(noun, window)]


def _window_features(noun: str, window: int) -> list[Feature]:
    none_declined = f"no declined payment for this {noun} in {last(window)}"
    return [
        Feature(
            name=f"declines_{abbreviate(window)}",
            title=f"declined payments for the {noun} in {last(window)}",
            sentence=f"{{}} for this {noun} in {last(window)}",
            show=counted("declined payment"),
            zero=none_declined,
            blank=f"the {noun} is blank",
        ),
        Feature(
            name=f"decline_rate_{abbreviate(window)}",
            title=f"share of the {noun}'s payments declined in {last(window)}",
            sentence=f"{{}} of this {noun}'s payments in {last(window)} were declined",
            show=share,
            zero=none_declined,
            blank=f"no earlier payment for this {noun} in {last(window)}",
        ),
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    """List 1 for each failed payment, and 0 for each other."""
    return [payments.failed.astype(np.float64)]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's features into its row of `out`."""
    _fill(history.timeline, history.totals(series)[0], np.array(windows), out)


@kernel
def _fill(timeline: Timeline, failed: Ints, windows: Ints, out: Matrix) -> None:
    """Read each window from the running totals. It ends before the payment's own outcome."""
    time = timeline.time
    starts = np.zeros(len(windows), np.int64)
    end = 0
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        row = timeline.out_row[query]
        end = seek(time, max(end, entity_start), position, time[position])
        for index, window in enumerate(windows):
            start = seek(time, max(starts[index], entity_start), end, time[position] - window)
            starts[index] = start
            out[row, _PER_WINDOW * index + _DECLINES] = failed[end, SUM] - failed[start, SUM]
            out[row, _PER_WINDOW * index + _DECLINE_RATE] = mean(failed, start, end)
