"""How many cards a device, terminal or address has seen lately."""

import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.features.feature import Feature, counted, last
from fraudsieve.features.history.interface import History
from fraudsieve.features.history.timeline import SCAN_CAP, Timeline, capped, seek
from fraudsieve.kernels import kernel

_CELLS = 4 * SCAN_CAP


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    return [
        Feature(
            "other_payers",
            f"other payers seen with the {noun} in {last(windows[0])}",
            f"{{}} used this {noun} in {last(windows[0])}",
            counted("other payer"),
            f"the {noun} is blank",
        )
    ]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    _answer(history.timeline, history.payers, windows[0], out)


@kernel
def _answer(timeline: Timeline, payer: Ints, window: int, out: Matrix) -> None:
    time = timeline.time
    # An open hash table of payers, whose cells count only for the query that filled them.
    seen, seen_by = np.empty(_CELLS, np.int64), np.full(_CELLS, -1)
    start = end = 0
    for query, position in enumerate(timeline.asked):
        first, now = timeline.first[query], time[position]
        end = seek(time, max(end, first), position, now)
        start = seek(time, max(start, first), end, now - window)
        others = 0
        for earlier in range(capped(time, start, end, SCAN_CAP), end):
            other = payer[earlier]
            cell = (other * 0x2545F4914F6CDD1D >> 40) & (_CELLS - 1)
            while seen_by[cell] == query and seen[cell] != other:
                cell = (cell + 1) & (_CELLS - 1)
            others += other >= 0 and other != payer[position] and seen_by[cell] != query
            seen[cell], seen_by[cell] = other, query
        out[timeline.slot[query], 0] = others
