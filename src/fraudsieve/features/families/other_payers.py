"""How many other payers a device, terminal or address has seen lately.

Only the latest `SCAN_CAP` payments of the window are read, so the count is a lower bound.
"""

import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.features.feature import Feature, counted, last
from fraudsieve.features.history.interface import History
from fraudsieve.features.history.timeline import HASH_MULTIPLIER, SCAN_CAP, Timeline, capped, seek
from fraudsieve.kernels import kernel

_OTHER_PAYERS = 0  # the only column
_BUCKETS = 4 * SCAN_CAP  # a power of two


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the column. There is one window."""
    return [
        Feature(
            name="other_payers",
            title=f"other payers in the {noun}'s latest payments",
            sentence=f"this {noun} was seen with at least {{}} in {last(windows[0])}",
            show=counted("other payer"),
            zero=f"no other payer found in this {noun}'s latest payments",
            blank=f"the {noun} is blank",
        )
    ]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's feature into its row of `out`."""
    _fill(history.timeline, history.payers, windows[0], out)


@kernel
def _fill(timeline: Timeline, payers: Ints, window: int, out: Matrix) -> None:
    """Count the distinct payers of each query's latest payments, in an open hash table.

    A bucket is taken only for the query that filled it, so the table is never cleared.
    """
    time = timeline.time
    bucket_payer = np.empty(_BUCKETS, np.int64)
    bucket_query = np.full(_BUCKETS, -1)
    start = end = 0
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        now = time[position]
        end = seek(time, max(end, entity_start), position, now)
        start = seek(time, max(start, entity_start), end, now - window)

        count = 0
        for earlier in range(capped(time, start, end, SCAN_CAP), end):
            payer = payers[earlier]
            bucket = (payer * HASH_MULTIPLIER >> 40) & (_BUCKETS - 1)
            while bucket_query[bucket] == query and bucket_payer[bucket] != payer:
                bucket = (bucket + 1) & (_BUCKETS - 1)
            is_other = payer >= 0 and payer != payers[position]
            count += is_other and bucket_query[bucket] != query
            bucket_payer[bucket] = payer
            bucket_query[bucket] = query
        out[timeline.out_row[query], _OTHER_PAYERS] = count
