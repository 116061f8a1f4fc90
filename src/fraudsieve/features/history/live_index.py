"""One kind of entity's recent payments, in the layout that the feature kernels query.

Each entity has a *stretch* of the arrays, in order of time and with room to grow. A stretch that is
full moves to the free space at the top. When that runs out too, the caller repacks the index, which
also drops the payments that have expired.

Running totals and the chain of frauds are kept up as payments come, so a long stretch makes no
query slower. Both describe what lies before a position, so a stretch takes one position more than
it has room for payments.
"""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import NEVER
from fraudsieve.features.history.timeline import (
    COUNT,
    HASH_MULTIPLIER,
    LABEL_CAP,
    SUM,
    Frauds,
    Timeline,
    capped,
    seek,
)
from fraudsieve.kernels import bare_kernel, kernel

NOBODY = -1
"""The key of a blank entity. It also fills the free buckets of the hash table."""

# The columns of `LiveIndex.stretches`. A stretch is full when its end reaches its limit.
_KEY, _START, _END, _LIMIT = range(4)
# The items of `LiveIndex.used`: the first free position, and the number of entities.
_TOP, _ENTITIES = range(2)

_SPARE = 1024  # the least room of a fresh index, in positions and in entities


class Arrivals(NamedTuple):
    """What an index keeps of some payments, beside their series."""

    row: Codes
    time: Ints
    known_at: Ints
    payer: Ints


class LiveIndex(NamedTuple):
    """The arrays of an index. The first six have one item for each position."""

    row: Codes
    time: Ints
    known_at: Ints
    payer: Ints
    before: Codes
    excused: Flags
    totals: Ints
    """Running totals, in the shape (series, positions, 2)."""
    stretches: Ints
    """An open hash table, at most half full, with a bucket for each entity."""
    used: Ints
    """How full the index is. It is an array so that kernels can change it."""

    @classmethod
    def empty(cls, values: int, positions: int = _SPARE, entities: int = _SPARE) -> "LiveIndex":
        """Make an index that keeps running totals of this many values of each payment."""
        row, before = np.empty((2, positions), np.int32)
        time, known_at, payer = np.empty((3, positions), np.int64)
        buckets = 1 << (3 * entities).bit_length()
        return cls(
            row=row,
            time=time,
            known_at=known_at,
            payer=payer,
            before=before,
            excused=np.zeros(positions, bool),
            totals=np.empty((values, positions, 2), np.int64),
            stretches=np.full((buckets, 4), NOBODY),
            used=np.zeros(2, np.int64),
        )

    @property
    def frauds(self) -> Frauds:
        return Frauds(self.known_at, self.before, self.excused)

    def repacked(self, since: int, coming: int) -> tuple["LiveIndex", bool]:
        """Copy the payments from `since` on, with room for those that are coming.

        Returns the copy, and whether any payment was dropped.
        """
        positions, entities, has_expired = _measure(self, since)
        room = 8 * positions // 5 + 3 * coming + _SPARE
        fresh = LiveIndex.empty(len(self.totals), room, entities + _SPARE)
        _repack(self, since, fresh)
        return fresh, has_expired

    def timeline(self, keys: Ints, rows: Codes, times: Ints) -> Timeline:
        """Make a timeline with a query for each of these payments that the index holds."""
        positions, entity_start, out_row = _locate(
            self.stretches, self.time, self.row, keys, rows, times
        )
        return Timeline(self.row, self.time, positions, entity_start, out_row)


@bare_kernel
def insert(index: LiveIndex, keys: Ints, new: Arrivals, values: Floats, order: Ints) -> int:
    """Put in payments in this order until there is no room, and count those that are done.

    `values` holds their series, in the shape (series, payments).
    """
    stretches = index.stretches
    used = index.used
    for done in range(len(order)):
        payment = order[done]
        key = keys[payment]
        if key == NOBODY:
            continue
        bucket = _bucket(stretches, key)
        start = stretches[bucket, _START]
        end = stretches[bucket, _END]
        if end == stretches[bucket, _LIMIT]:  # the stretch is full, or the entity is new
            room = (end - start) * 3 // 2 + 2
            if used[_TOP] + room >= len(index.time) or 2 * used[_ENTITIES] >= len(stretches):
                return done
            if start >= 0 and end + 1 == used[_TOP]:  # the last stretch grows where it is
                stretches[bucket, _LIMIT] = start + room
                used[_TOP] = start + room + 1
            else:
                _copy_stretch(index, start, end, index, bucket, key, room)
            start = stretches[bucket, _START]
            end = stretches[bucket, _END]

        # A payment that comes late moves the later ones up.
        at = seek(index.time, start, end, new.time[payment] + 1)
        for position in range(end, at, -1):
            _copy_payment(index, position - 1, index, position)
        index.row[at] = new.row[payment]
        index.time[at] = new.time[payment]
        index.known_at[at] = new.known_at[payment]
        index.payer[at] = new.payer[payment]

        totals = index.totals
        for series in range(len(values)):
            count = 0 if np.isnan(values[series, payment]) else 1
            value = round(values[series, payment]) if count else 0
            for position in range(end, at - 1, -1):
                totals[series, position + 1, COUNT] = totals[series, position, COUNT] + count
                totals[series, position + 1, SUM] = totals[series, position, SUM] + value
        stretches[bucket, _END] = end + 1
        _link_frauds(index, at, end + 1)
    return len(order)


@bare_kernel
def remove(index: LiveIndex, keys: Ints, gone: Arrivals) -> None:
    """Take payments out again. Those that the index does not hold are passed over."""
    stretches = index.stretches
    totals = index.totals
    for payment in range(len(keys)):
        key = keys[payment]
        at = _find(stretches, index.time, index.row, key, gone.row[payment], gone.time[payment])
        if at < 0:
            continue
        bucket = _bucket(stretches, key)
        stretches[bucket, _END] -= 1
        end = stretches[bucket, _END]
        for position in range(at, end):
            _copy_payment(index, position + 1, index, position)
        for series in range(len(totals)):
            for part in range(2):  # the count and the sum
                removed = totals[series, at + 1, part] - totals[series, at, part]
                for position in range(at + 1, end + 1):
                    totals[series, position, part] = totals[series, position + 1, part] - removed
        _link_frauds(index, at, end)


@bare_kernel
def relabel(index: LiveIndex, keys: Ints, judged: Arrivals) -> None:
    """Change when payments are known as frauds, for those that the index holds."""
    stretches = index.stretches
    for payment in range(len(keys)):
        key = keys[payment]
        at = _find(stretches, index.time, index.row, key, judged.row[payment], judged.time[payment])
        if at >= 0:
            index.known_at[at] = judged.known_at[payment]
            _link_frauds(index, at, stretches[_bucket(stretches, key), _END])


@kernel
def frauds_in_reach(timeline: Timeline, before: Codes, delay: int, window: int) -> Ints:
    """List the positions of the frauds that the kernel of `known_fraud` will visit.

    A fraud stands once for each query that reaches it.
    """
    time = timeline.time
    reached = []
    for query, position in enumerate(timeline.asked):
        entity_start = timeline.entity_start[query]
        now = time[position]
        end = seek(time, entity_start, position, now)
        labelled_end = seek(time, entity_start, end, now - delay + 1)
        labelled_start = seek(time, entity_start, labelled_end, now - delay - window)
        for start, stop in ((labelled_start, labelled_end), (labelled_end, end)):
            oldest = capped(time, start, stop, LABEL_CAP)
            fraud = before[stop]
            while fraud >= oldest:
                reached.append(fraud)
                fraud = before[fraud]
    return np.array(reached, np.int64)


@bare_kernel
def _bucket(stretches: Ints, key: int) -> int:
    """Find the key's bucket in the hash table, or the free one where it would stand."""
    bucket = (key * HASH_MULTIPLIER >> 20) & (len(stretches) - 1)
    while stretches[bucket, _KEY] not in (key, NOBODY):
        bucket = (bucket + 1) & (len(stretches) - 1)
    return bucket


@bare_kernel
def _find(stretches: Ints, time: Ints, rows: Codes, key: int, row: int, moment: int) -> int:
    """Find a payment's position from its key, row and time, or else -1."""
    bucket = _bucket(stretches, key)
    if key == NOBODY or stretches[bucket, _KEY] == NOBODY:
        return -1
    start = stretches[bucket, _START]
    position = seek(time, start, stretches[bucket, _END], moment + 1) - 1
    while position >= start and time[position] == moment:
        if rows[position] == row:
            return position
        position -= 1
    return -1


@kernel
def _locate(
    stretches: Ints, time: Ints, row: Codes, keys: Ints, rows: Codes, times: Ints
) -> tuple[Codes, Codes, Codes]:
    """Find the payments that the index holds, in order of position.

    Returns their positions, the starts of their stretches, and their places among the payments.
    """
    positions = np.empty(len(keys), np.int32)
    starts = np.empty(len(keys), np.int32)
    for payment, key in enumerate(keys):
        positions[payment] = _find(stretches, time, row, key, rows[payment], times[payment])
        starts[payment] = stretches[_bucket(stretches, key), _START]
    missing = np.sum(positions < 0)
    order = np.argsort(positions)[missing:]
    return positions[order], starts[order], order.astype(np.int32)


@bare_kernel
def _copy_payment(source: LiveIndex, origin: int, target: LiveIndex, position: int) -> None:
    target.row[position] = source.row[origin]
    target.time[position] = source.time[origin]
    target.known_at[position] = source.known_at[origin]
    target.payer[position] = source.payer[origin]


@bare_kernel
def _link_frauds(index: LiveIndex, start: int, end: int) -> None:
    """Mend the chain of frauds after a change at `start`, up to the end of the stretch."""
    for position in range(start, end):
        is_fraud = index.known_at[position] < NEVER
        index.before[position + 1] = position if is_fraud else index.before[position]


@bare_kernel
def _copy_stretch(
    source: LiveIndex, start: int, end: int, target: LiveIndex, bucket: int, key: int, room: int
) -> None:
    """Copy a stretch to the top of the target. A new entity's is empty, and starts at -1."""
    top = target.used[_TOP]
    length = end - start
    for offset in range(length):
        _copy_payment(source, start + offset, target, top + offset)
    for series in range(len(source.totals)):
        for offset in range(length + 1):
            for part in range(2):  # the count and the sum
                total = source.totals[series, start + offset, part] if start >= 0 else 0
                target.totals[series, top + offset, part] = total
    target.before[top] = -1
    _link_frauds(target, top, top + length)

    stretches = target.stretches
    target.used[_TOP] += room + 1
    if stretches[bucket, _KEY] == NOBODY:
        target.used[_ENTITIES] += 1
    stretches[bucket, _KEY] = key
    stretches[bucket, _START] = top
    stretches[bucket, _END] = top + length
    stretches[bucket, _LIMIT] = top + room


@bare_kernel
def _room_for(payments: int) -> int:
    """Choose the room of a stretch that is repacked with this many payments."""
    return payments + payments // 4 + 1


@bare_kernel
def _measure(index: LiveIndex, since: int) -> tuple[int, int, bool]:
    """Count the positions and entities of a repacked copy, and say whether it drops a payment."""
    positions = entities = 0
    has_expired = False
    for bucket in range(len(index.stretches)):
        start = index.stretches[bucket, _START]
        end = index.stretches[bucket, _END]
        if start == end:
            continue
        kept = end - seek(index.time, start, end, since)
        if kept > 0:
            positions += _room_for(kept) + 1
            entities += 1
        if kept < end - start:
            has_expired = True
    return positions, entities, has_expired


@bare_kernel
def _repack(index: LiveIndex, since: int, fresh: LiveIndex) -> None:
    """Copy each entity's payments from `since` on into an empty index."""
    for bucket in range(len(index.stretches)):
        key = index.stretches[bucket, _KEY]
        if key == NOBODY:
            continue
        end = index.stretches[bucket, _END]
        start = seek(index.time, index.stretches[bucket, _START], end, since)
        if start < end:
            room = _room_for(end - start)
            _copy_stretch(index, start, end, fresh, _bucket(fresh.stretches, key), key, room)
