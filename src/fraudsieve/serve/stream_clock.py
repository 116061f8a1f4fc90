"""Where in time a stream of payments stands, such that one wrong date cannot move it."""

import time
from collections import deque

import numpy as np

from fraudsieve.durations import DAY, SECOND
from fraudsieve.store.sqlite import Store

_WITNESSES = 1001
_JUMP = 31 * DAY


def wall_clock() -> int:
    return round(time.time() * SECOND)


class StreamClock:
    """From the times of the payments that came last. Before any came, it is `start`."""

    def __init__(self, store: Store, start: int = 0) -> None:
        self.start, self.times = start, deque(store.latest_times(_WITNESSES), _WITNESSES)

    def usual(self) -> int:
        """Half of the last payments are at least this new."""
        times = sorted(self.times)
        return times[(len(times) - 1) // 2] if times else self.start

    def newest(self) -> int:
        """The newest time that no long gap parts from the usual one, and that has come."""
        times, usual = np.array(self.times, np.int64), self.usual()
        tomorrow = wall_clock() + DAY
        is_possible = (times <= tomorrow) | (usual > tomorrow)  # a replay may be set in the future
        times = np.sort(np.append(times[(times > usual) & is_possible], usual))
        return int(times[np.argmax(np.append(np.diff(times), 2 * _JUMP) > _JUMP)])

    def is_far_ahead(self, moment: int) -> bool:
        return moment > wall_clock() + DAY and moment > self.newest() + _JUMP
