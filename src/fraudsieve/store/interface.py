"""What the service needs of a database that holds the log of events."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.schema.schema import Column
from fraudsieve.store.events import Event, Payment

Kind = TypeVar("Kind", bound=Event)

# The working columns of frames of payments, beside `ID` and `TIME` of a typed frame.
SEQUENCE = " sequence"
CELLS = " cells"


class StoreError(InputError):
    """The database failed. If that was in a commit, the events may be in the log or not."""

    def __init__(self, place: str, cause: str) -> None:
        super().__init__(f"Cannot use {place}: {cause}.")
        self.cause = cause


class IdTakenError(StoreError):
    """A payment was appended whose id another payment has."""


class Store(Protocol):
    """One connection to a log of events, for one thread at a time.

    Reads and appends take place within `reading` or `writing`, which raise `StoreError`. Events
    come in dicts by sequence number. A span of time includes both its ends.
    """

    def reading(self) -> AbstractContextManager[None]:
        """See the log as it stands at one moment, while others may append to it."""

    def writing(self) -> AbstractContextManager[None]:
        """Lock the log's head. What the block appends is on disk at its end, or not at all."""

    def another_connection(self) -> "Store":
        """Connect once more, for a thread that only reads."""

    def close(self) -> None: ...

    def head(self) -> int:
        """Get the sequence number of the last event, or 0."""

    def append(self, events: Sequence[Event]) -> None:
        """Give the events the numbers after the head, in order."""

    def append_payments(self, payments: pl.DataFrame) -> None:
        """Append many payments, from a frame of `ID`, `TIME`, and `CELLS` as JSON text."""

    def events_after(self, position: int) -> dict[int, Event]:
        """Get the events after this sequence number, in order."""

    def first(self, kind: type[Kind]) -> Kind | None:
        """Get the first event of a kind that is about no payment."""

    def latest(self, kind: type[Kind]) -> dict[int, Kind]:
        """Get the last event of a kind that is about no payment, if there is one."""

    def every(self, kind: type[Kind]) -> list[Kind]:
        """Get all events of a kind that is about no payment, in order."""

    def about(self, kind: type[Kind], first: int, last: int) -> dict[int, Kind]:
        """Get the events of a kind that name a payment in this range of sequence numbers."""

    def payments_by_id(self, ids: Sequence[str]) -> dict[str, Payment]:
        """Find payments, with the cells of their latest supplements."""

    def payments_by_sequence(self, sequences: Sequence[int]) -> list[Payment]:
        """Find payments, with the cells of their latest supplements."""

    def latest_served(self, count: int) -> list[Payment]:
        """Get the payments that were decided last, with their own cells."""

    def latest_times(self, count: int, after: int) -> list[int]:
        """Get the times of the last payments after a sequence number, in the log's order."""

    def last_time(self, until: int) -> int | None:
        """Find the newest time of a payment up to this one."""

    def payment_frames(
        self, columns: Mapping[str, Column], since: int, until: int, *, with_ids: bool = False
    ) -> Iterator[pl.DataFrame]:
        """Read the payments of a span in one frame or more, by time and then by sequence.

        Each has `SEQUENCE`, `TIME` and these columns, with the cells of the latest supplements.
        """

    def lacking(self, names: Sequence[str], since: int, until: int) -> list[int]:
        """Find, in order of time, the payments of a span from which any such column is absent."""
