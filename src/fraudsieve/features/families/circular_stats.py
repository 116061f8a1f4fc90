"""Points on a circle or sphere against an entity's earlier ones: hours of the day, and places."""

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.features.history.timeline import Timeline, seek
from fraudsieve.kernels import kernel

STEPS = 2.0**30  # fixed-point steps in a unit vector


def angles(timeline: Timeline, running: Ints, window: int) -> Floats:
    """For each asked position: radians from the usual point and from the previous, and its age.

    `running` holds totals of unit vectors. The usual point is their mean over the window.
    """
    out = np.full((len(timeline.asked), 3), np.nan)
    _answer(timeline, running, window, out)
    return out


@kernel
def _angle(running: Ints, position: int, start: int, end: int) -> float:
    """The angle between one position's point and the mean point of a stretch."""
    own = other = dot = 0.0
    for axis in range(len(running)):
        a = float(running[axis, position + 1, 1] - running[axis, position, 1])
        b = float(running[axis, end, 1] - running[axis, start, 1])
        own, other, dot = own + a * a, other + b * b, dot + a * b
    cosine = dot / np.sqrt(own * other)
    return float(np.arccos(np.sign(cosine) if abs(cosine) > 1 else cosine))


@kernel
def _answer(timeline: Timeline, running: Ints, window: int, out: Floats) -> None:
    time = timeline.time
    filled = running[0, :, 0]
    start = end = previous = 0
    for query, position in enumerate(timeline.asked):
        first, now = timeline.first[query], time[position]
        end = seek(time, max(end, first), position, now)
        start = seek(time, max(start, first), end, now - window)
        if filled[end] == filled[start]:
            continue
        # The previous point is the mean of those at the latest timestamp that has any.
        after = seek(filled, max(previous, start), end, filled[end])
        previous = seek(time, max(previous, start), after, time[after - 1])
        out[query, 0] = _angle(running, position, start, end)
        out[query, 1] = _angle(running, position, previous, end)
        out[query, 2] = now - time[previous]
