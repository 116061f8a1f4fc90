"""One kind of entity's recent payments, in the layout that the feature kernels query.

Each entity has a stretch of the arrays, in order of time and with room to grow. Running totals and
the chain of frauds are kept up as payments come, so a long stretch makes no query slower.
"""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import NEVER
from fraudsieve.features.history.timeline import LABEL_CAP, Frauds, Timeline, capped, seek
from fraudsieve.kernels import bare_kernel, kernel

NOBODY = -1
_KEY, _START, _END, _LIMIT = range(4)  # of a stretch; a position past its limit holds its totals
_TOP, _ENTITIES = range(2)
_LEAST = 1024


class Arrivals(NamedTuple):
    """Payments as a shelf knows them."""

    row: Codes
    time: Ints
    known_at: Ints
    payer: Ints


class LiveIndex(NamedTuple):
    row: Codes
    time: Ints
    known_at: Ints
    payer: Ints
    before: Codes
    excused: Flags
    totals: Ints
    """In the shape (values, positions, 2)."""
    stretches: Ints
    """An open hash table, at most half full, with a line for each entity."""
    used: Ints

    @classmethod
    def empty(cls, values: int, positions: int = _LEAST, entities: int = _LEAST) -> "LiveIndex":
        row, before = np.empty((2, positions), np.int32)
        time, known_at, payer = np.empty((3, positions), np.int64)
        totals = np.empty((values, positions, 2), np.int64)
        stretches = np.full((1 << (3 * entities).bit_length(), 4), NOBODY)
        excused, used = np.zeros(positions, bool), np.zeros(2, np.int64)
        return cls(row, time, known_at, payer, before, excused, totals, stretches, used)

    @property
    def frauds(self) -> Frauds:
        return Frauds(self.known_at, self.before, self.excused)

    def repacked(self, since: int, coming: int) -> tuple["LiveIndex", bool]:
        """A copy with room for more, and whether it lacks payments from before `since`."""
        positions, entities, has_expired = _measure(self, since)
        fresh = LiveIndex.empty(
            len(self.totals), 8 * positions // 5 + 3 * coming + _LEAST, entities + _LEAST
        )
        _repack(self, since, fresh)
        return fresh, has_expired

    def timeline(self, keys: Ints, rows: Codes, times: Ints) -> Timeline:
        """Set up to answer for those of these payments that are here."""
        asked, first, slot = _ask(self.stretches, self.time, self.row, keys, rows, times)
        return Timeline(self.row, self.time, asked, first, slot)


@bare_kernel
def _line(stretches: Ints, key: int) -> int:
    """The key's line in the table, or the free one where it would stand."""
    line = (key * 0x2545F4914F6CDD1D >> 20) & (len(stretches) - 1)
    while stretches[line, _KEY] not in (key, NOBODY):
        line = (line + 1) & (len(stretches) - 1)
    return line


@bare_kernel
def _find(stretches: Ints, time: Ints, rows: Codes, key: int, row: int, moment: int) -> int:
    """A payment's position, or -1."""
    line = _line(stretches, key)
    if key == NOBODY or stretches[line, _KEY] == NOBODY:
        return -1
    start = stretches[line, _START]
    position = seek(time, start, stretches[line, _END], moment + 1) - 1
    while position >= start and time[position] == moment:
        if rows[position] == row:
            return position
        position -= 1
    return -1


@kernel
def _ask(
    stretches: Ints, time: Ints, row: Codes, keys: Ints, rows: Codes, times: Ints
) -> tuple[Codes, Codes, Codes]:
    positions, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
    for i, key in enumerate(keys):
        positions[i] = _find(stretches, time, row, key, rows[i], times[i])
        firsts[i] = stretches[_line(stretches, key), _START]
    order = np.argsort(positions)[np.sum(positions < 0) :]
    return positions[order], firsts[order], order.astype(np.int32)


@bare_kernel
def insert(index: LiveIndex, keys: Ints, new: Arrivals, values: Floats, order: Ints) -> int:
    """Put in the payments in this order until there is no room, and say how many went in."""
    stretches, used = index.stretches, index.used
    for done in range(len(order)):
        i = order[done]
        if keys[i] == NOBODY:
            continue
        line = _line(stretches, keys[i])
        start, end = stretches[line, _START], stretches[line, _END]
        if end == stretches[line, _LIMIT]:
            room = (end - start) * 3 // 2 + 2
            if used[_TOP] + room >= len(index.time) or 2 * used[_ENTITIES] >= len(stretches):
                return done
            if start >= 0 and end + 1 == used[_TOP]:  # the last stretch grows where it is
                stretches[line, _LIMIT], used[_TOP] = start + room, start + room + 1
            else:
                _place(index, start, end, index, line, keys[i], room)
            start, end = stretches[line, _START], stretches[line, _END]

        at = seek(index.time, start, end, new.time[i] + 1)
        for position in range(end, at, -1):
            _copy(index, position - 1, index, position)
        index.row[at], index.time[at] = new.row[i], new.time[i]
        index.known_at[at], index.payer[at] = new.known_at[i], new.payer[i]
        for axis in range(len(values)):
            count = 0 if np.isnan(values[axis, i]) else 1
            step = round(values[axis, i]) if count else 0
            for position in range(end, at - 1, -1):
                index.totals[axis, position + 1, 0] = index.totals[axis, position, 0] + count
                index.totals[axis, position + 1, 1] = index.totals[axis, position, 1] + step
        stretches[line, _END] = end + 1
        _link(index, at, end + 1)
    return len(order)


@bare_kernel
def remove(index: LiveIndex, keys: Ints, gone: Arrivals) -> None:
    for i in range(len(keys)):
        at = _find(index.stretches, index.time, index.row, keys[i], gone.row[i], gone.time[i])
        if at < 0:
            continue
        line = _line(index.stretches, keys[i])
        end = index.stretches[line, _END] = index.stretches[line, _END] - 1
        for position in range(at, end):
            _copy(index, position + 1, index, position)
        for axis in range(len(index.totals)):
            for part in range(2):
                step = index.totals[axis, at + 1, part] - index.totals[axis, at, part]
                for position in range(at + 1, end + 1):
                    index.totals[axis, position, part] = (
                        index.totals[axis, position + 1, part] - step
                    )
        _link(index, at, end)


@bare_kernel
def relabel(index: LiveIndex, keys: Ints, judged: Arrivals) -> None:
    for i in range(len(keys)):
        at = _find(index.stretches, index.time, index.row, keys[i], judged.row[i], judged.time[i])
        if at >= 0:
            index.known_at[at] = judged.known_at[i]
            _link(index, at, index.stretches[_line(index.stretches, keys[i]), _END])


@kernel
def frauds_in_reach(timeline: Timeline, before: Codes, delay: int, window: int) -> Ints:
    """The positions of the frauds that the risk kernel will visit."""
    time, found = timeline.time, [0][:0]
    for query, position in enumerate(timeline.asked):
        first, now = timeline.first[query], time[position]
        settled = seek(time, first, position, now - delay + 1)
        oldest = seek(time, first, settled, now - delay - window)
        end = seek(time, first, position, now)
        for start, stop in ((oldest, min(settled, end)), (min(settled, end), end)):
            fraud, least = before[stop], capped(time, min(start, stop), stop, LABEL_CAP)
            while fraud >= least:
                found.append(fraud)
                fraud = before[fraud]
    return np.array(found, np.int64)


@bare_kernel
def _copy(source: LiveIndex, origin: int, target: LiveIndex, position: int) -> None:
    target.row[position], target.time[position] = source.row[origin], source.time[origin]
    target.known_at[position] = source.known_at[origin]
    target.payer[position] = source.payer[origin]


@bare_kernel
def _link(index: LiveIndex, start: int, end: int) -> None:
    for position in range(start, end):
        is_fraud = index.known_at[position] < NEVER
        index.before[position + 1] = position if is_fraud else index.before[position]


@bare_kernel
def _place(
    source: LiveIndex, start: int, end: int, target: LiveIndex, line: int, key: int, room: int
) -> None:
    """Copy a stretch, which may be empty, to the top of the target."""
    top, stretches = target.used[_TOP], target.stretches
    for offset in range(end - start):
        _copy(source, start + offset, target, top + offset)
    for axis in range(len(source.totals)):
        for offset in range(end - start + 1):
            for part in range(2):
                total = source.totals[axis, start + offset, part] if start >= 0 else 0
                target.totals[axis, top + offset, part] = total
    target.before[top] = -1
    _link(target, top, top + end - start)
    target.used[_TOP] += room + 1
    target.used[_ENTITIES] += stretches[line, _KEY] == NOBODY
    stretches[line, _KEY], stretches[line, _START] = key, top
    stretches[line, _END], stretches[line, _LIMIT] = top + end - start, top + room


@bare_kernel
def _room_for(count: int) -> int:
    return count + count // 4 + 1


@bare_kernel
def _measure(index: LiveIndex, since: int) -> tuple[int, int, bool]:
    positions = entities = 0
    has_expired = False
    for line in range(len(index.stretches)):
        start, end = index.stretches[line, _START], index.stretches[line, _END]
        if start < end:
            kept = end - seek(index.time, start, end, since)
            positions += (_room_for(kept) + 1) * (kept > 0)
            entities, has_expired = entities + (kept > 0), has_expired or kept < end - start
    return positions, entities, has_expired


@bare_kernel
def _repack(index: LiveIndex, since: int, fresh: LiveIndex) -> None:
    for line in range(len(index.stretches)):
        key, end = index.stretches[line, _KEY], index.stretches[line, _END]
        if key != NOBODY:
            start = seek(index.time, index.stretches[line, _START], end, since)
            if start < end:
                room = _room_for(end - start)
                _place(index, start, end, fresh, _line(fresh.stretches, key), key, room)
