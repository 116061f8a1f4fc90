"""Payments laid out entity by entity in order of time, which is what every kernel queries.

A *position* is an index into this layout, and an entity's positions are its *stretch*. A *query*
is a payment whose features are wanted. A kernel answers it from the payments of its stretch that
have a strictly earlier time. A window is a range of positions, from `start` up to but not `end`.

Three things keep a query cheap however busy its entity is. The edges of a window only move
forward, so `seek` finds them from those of the query before. Sums are differences of running
totals, which are integers so that they do not depend on where the history starts. And what has to
be looked at one by one stops at a cap.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints, Matrix
from fraudsieve.durations import NEVER
from fraudsieve.kernels import kernel

MONEY = 10_000.0
"""Fixed-point steps in one unit of money."""
SCAN_CAP = 64
"""The most payments that a kernel looks at one by one."""
LABEL_CAP = 4096
"""The most payments whose labels count, on each side of the label delay."""
HASH_MULTIPLIER = 0x2545F4914F6CDD1D
"""A large odd number, which spreads keys over a hash table."""

# The last axis of running totals.
COUNT, SUM = range(2)

_LINEAR_STEPS = 4  # the positions that `seek` tries before it gallops


class Timeline(NamedTuple):
    """Payments by position, and the queries among them."""

    row: Codes
    """For each position, the row of the log."""
    time: Ints
    """For each position, the payment's time."""
    asked: Codes
    """For each query, its position. These rise."""
    entity_start: Codes
    """For each query, the first position of its entity."""
    out_row: Codes
    """For each query, the row of the matrix that takes its features."""


class Frauds(NamedTuple):
    """A timeline's frauds as a chain, so that a kernel can step from one to the one before."""

    known_at: Ints
    """For each position, when it is known to be a fraud, or `NEVER`."""
    before: Codes
    """For each position, that of the last fraud before it, or -1."""
    excused: Flags
    """For each position, whether it is a fraud that points at the payer and not at this entity."""


def unanswered(rows: int, width: int) -> Matrix:
    """Make a blank matrix of at least two rows, for a family to fill.

    Like a family's columns in a model's matrix, it is not contiguous. That spares the kernels a
    second compilation.
    """
    return np.full((max(rows, 2), width + 1), np.nan, np.float32)[:, :width]


def totals(series: list[Floats]) -> Ints:
    """Add up each series, passing over its blanks.

    The result has the shape (series, positions + 1, 2), and holds the `COUNT` and the `SUM` of the
    values before each position.
    """
    all_running = np.empty((len(series), len(series[0]) + 1, 2), np.int64)
    for values, running in zip(series, all_running, strict=True):
        _add_up(values, running)
    return all_running


@kernel
def _add_up(values: Floats, running: Ints) -> None:
    count = total = 0
    running[0, COUNT] = running[0, SUM] = 0
    for position, value in enumerate(values):
        if not np.isnan(value):
            count += 1
            total += round(value)  # may wrap: differences stay exact
        running[position + 1, COUNT] = count
        running[position + 1, SUM] = total


@kernel
def count_of(running: Ints, start: int, end: int) -> int:
    """Count a series' values in a window, from its running totals."""
    return int(running[end, COUNT] - running[start, COUNT])


@kernel
def sum_of(running: Ints, start: int, end: int) -> int:
    """Sum a series' values in a window, in fixed-point steps."""
    return int(running[end, SUM] - running[start, SUM])


@kernel
def mean(running: Ints, start: int, end: int) -> float:
    """Average a series' values in a window, in fixed-point steps. Without any, it is NaN."""
    return sum_of(running, start, end) / count_of(running, start, end)


def chain(timeline: Timeline, known_at: Ints) -> Frauds:
    """Link a timeline's frauds, given the time at which each row of the log is known as one."""
    size = len(timeline.row)
    frauds = Frauds(
        known_at=np.empty(size, np.int64),
        before=np.empty(size + 1, np.int32),
        excused=np.zeros(size, bool),
    )
    _link(timeline.row, known_at, frauds)
    return frauds


@kernel
def _link(rows: Codes, known_at: Ints, out: Frauds) -> None:
    last_fraud = -1
    out.before[0] = last_fraud
    for position, row in enumerate(rows):
        out.known_at[position] = known_at[row]
        last_fraud = position if known_at[row] < NEVER else last_fraud
        out.before[position + 1] = last_fraud


@kernel
def seek(time: Ints, start: int, end: int, moment: int) -> int:
    """Find the first position from `start` whose time is at least `moment`, or else `end`.

    From the previous query's answer that is usually a few steps on, which take no branch.
    From further away it gallops: the step doubles until it overshoots, and then halves.
    """
    if start + _LINEAR_STEPS < len(time):
        ahead = 0
        for offset in range(_LINEAR_STEPS):
            # An unsigned index spares Numba's check for a negative one.
            ahead += (start + offset < end) & (time[np.uint64(start + offset)] < moment)
        if ahead < _LINEAR_STEPS:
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
    """Move `start` up until at most `cap` payments are left, without cutting a timestamp.

    If more than `cap` share the latest timestamp, none is left.
    """
    if end - start <= cap:
        return start
    return seek(time, end - cap, end, time[end - cap - 1] + 1)


def arrange(codes: Codes, time: Ints, wanted_rows: Ints) -> Timeline:
    """Lay out the entities of the wanted rows, with a query for each whose entity is not blank.

    `codes` and `time` are those of a whole log, in order of time.
    """
    # NumPy allocates, since its large arrays get huge pages and Numba's do not.
    row, out_row_of = np.empty((2, len(codes)), np.int32)
    asked, entity_start, out_row = np.empty((3, len(wanted_rows)), np.int32)
    times = np.empty(len(codes), np.int64)
    edges = np.zeros(codes.max(initial=0) + 2, np.int32)

    room = Timeline(row, times, asked, entity_start, out_row)
    queries = _sort_by_entity(codes, time, wanted_rows, room, out_row_of, edges)
    positions = edges[-1]
    return Timeline(
        row=row[:positions],
        time=times[:positions],
        asked=asked[:queries],
        entity_start=entity_start[:queries],
        out_row=out_row[:queries],
    )


@kernel
def _sort_by_entity(
    codes: Codes, time: Ints, wanted_rows: Ints, out: Timeline, out_row_of: Codes, edges: Codes
) -> int:
    """Fill a timeline by a counting sort, which keeps the order of time, and count its queries.

    `out_row_of` and `edges` are room to work in. The last edge ends as the number of positions.
    """
    # `is_wanted` and the counts are indexed by code + 1, since the code of a blank is -1.
    out_row_of[:] = -1
    is_wanted = np.zeros(len(edges), np.bool_)
    for out_row, row in enumerate(wanted_rows):
        out_row_of[row] = out_row
        is_wanted[codes[row] + 1] = codes[row] >= 0
    for code in codes:
        edges[code + 1] += is_wanted[code + 1]
    for code in range(len(edges) - 1):
        edges[code + 1] += edges[code]

    # Each entity's edge moves from the start of its stretch to the end.
    for row, code in enumerate(codes):
        if is_wanted[code + 1]:
            out.row[edges[code]] = row
            edges[code] += 1

    start = queries = 0
    for code in range(len(edges) - 1):
        end = edges[code]
        for position in range(start, end):
            out.time[position] = time[out.row[position]]
            out_row = out_row_of[out.row[position]]
            if out_row >= 0:
                out.asked[queries] = position
                out.entity_start[queries] = start
                out.out_row[queries] = out_row
                queries += 1
        start = end
    return queries


def pieces(whole: Timeline, size: int) -> Iterator[Timeline]:
    """Cut a timeline between entities, into pieces of about `size` positions.

    That bounds the memory that a family's running totals take.
    """
    query_count = len(whole.asked)
    marks = np.arange(0, len(whole.row), size, dtype=np.int32)
    cuts = np.unique(np.searchsorted(whole.entity_start, marks))
    for first_query, end_query in pairwise([*cuts[cuts < query_count], query_count]):
        queries = slice(first_query, end_query)
        start = whole.entity_start[first_query]
        end = whole.asked[end_query - 1] + 1
        yield Timeline(
            row=whole.row[start:end],
            time=whole.time[start:end],
            asked=whole.asked[queries] - start,
            entity_start=whole.entity_start[queries] - start,
            out_row=whole.out_row[queries],
        )
