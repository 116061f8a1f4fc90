"""Lists of cards, emails, devices or IP ranges, in which a look-up takes no longer as they grow."""

import ipaddress
import socket
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from fraudsieve.decisions.rules.list_files import WrittenList
from fraudsieve.durations import NEVER, UNITS
from fraudsieve.errors import InputError
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.tokens import Key
from fraudsieve.schema import values
from fraudsieve.schema.exports import TOKEN_PREFIX
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.normal_forms import ip_address
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError

Span = tuple[int, int]
"""From an entry's start up to its expiry. A plain tuple, which the garbage collector skips."""
Spans = tuple[Span, ...]

ALWAYS: Spans = ((-NEVER, NEVER),)

_HEADERS = ("value", "ip", "cidr", "range", "network", "ip_address", "ip_range")
_NOT_AN_ADDRESS = "is not an IP address, or a range such as 198.51.100.0/24."


class RangeSize(NamedTuple):
    """The size of a range of IP addresses."""

    address_bits: int
    """32 for IPv4, and 128 for IPv6."""
    prefix_bits: int


class Listed(NamedTuple):
    """A value or a range, in the one spelling by which it is matched."""

    text: str
    size: RangeSize | None = None
    """None for a single value."""


class _Edit(NamedTuple):
    spans: Spans
    replaced: Spans
    """The file's entries for the value at the time. Any that the file gains later count."""


class ValueList:
    """The entries of one list, as hashes, for columns that are read like `column`.

    A service lays its edits over the file's entries. Those it knows only by their tokens.
    """

    def __init__(self, written: WrittenList, column: Column, time: TimeColumn | None) -> None:
        self.column = replace(column, placeholders=(), derivation=None)
        self.has_spans = False
        """Whether any entry has a start or an expiry."""
        self.range_sizes: set[RangeSize] = set()
        self._time_column = TimeColumn(("time",))
        if time and len(time.columns) == 1:
            self._time_column = TimeColumn(("time",), time.unit, time.format)
        self._entries: dict[int, Spans] = {}
        self._edits: dict[str, _Edit] = {}
        self._edited_sizes: set[RangeSize | None] = set()
        self._key: Key | None = None
        self._load(written)

    @property
    def holds_addresses(self) -> bool:
        return self.column.format == "ip_address" or self.column.meaning is Meaning.NETWORK

    def counts(self) -> dict[str, int]:
        """Count the file's entries, and the values that edits have added and removed."""
        added = sum(bool(edit.spans) for edit in self._edits.values())
        return {"in_file": len(self._entries), "added": added, "removed": len(self._edits) - added}

    def read_value(self, value: object) -> Listed:
        """Normalise a value as the column's cells are, or raise `FieldError`."""
        text = values.identifier(value) if self.holds_addresses else self._read_cell(value)
        if text is None:
            raise FieldError("is blank.")
        if text.startswith(TOKEN_PREFIX):
            raise FieldError("is a service's token. A list takes the value itself.")
        return _address_or_range(text) if self.holds_addresses else Listed(text)

    def read_time(self, value: object) -> int | None:
        """Read a start or an expiry, which is written like the log's times or as ISO 8601."""
        return values.moment(self._time_column, [value])

    def write_time(self, time: int) -> str | float | None:
        """Write a start or an expiry as `read_time` takes it."""
        if abs(time) == NEVER:
            return None
        if self._time_column.unit:
            return time / UNITS[self._time_column.unit]
        return (datetime(1970, 1, 1) + timedelta(microseconds=time)).isoformat()

    def edit(
        self, key: Key, token: str, size: RangeSize | None, spans: Spans, replaced: Spans
    ) -> None:
        """Put `spans` in the place of a value's earlier edit, and of these entries of the file."""
        self._key = key
        self._edits[token] = _Edit(spans, replaced)
        self._edited_sizes.add(size)
        self.has_spans = self.has_spans or spans not in ((), ALWAYS)
        if size:
            self.range_sizes.add(size)

    def spans_of(self, cell: str) -> Spans:
        """Find when a parsed cell is on the list, by itself or within a range."""
        spans = self.spans_of_entry(Listed(cell))
        if self.range_sizes:
            for listed_range in self._ranges_around(cell):
                spans += self.spans_of_entry(listed_range)
        return spans

    def spans_of_entry(self, listed: Listed) -> Spans:
        """Find when just this value or range is an entry."""
        spans = self.spans_in_file(listed)
        if self._key is None or listed.size not in self._edited_sizes:
            return spans
        edit = self._edits.get(self._key.token(listed.text))
        if edit is None:
            return spans
        return (*edit.spans, *(span for span in spans if span not in edit.replaced))

    def spans_in_file(self, listed: Listed) -> Spans:
        """Do the same without the edits."""
        return self._entries.get(xxh3_64_intdigest(listed.text.encode()), ())

    def read_entries(self, written: WrittenList) -> Iterator[tuple[Listed, Spans]]:
        """Normalise a file's entries, and refuse the first that cannot be read."""
        read_time = cache(self.read_time)
        for position, (line, value, start, expiry) in enumerate(written.entries.iter_rows()):
            if position == 0 and value.lower() in _HEADERS:
                continue
            field = "value"
            try:
                listed = self.read_value(value)
                field = "start"
                start_time = read_time(start)
                field = "expiry"
                spans = as_spans(start_time, read_time(expiry))
            except FieldError as error:
                raise InputError(f"{written.place} {line:,}: the {field} {error.problem}") from None
            yield listed, spans

    def _load(self, written: WrittenList) -> None:
        for (text, size), spans in self.read_entries(written):
            key = xxh3_64_intdigest(text.encode())
            earlier = self._entries.get(key)
            self._entries[key] = spans if earlier is None else tuple(sorted({*earlier, *spans}))
            if spans is not ALWAYS:
                self.has_spans = True
            if size:
                self.range_sizes.add(size)

    def _read_cell(self, value: object) -> str | None:
        text: str | None = _reader(self.column)(value)
        return text

    def _ranges_around(self, cell: str) -> list[Listed]:
        address = _as_number(cell)
        if address is None:
            return []
        number, bits = address
        return [_range(number, size) for size in self.range_sizes if size.address_bits == bits]


def as_spans(start: int | None, expiry: int | None) -> Spans:
    """Make the spans of one entry, or raise `FieldError` for its expiry."""
    if start is None and expiry is None:
        return ALWAYS
    span = (-NEVER if start is None else start, NEVER if expiry is None else expiry)
    if span[1] <= span[0]:
        raise FieldError("is not after the start.")
    return (span,)


def is_within(spans: Spans, time: int) -> bool:
    """Tell whether an entry with these spans holds for a payment at this time."""
    return any(start <= time < expiry for start, expiry in spans)


_reader = cache(values.reader)


def _address_or_range(text: str) -> Listed:
    written, slash, prefix = text.partition("/")
    normal = ip_address(written.strip())
    address = _as_number(normal)
    if address is None or (slash and not (prefix.isdecimal() and len(prefix) <= 3)):
        raise FieldError(_NOT_AN_ADDRESS)
    number, bits = address
    prefix_bits = int(prefix) if slash else bits
    if slash and bits == ipaddress.IPV4LENGTH and written.count(":") > 1:  # as ::ffff:1.2.3.0/120
        prefix_bits -= ipaddress.IPV6LENGTH - ipaddress.IPV4LENGTH
    if not 0 <= prefix_bits <= bits:
        raise FieldError(_NOT_AN_ADDRESS)
    return Listed(normal) if prefix_bits == bits else _range(number, RangeSize(bits, prefix_bits))


def _as_number(address: str) -> tuple[int, int] | None:
    """Give an IP address as a number, with its bits. `ipaddress` would take ten times as long."""
    try:
        packed = socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)
    except (OSError, ValueError):
        return None
    return int.from_bytes(packed), 8 * len(packed)


def _range(number: int, size: RangeSize) -> Listed:
    """Spell the range of this size that holds an address."""
    address_bits, prefix_bits = size
    return Listed(f"{number >> (address_bits - prefix_bits)}/{prefix_bits}/{address_bits}", size)
