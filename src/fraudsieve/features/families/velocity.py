"""How often and how much an entity has paid lately."""

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.durations import DAY, abbreviate
from fraudsieve.features.feature import Feature, counted, days, last, money, times
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.features.history.timeline import MONEY, Timeline, mean, seek
from fraudsieve.kernels import kernel
from fraudsieve.schema.schema import Schema


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    def quiet(window: int) -> str:
        return f"no other payment for this {noun} in {last(window)}"

    by_window = [
        feature
        for window in windows
        for feature in (
            Feature(
                f"count_{abbreviate(window)}",
                f"payments for the {noun} in {last(window)}",
                f"{{}} for this {noun} in {last(window)}",
                counted("earlier payment"),
                f"the {noun} is blank",
            ),
            Feature(
                f"average_amount_{abbreviate(window)}",
                f"the {noun}'s average amount in {last(window)}",
                f"this {noun}'s payments averaged {{}} in {last(window)}",
                money,
                quiet(window),
            ),
        )
    ]
    return [
        *by_window,
        Feature(
            "days_since_previous",
            f"time since the {noun}'s previous payment",
            f"this {noun}'s previous payment was {{}} earlier",
            days,
            quiet(windows[-1]),
        ),
        Feature(
            "amount_to_average",
            f"amount against the {noun}'s average",
            f"amount is {{}} this {noun}'s average",
            times,
            quiet(windows[-1]),
            topic="amount",
        ),
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    return [payments.numbers(schema.amount) * MONEY]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    _answer(history.timeline, history.totals(series)[0], np.array(windows), out)


@kernel
def _answer(timeline: Timeline, spent: Ints, windows: Ints, out: Matrix) -> None:
    time, width = timeline.time, 2 * len(windows)
    starts = np.zeros(len(windows), np.int64)
    end = 0
    for query, position in enumerate(timeline.asked):
        first, slot, now = timeline.first[query], timeline.slot[query], time[position]
        end = seek(time, max(end, first), position, now)
        for w, window in enumerate(windows):
            start = starts[w] = seek(time, max(starts[w], first), end, now - window)
            average = mean(spent, start, end)
            out[slot, 2 * w] = end - start
            out[slot, 2 * w + 1] = average / MONEY
        out[slot, width] = (now - time[end - 1]) / DAY if start < end else np.nan
        out[slot, width + 1] = mean(spent, position, position + 1) / average if average else np.nan
