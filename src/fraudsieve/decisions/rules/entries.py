"""A list's entries as sorted hashes, each with the span of time in which it holds."""

from array import array
from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from fraudsieve.arrays import Flags, Ints
from fraudsieve.durations import NEVER
from fraudsieve.schema.values import FieldError

Span = tuple[int, int]
"""From an entry's start up to its expiry."""
Spans = tuple[Span, ...]

ALWAYS: Spans = ((-NEVER, NEVER),)
NOT_AFTER_START = "is not after the start."

_FEW_PAYMENTS = 32  # for which a loop is quicker than NumPy


class HashedEntries:
    """A table in flat arrays, which are small and quickly sent to a worker.

    A hash's leading bits name its bucket, which holds about one entry however many there are.
    """

    def __init__(self, texts: Sequence[str], starts: Ints, expiries: Ints) -> None:
        hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))
        order = np.argsort(hashes)
        hashes = hashes[order]
        self.value_count = len(hashes) - int((hashes[1:] == hashes[:-1]).sum())
        self.has_spans = bool((starts != -NEVER).any() or (expiries != NEVER).any())
        bucket_bits = len(hashes).bit_length()
        self._shift = 64 - bucket_bits
        sizes = np.bincount((hashes >> self._shift).astype(np.int64), minlength=2**bucket_bits)
        # For one value at a time, these are quicker to read than NumPy's arrays.
        self._edges = array("I", np.append(0, sizes.cumsum()).astype(np.uintc).tobytes())
        self._hashes = array("Q", hashes.tobytes())
        self._starts = array("q", starts[order].tobytes())
        self._expiries = array("q", expiries[order].tobytes())

    def spans_of(self, text: str) -> Spans:
        """Find the distinct spans of a normalised value, in order."""
        wanted = xxh3_64_intdigest(text.encode())
        bucket = wanted >> self._shift
        first = self._edges[bucket]
        stop = self._edges[bucket + 1]
        if wanted not in self._hashes[first:stop]:
            return ()
        places = [place for place in range(first, stop) if self._hashes[place] == wanted]
        return tuple(sorted({(self._starts[place], self._expiries[place]) for place in places}))


def as_spans(start: int | None, expiry: int | None) -> Spans:
    """Make the spans of one entry, or raise `FieldError` for its expiry."""
    span = (-NEVER if start is None else start, NEVER if expiry is None else expiry)
    if span[1] <= span[0]:
        raise FieldError(NOT_AFTER_START)
    return (span,)


def is_within(spans: Spans, time: int) -> bool:
    """Tell whether an entry with these spans holds for a payment at this time."""
    return any(start <= time < expiry for start, expiry in spans)


def are_within(spans: Sequence[Spans | None], codes: Ints, times: Ints) -> Flags:
    """Mark the payments for which an entry holds. Each one's code picks its value's spans."""
    if len(codes) <= _FEW_PAYMENTS:
        payments = zip(codes.tolist(), times.tolist(), strict=True)
        return np.array([is_within(spans[code] or (), time) for code, time in payments], np.bool_)
    counts = np.array([len(of_value or ()) for of_value in spans])
    firsts = counts.cumsum() - counts
    starts, expiries = np.array([span for of_value in spans for span in of_value or ()]).T
    holds = np.zeros(len(codes), np.bool_)
    rows = np.arange(len(codes))
    for rank in range(counts.max()):
        rows = rows[counts[codes[rows]] > rank]
        place = firsts[codes[rows]] + rank
        holds[rows] |= (starts[place] <= times[rows]) & (times[rows] < expiries[place])
    return holds
