"""Counting the distinct payers or customers among an entity's latest payments."""

import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.features.history.timeline import HASH_MULTIPLIER, SCAN_CAP, Timeline, capped, seek
from fraudsieve.kernels import kernel

_COUNT = 0  # the only column
_BUCKETS = 4 * SCAN_CAP  # a power of two


@kernel
def _key_at(keys: Ints, are_totals: bool, position: int) -> int:
    """Get a position's key, which running totals hold as the step to the next. A blank is -1."""
    return int(keys[position + 1] - keys[position] if are_totals else keys[position])


@kernel
def count_others(
    timeline: Timeline, keys: Ints, are_totals: bool, window: int, out: Matrix
) -> None:
    """Count the distinct keys of each query's latest payments, besides its own, in one column.

    They are counted in an open hash table. A bucket is taken only for the query that filled it, so
    the table is never cleared.
    """
    time = timeline.time
    bucket_key = np.empty(_BUCKETS, np.int64)
    bucket_query = np.full(_BUCKETS, -1)
    start = end = 0
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        now = time[position]
        end = seek(time, max(end, entity_start), position, now)
        start = seek(time, max(start, entity_start), end, now - window)

        own_key = _key_at(keys, are_totals, position)
        count = 0
        for earlier in range(capped(time, start, end, SCAN_CAP), end):
            key = _key_at(keys, are_totals, earlier)
            bucket = (key * HASH_MULTIPLIER >> 40) & (_BUCKETS - 1)
            while bucket_query[bucket] == query and bucket_key[bucket] != key:
                bucket = (bucket + 1) & (_BUCKETS - 1)
            is_other = key >= 0 and key != own_key
            count += is_other and bucket_query[bucket] != query
            bucket_key[bucket] = key
            bucket_query[bucket] = query
        out[timeline.out_row[query], _COUNT] = count
