"""Payments laid out entity by entity in order of time, which is what every kernel queries.

A kernel answers for a payment from the positions before it in its entity's stretch, and only from
those with a strictly earlier time. Sums are differences of running totals of integers, so that
they do not depend on where the history starts, and scans stop at a fixed number of payments.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints, Matrix
from fraudsieve.durations import NEVER
from fraudsieve.kernels import kernel

MONEY = 10_000.0  # fixed-point steps in one unit of money
SCAN_CAP = 64  # payments that a kernel looks at one by one
LABEL_CAP = 4096  # payments whose labels count, on each side of the label delay
_NEAR = 4


class Timeline(NamedTuple):
    row: Codes
    """The row of the log at each position."""
    time: Ints
    asked: Codes
    """The positions to answer for, in rising order."""
    first: Codes
    """For each of them, the first position of its entity."""
    slot: Codes
    """For each of them, the row of the answer."""


class Frauds(NamedTuple):
    """A timeline's frauds as a chain, so that a kernel can step from one to the one before."""

    known_at: Ints
    before: Codes
    """The position of the last fraud before each position, or -1."""
    excused: Flags
    """Room to mark the frauds that are not the entity's fault."""


def unanswered(rows: int, width: int) -> Matrix:
    """Blank answers in at least two rows. As in a plan's matrix they are never contiguous.

    That spares the kernels a second compilation.
    """
    return np.full((max(rows, 2), width + 1), np.nan, np.float32)[:, :width]


def totals(series: list[Floats]) -> Ints:
    """Running count and sum of the values that are not blank, before each position."""
    running = np.empty((len(series), len(series[0]) + 1, 2), np.int64)
    for values, out in zip(series, running, strict=True):
        _add_up(values, out)
    return running


@kernel
def _add_up(values: Floats, running: Ints) -> None:
    count = total = running[0, 0] = running[0, 1] = 0
    for position, value in enumerate(values):
        if not np.isnan(value):
            count += 1
            total += round(value)  # may wrap: differences stay exact
        running[position + 1, 0], running[position + 1, 1] = count, total


@kernel
def mean(running: Ints, start: int, end: int) -> float:
    """The mean of a stretch of `totals`, in fixed-point steps. NaN if it has no values."""
    return float((running[end, 1] - running[start, 1]) / (running[end, 0] - running[start, 0]))


def chain(timeline: Timeline, known_at: Ints) -> Frauds:
    size = len(timeline.row)
    frauds = Frauds(np.empty(size, np.int64), np.empty(size + 1, np.int32), np.zeros(size, bool))
    _link(timeline.row, known_at, frauds)
    return frauds


@kernel
def _link(rows: Codes, known_at: Ints, out: Frauds) -> None:
    last = out.before[0] = -1
    for position, row in enumerate(rows):
        out.known_at[position] = known_at[row]
        last = out.before[position + 1] = position if known_at[row] < NEVER else last


@kernel
def seek(time: Ints, start: int, end: int, moment: int) -> int:
    """The first position from `start` whose time is at least `moment`, else `end`.

    From the previous payment's answer that is usually a few steps on, which take no branch.
    From further away it gallops.
    """
    if start + _NEAR < len(time):
        ahead = 0
        for near in range(_NEAR):
            ahead += (start + near < end) & (time[np.uint64(start + near)] < moment)
        if ahead < _NEAR:
            return start + ahead
    step = 1
    while start + step <= end and time[start + step - 1] < moment:
        start += step
        step *= 2
    while step > 1:
        step //= 2
        if start + step <= end and time[start + step - 1] < moment:
            start += step
    return start


@kernel
def capped(time: Ints, start: int, end: int, cap: int) -> int:
    """Move `start` up until at most `cap` payments are left, without cutting a timestamp."""
    if end - start <= cap:
        return start
    return seek(time, end - cap, end, time[end - cap - 1] + 1)


def arrange(codes: Codes, time: Ints, wanted_rows: Ints) -> Timeline:
    """Lay out the entities of the wanted rows, to answer for those. Blank ones get no answer."""
    # NumPy allocates, since its large arrays get huge pages and Numba's do not.
    rows, slots = np.empty((2, len(codes)), np.int32)
    queries = np.empty((3, len(wanted_rows)), np.int32)
    times, ends = np.empty(len(codes), np.int64), np.zeros(codes.max(initial=0) + 2, np.int32)
    answered = _sort(codes, time, wanted_rows, Timeline(rows, times, *queries), slots, ends)
    return Timeline(rows[: ends[-1]], times[: ends[-1]], *(part[:answered] for part in queries))


def pieces(whole: Timeline, size: int) -> Iterator[Timeline]:
    """Cut between entities into about this many positions, which bounds what a family takes."""
    cuts = np.unique(
        np.searchsorted(whole.first, np.arange(0, len(whole.row), size, dtype=np.int32))
    )
    for begin, stop in pairwise([*cuts[cuts < len(whole.first)], len(whole.first)]):
        start, end = whole.first[begin], whole.asked[stop - 1] + 1
        asked, first = whole.asked[begin:stop] - start, whole.first[begin:stop] - start
        yield Timeline(
            whole.row[start:end], whole.time[start:end], asked, first, whole.slot[begin:stop]
        )


@kernel
def _sort(
    codes: Codes, time: Ints, wanted_rows: Ints, out: Timeline, slots: Codes, ends: Codes
) -> int:
    """A counting sort, which keeps each entity's payments in order of time."""
    slots[:], is_wanted = -1, np.zeros(len(ends), np.bool_)
    for place, row in enumerate(wanted_rows):
        slots[row], is_wanted[codes[row] + 1] = place, codes[row] >= 0
    for code in codes:
        ends[code + 1] += is_wanted[code + 1]
    for code in range(len(ends) - 1):
        ends[code + 1] += ends[code]
    for row, code in enumerate(codes):
        if is_wanted[code + 1]:
            out.row[ends[code]] = row
            ends[code] += 1

    start = query = 0
    for code in range(len(ends) - 1):
        end = ends[code]
        for position in range(start, end):
            out.time[position] = time[out.row[position]]
            slot = slots[out.row[position]]
            if slot >= 0:
                out.asked[query], out.first[query], out.slot[query] = position, start, slot
                query += 1
        start = end
    return query
