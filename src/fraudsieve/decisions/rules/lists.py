"""Lists of cards, emails, devices or IP ranges: normalising their values, and looking them up."""

import ipaddress
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
from msgspec.structs import replace

from fraudsieve.arrays import Ints
from fraudsieve.decisions.rules.entries import ALWAYS, NOT_AFTER_START, HashedEntries, Spans
from fraudsieve.decisions.rules.list_files import WrittenList
from fraudsieve.durations import NEVER, UNITS
from fraudsieve.errors import InputError
from fraudsieve.io.tables import CellError
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.derivations import network, network_bits
from fraudsieve.payments.tokens import Key
from fraudsieve.schema import names, values, vocabulary
from fraudsieve.schema.exports import TOKEN_PREFIX
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.normal_forms import ip_address
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError

T = TypeVar("T")

_WORDS = re.compile(r"[^\W\d][^.:]*")
_LETTERS = re.compile(r"(?:[^\W\d]|[ -])+")
_NOT_AN_ADDRESS = "is not an IP address, or a range such as 198.51.100.0/24."
_ENDS_OF_TIME = {"0001-": -NEVER, "9999-": NEVER}  # as databases write "always" and "never"


class _Misfit(NamedTuple):
    """Entries that people write for a kind of column, but that no cell of it can equal."""

    pattern: str
    problem: str


_MISFITS: dict[str | None, _Misfit] = {
    "email": _Misfit(
        r"^\*?@|<.*@|^[\w.-]+\.[a-z]{2,}$",
        "is not a plain email. Domains go in a list of their own, as in email.domain in @domains.",
    ),
    "domain": _Misfit(r"[@*]", "is not a plain domain, such as example.com."),
}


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

    def __init__(
        self, written: WrittenList, column: Column, column_name: str, time: TimeColumn | None
    ) -> None:
        self.column = replace(column, placeholders=(), derivation=None)
        self._misfit = _MISFITS.get(column.derivation.kind if column.derivation else column.format)
        self._column_name = column_name
        self._time_column = TimeColumn(("time",))
        if time and len(time.columns) == 1:
            self._time_column = TimeColumn(("time",), time.unit, time.format)
        self._read_cell = values.reader(self.column)
        self._edits: dict[str, _Edit] = {}
        self._edited_sizes: set[RangeSize | None] = set()
        self._key: Key | None = None

        written = self._without_header(written)
        texts, self.range_sizes = self._read_values(written)
        starts, expiries = self._read_spans(written)
        self._entries = HashedEntries(texts, starts, expiries)
        self.entry_count = len(starts)
        self.undated_count = int((starts == -NEVER).sum())
        """How many of the file's entries have no start."""
        self.has_spans = self._entries.has_spans
        """Whether any entry has a start or an expiry."""

    @property
    def holds_addresses(self) -> bool:
        return self.column.format == "ip_address" or self.column.meaning is Meaning.NETWORK

    def counts(self) -> dict[str, int]:
        """Count the file's entries, and the values that edits have added and removed."""
        added = sum(bool(edit.spans) for edit in self._edits.values())
        removed = len(self._edits) - added
        return {"in_file": self._entries.value_count, "added": added, "removed": removed}

    def read_value(self, value: object) -> Listed:
        """Normalise a value as the column's cells are, or raise `FieldError`."""
        text = values.identifier(value) if self.holds_addresses else self._read_cell(value)
        if text is None:
            raise FieldError("is blank.")
        if text.startswith(TOKEN_PREFIX):
            raise FieldError("is a service's token. A list takes the value itself.")
        if self._misfit and re.search(self._misfit.pattern, text):
            raise FieldError(self._misfit.problem)
        if self.column.meaning is Meaning.NETWORK:
            return _network_or_range(text)
        return _address_or_range(text) if self.holds_addresses else Listed(text)

    def read_time(self, value: object) -> int | None:
        """Read a start or an expiry, which is written like the log's times or as ISO 8601."""
        if isinstance(value, str) and value[:5] in _ENDS_OF_TIME:
            return _ENDS_OF_TIME[value[:5]]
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
        spans = self.spans_of_entry(Listed(cell)) if self._edits else self._entries.spans_of(cell)
        if self.range_sizes:
            for listed_range in self._ranges_around(cell):
                spans += self.spans_of_entry(listed_range)
        return spans

    def spans_of_entry(self, listed: Listed) -> Spans:
        """Find when this very value or range is an entry, and not a range around it."""
        spans = self.spans_in_file(listed)
        if self._key is None or listed.size not in self._edited_sizes:
            return spans
        edit = self._edits.get(self._key.token(listed.text))
        if edit is None:
            return spans
        return (*edit.spans, *(span for span in spans if span not in edit.replaced))

    def spans_in_file(self, listed: Listed) -> Spans:
        """Find when this value or range is an entry of the file, whatever the edits say."""
        return self._entries.spans_of(listed.text)

    def texts_in(self, written: WrittenList) -> list[str]:
        """Give a file's values as they are matched."""
        texts, _ = self._read_values(self._without_header(written))
        return texts

    def _without_header(self, written: WrittenList) -> WrittenList:
        if not written.may_have_header or written.entries.is_empty():
            return written
        if self._is_header(written.entries["value"][0]):
            return written._replace(entries=written.entries[1:])
        return written

    def _is_header(self, line: str) -> bool:
        """Tell a column's name from a value. In doubt it is a value, since none may be lost."""
        if line.lower() in ("value", self._column_name.lower()):
            return True
        if self.holds_addresses:
            return _WORDS.fullmatch(line) is not None
        if self.column.kind != "identifier" or not _LETTERS.fullmatch(line):
            return False
        return names.identifier_meaning(line) is not None and vocabulary.is_all_known(line)

    def _read_values(self, written: WrittenList) -> tuple[list[str], set[RangeSize]]:
        """Normalise a file's values: as one column if that goes well, and else one by one."""
        if not self.holds_addresses:
            with suppress(CellError):
                column = values.read_column(written.entries, "value", self.column)
                is_sound = column.str.len_chars() <= values.MAX_TEXT
                is_sound &= ~column.str.starts_with(TOKEN_PREFIX)
                if self._misfit:
                    is_sound &= ~column.str.contains(self._misfit.pattern)
                if is_sound.fill_null(False).all():
                    return column.to_list(), set()
        listed = _read_cells(written, "value", written.entries["value"], self.read_value)
        return [text for text, _ in listed], {size for _, size in listed if size}

    def _read_spans(self, written: WrittenList) -> tuple[Ints, Ints]:
        starts = self._read_times(written, "start", -NEVER)
        expiries = self._read_times(written, "expiry", NEVER)
        backwards = np.flatnonzero(expiries <= starts)
        if len(backwards):
            raise _bad_entry(written, int(backwards[0]), "expiry", NOT_AFTER_START)
        return starts, expiries

    def _read_times(self, written: WrittenList, field: str, if_blank: int) -> Ints:
        cells = written.entries[field]
        distinct = cells.drop_nulls().unique(maintain_order=True)
        times = pl.Series(_read_cells(written, field, distinct, self.read_time), dtype=pl.Int64)
        by_entry = cells.replace_strict(distinct, times, default=None, return_dtype=pl.Int64)
        return by_entry.fill_null(if_blank).to_numpy()

    def _ranges_around(self, cell: str) -> list[Listed]:
        address = _as_number(cell)
        if address is None:
            return []
        number, bits = address
        return [_range(number, size) for size in self.range_sizes if size.address_bits == bits]


def _read_cells(
    written: WrittenList, field: str, cells: pl.Series, read: Callable[[str], T]
) -> list[T]:
    """Read some of a field's cells, and refuse the first that cannot be read."""
    results = []
    for cell in cells.to_list():
        try:
            results.append(read(cell))
        except FieldError as error:
            row = (written.entries[field] == cell).arg_true()[0]
            raise _bad_entry(written, row, field, error.problem) from None
    return results


def _bad_entry(written: WrittenList, row: int, field: str, problem: str) -> InputError:
    return InputError(f"{written.place} {written.entries['line'][row]:,}: the {field} {problem}")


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


def _network_or_range(text: str) -> Listed:
    """Read an address, or a range that is narrower than a network, as the network around it."""
    listed = _address_or_range(text)
    address = ip_address(text.partition("/")[0].strip())
    if listed.size and listed.size.prefix_bits <= network_bits(address):
        return listed
    return Listed(network(address) or address)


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
