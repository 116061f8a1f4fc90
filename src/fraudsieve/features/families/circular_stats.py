"""Points on a circle or sphere against an entity's earlier ones: times of day, and places.

A point is a unit vector, with one series for each axis. The mean of some points is the direction
of their sum, so it comes from running totals like any other sum.
"""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.features.history.timeline import COUNT, SUM, Timeline, seek
from fraudsieve.kernels import kernel

STEPS = 2.0**30
"""Fixed-point steps in a unit vector."""

# The columns that the kernel fills.
_FROM_USUAL, _FROM_PREVIOUS, _TIME_SINCE_PREVIOUS = range(3)


class Angles(NamedTuple):
    """How far each query's point is from earlier ones. NaN where there is nothing to compare."""

    from_usual: Floats
    """Radians from the mean of the window's points."""
    from_previous: Floats
    """Radians from the previous point, which is the mean of those at the latest timestamp."""
    time_since_previous: Floats


def angles(timeline: Timeline, running: Ints, window: int) -> Angles:
    """Compare each query's point with those of its window, given each axis's running totals."""
    out = np.full((len(timeline.asked), len(Angles._fields)), np.nan)
    _fill(timeline, running, window, out)
    return Angles(out[:, _FROM_USUAL], out[:, _FROM_PREVIOUS], out[:, _TIME_SINCE_PREVIOUS])


@kernel
def _fill(timeline: Timeline, running: Ints, window: int, out: Floats) -> None:
    time = timeline.time
    points_before = running[0, :, COUNT]  # a blank point is blank on every axis
    start = end = previous = 0
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        now = time[position]
        end = seek(time, max(end, entity_start), position, now)
        start = seek(time, max(start, entity_start), end, now - window)
        if points_before[end] == points_before[start]:
            continue

        # The count of points rises as time does, so `seek` also finds the last that is not blank.
        last_point = seek(points_before, max(previous, start), end, points_before[end]) - 1
        previous = seek(time, max(previous, start), last_point + 1, time[last_point])
        out[query, _FROM_USUAL] = _angle(running, position, start, end)
        out[query, _FROM_PREVIOUS] = _angle(running, position, previous, end)
        out[query, _TIME_SINCE_PREVIOUS] = now - time[previous]


@kernel
def _angle(running: Ints, position: int, start: int, end: int) -> float:
    """Compute the angle between one position's point and the mean point of a window."""
    point_square = window_square = dot_product = 0.0
    for axis in range(len(running)):
        point = float(running[axis, position + 1, SUM] - running[axis, position, SUM])
        window = float(running[axis, end, SUM] - running[axis, start, SUM])
        point_square += point * point
        window_square += window * window
        dot_product += point * window
    cosine = dot_product / np.sqrt(point_square * window_square)
    if abs(cosine) > 1:  # by rounding
        cosine = np.sign(cosine)
    return float(np.arccos(cosine))
