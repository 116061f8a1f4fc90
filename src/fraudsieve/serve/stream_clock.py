"""Where in time the stream of payments stands, which may be today or anywhere in a replay."""

import statistics
import time
from collections import deque
from collections.abc import Iterable

import numpy as np

from fraudsieve.durations import DAY, NEVER, SECOND
from fraudsieve.store.events import Deployment, HistoryImport
from fraudsieve.store.interface import Store

LATENESS = 14 * DAY
"""How late a payment may come."""

CLOCK_TIMES = 1001
"""How many of the last payments the clock goes by."""

_LONGEST_JUMP = 31 * DAY
_LONGEST_PAUSE = 2 * DAY  # in a replay that has run past the machine's clock


def wall_clock() -> int:
    """Read the machine's clock."""
    return round(time.time() * SECOND)


def tomorrow() -> int:
    """Give the latest time that a live payment can have, in any time zone."""
    return wall_clock() + DAY


class StreamClock:
    """Goes by the times of the payments that came last. Before any came, it stands at `start`."""

    def __init__(self, store: Store, start: int = 0) -> None:
        self._start = start
        self.times: deque[int] = deque(maxlen=CLOCK_TIMES)
        imported_at = 0
        for sequence, history_import in store.latest(HistoryImport).items():
            imported_at = sequence
            self.advance(history_import.latest_times)
        self.advance(store.latest_times(CLOCK_TIMES, after=imported_at))

    def advance(self, times: Iterable[int]) -> None:
        """Take note of payments that have come."""
        self.times.extend(times)

    def usual(self) -> int:
        """Give the median time of the last payments."""
        return statistics.median_low(self.times) if self.times else self._start

    def newest(self, store: Store) -> int:
        """Give the newest payment's time, passing over those that cannot be right.

        Those are the payments after a long gap, and those dated after tomorrow.
        """
        usual = self.usual()
        limit = tomorrow()
        if usual > limit:
            last_before_gap = _last_before_gap(store, limit, usual)
            if last_before_gap is not None:
                return last_before_gap
            limit = NEVER  # a replay is set in the future
        times = np.array(self.times, np.int64)
        times = np.sort(np.append(times[(times > usual) & (times <= limit)], usual))
        is_before_jump = np.append(np.diff(times) > _LONGEST_JUMP, True)
        return int(times[np.argmax(is_before_jump)])

    def is_far_ahead(self, store: Store, moment: int) -> bool:
        """Tell whether a time lies after tomorrow, and long after the payments before it."""
        if moment <= tomorrow():
            return False
        previous = store.last_time(moment)
        if previous is not None and moment <= previous + _LONGEST_JUMP:
            return False
        return moment > self.usual() + _LONGEST_JUMP


def is_too_late(store: Store, moment: int) -> bool:
    """Tell whether a payment is late by a measure that no client's dates can move.

    It is if it lies well before the stream's time at the first start, or if it was made while
    this state has been in service and well before now. Any other payment may only seem late, after
    wrong dates.
    """
    first = store.first(Deployment)
    if first is None:
        return False
    if first.stream_time is not None and moment < first.stream_time - LATENESS:
        return True
    return first.deployed_at <= moment < wall_clock() - LATENESS


def _last_before_gap(store: Store, since: int, until: int) -> int | None:
    """Find where the payments break off between two times, if they had begun by the first."""
    last = store.last_time(since)
    while last is not None and last < until:
        following = store.last_time(last + _LONGEST_PAUSE)
        if following == last:
            return last
        last = following
    return None
