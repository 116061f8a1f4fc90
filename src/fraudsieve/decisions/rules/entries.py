"""A list's entries as sorted hashes, each with the span of time in which it holds."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from fraudsieve.arrays import Ints
from fraudsieve.durations import NEVER
from fraudsieve.schema.values import FieldError

Span = tuple[int, int]
"""From an entry's start up to its expiry."""
Spans = tuple[Span, ...]

ALWAYS: Spans = ((-NEVER, NEVER),)
NOT_AFTER_START = "is not after the start."


class HashedEntries:
    """Three flat arrays, so that a million entries take 24 MB and are quickly sent to a worker."""

    def __init__(self, texts: Sequence[str], starts: Ints, expiries: Ints) -> None:
        hashes = np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))
        order = np.argsort(hashes)
        hashes = hashes[order]
        self.value_count = len(hashes) - int((hashes[1:] == hashes[:-1]).sum())
        self.has_spans = bool((starts != -NEVER).any() or (expiries != NEVER).any())
        # For one value at a time, these are quicker to search than NumPy's arrays.
        self._hashes = array("Q", hashes.tobytes())
        self._starts = array("q", starts[order].tobytes())
        self._expiries = array("q", expiries[order].tobytes())

    def spans_of(self, text: str) -> Spans:
        """Find the distinct spans of a normalised value, in order."""
        wanted = xxh3_64_intdigest(text.encode())
        hashes = self._hashes
        first = bisect_left(hashes, wanted)
        if first == len(hashes) or hashes[first] != wanted:
            return ()
        found = slice(first, bisect_left(hashes, wanted + 1, first))
        return tuple(sorted(set(zip(self._starts[found], self._expiries[found], strict=True))))


def as_spans(start: int | None, expiry: int | None) -> Spans:
    """Make the spans of one entry, or raise `FieldError` for its expiry."""
    span = (-NEVER if start is None else start, NEVER if expiry is None else expiry)
    if span[1] <= span[0]:
        raise FieldError(NOT_AFTER_START)
    return (span,)


def is_within(spans: Spans, time: int) -> bool:
    """Tell whether an entry with these spans holds for a payment at this time."""
    return any(start <= time < expiry for start, expiry in spans)
