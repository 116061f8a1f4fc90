"""Edits of lists as events in the log, and look-ups. No value is stored or given back."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict, TypeVar

from fraudsieve.card_numbers import mask
from fraudsieve.decisions.rules.entries import Spans, as_spans, is_within
from fraudsieve.decisions.rules.list_files import ENTRY_FIELDS
from fraudsieve.decisions.rules.lists import Listed, ValueList
from fraudsieve.payments.tokens import Key
from fraudsieve.schema import values
from fraudsieve.schema.values import FieldError
from fraudsieve.serve.refusals import MAX_BATCH, RequestError, in_field
from fraudsieve.serve.stream_clock import wall_clock
from fraudsieve.store.events import ListEdit

T = TypeVar("T")

_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}|[\da-f:]*::[\da-f:]*|(?:[\da-f]+:){7}[\da-f]+")
_STARS = "***"


class ListLookup(TypedDict):
    """What a list holds of one value."""

    listed: bool
    entries: list[dict[str, str | float | None]]
    note: str | None


class LiveLists:
    """The lists of the rules that are serving, with the log's edits laid over their files."""

    def __init__(self, lists: Mapping[str, ValueList], key: Key) -> None:
        self._lists = lists
        self._key = key
        self._notes: dict[tuple[str, str], str] = {}

    def apply(self, edits: Iterable[ListEdit]) -> None:
        """Follow edits in the log's order. Pass over those of a list that no rule uses now."""
        for edit in edits:
            if edit.list_name not in self._lists:
                continue
            value_list = self._lists[edit.list_name]
            value_list.edit(self._key, edit.token, edit.size, edit.spans, edit.replaced)
            self._notes.pop((edit.list_name, edit.token), None)
            if edit.note:
                self._notes[edit.list_name, edit.token] = edit.note

    def as_events(self, name: str, add: object, remove: object) -> list[ListEdit]:
        """Read a request's edits. A value that is both removed and added is on the list after."""
        value_list = self._named(name)
        edited_at = wall_clock()

        def as_event(listed: Listed, spans: Spans, note: str | None) -> ListEdit:
            return ListEdit(
                list_name=name,
                token=self._key.token(listed.text),
                edited_at=edited_at,
                spans=spans,
                replaced=value_list.spans_in_file(listed),
                size=listed.size,
                note=note,
            )

        removed = _read_each("remove", remove, lambda item: _entry(value_list, item))
        added = _read_each("add", add, lambda item: _entry(value_list, item))
        return [
            *(as_event(listed, (), note) for listed, _, note in removed),
            *(as_event(listed, spans, note) for listed, spans, note in added),
        ]

    def counts(self, name: str) -> dict[str, int]:
        """Count the file's entries, and the values that edits have added and removed."""
        return self._named(name).counts()

    def look_up(self, name: str, wanted: object, time: int) -> list[ListLookup]:
        """Find the entries that hold each value, and whether one does at this time."""
        value_list = self._named(name)

        def look_up_one(value: object) -> ListLookup:
            listed = _field("value", value_list.read_value, value)
            if listed.size:
                spans = value_list.spans_of_entry(listed)
            else:
                spans = value_list.spans_of(listed.text)
            write = value_list.write_time
            return {
                "listed": is_within(spans, time),
                "entries": [{"start": write(start), "expiry": write(end)} for start, end in spans],
                "note": self._notes.get((name, self._key.token(listed.text))),
            }

        return _read_each("values", wanted, look_up_one)

    def _named(self, name: str) -> ValueList:
        if name not in self._lists:
            known = ", ".join(self._lists) or "none"
            raise RequestError(f"No rule uses a list of this name. The rules use {known}.", 404)
        return self._lists[name]


def _read_each(field: str, items: object, read: Callable[[Any], T]) -> list[T]:
    if not isinstance(items, list | tuple):
        raise in_field(field, "must be an array.")
    if len(items) > MAX_BATCH:
        raise RequestError(f"The field {field!r} takes at most {MAX_BATCH:,} items.", 413)
    results = []
    for place, item in enumerate(items):
        try:
            results.append(read(item))
        except RequestError as error:
            raise RequestError(f"Item {place} of {field!r}: {error}") from None
    return results


def _entry(value_list: ValueList, item: object) -> tuple[Listed, Spans, str | None]:
    fields = item if isinstance(item, dict) else {"value": item}
    if fields.keys() - ENTRY_FIELDS:
        raise RequestError("An entry has only a value, a start, an expiry and a note.")
    listed = _field("value", value_list.read_value, fields.get("value"))
    start = _field("start", value_list.read_time, fields.get("start"))
    expiry = _field("expiry", value_list.read_time, fields.get("expiry"))
    spans = _field("expiry", lambda end: as_spans(start, end), expiry)
    note = _field("note", values.text, fields.get("note"))
    return listed, spans, note and _masked(note, [str(fields["value"]).strip(), listed.text])


def _field(name: str, read: Callable[[Any], T], value: object) -> T:
    try:
        return read(value)
    except FieldError as error:
        raise in_field(name, error.problem) from None


def _masked(note: str, spellings: list[str]) -> str:
    """Star the entry's own value, and any card number, email or IP address."""
    own_value = rf"(?<!\w)(?:{'|'.join(map(re.escape, spellings))})(?!\w)"
    pattern = re.compile(f"{own_value}|{_IP_ADDRESS.pattern}", re.IGNORECASE)
    return pattern.sub(_STARS, mask(note))
