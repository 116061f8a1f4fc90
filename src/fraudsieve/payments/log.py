"""The typed log: every payment once, in order of time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.payments import labels
from fraudsieve.payments.batch import Texts
from fraudsieve.payments.entities import frame_keys
from fraudsieve.payments.labels import LabelSource, Sources
from fraudsieve.payments.served import Served
from fraudsieve.schema.schema import Schema

PART_ROWS = 2_000_000
"""Up to this many payments are not worth cutting into parts, or sampling."""

T = TypeVar("T")
Work = Callable[["Log", Ints], T]
"""A function of a log and of some of its rows."""


@dataclass(frozen=True)
class BaseLog(ABC):
    """What every log has at hand of each payment, wherever its other columns are.

    The payments are sorted by time, in an order that does not depend on the order they came in.
    Work that needs other columns goes through `map` or `apply`, which bring it to a `Log`.
    """

    schema: Schema
    time: Ints | None
    amount: Floats
    """In the schema's one currency. NaN for a blank, and throughout without an amount."""
    label: NDArray[np.int8]
    """1 for fraud, 0 for genuine and -1 for unknown."""
    label_time: Ints
    """When the label became known, or NEVER if the log does not say."""
    label_source: Sources
    """DISPUTE, REVIEW or ASSUMED. It goes with the label time, and says nothing without a label."""
    failed: Flags
    """Which payments did not go through."""
    served: Served | None
    """What a detector did with each payment at the time, if the log says."""

    def __len__(self) -> int:
        return len(self.label)

    @property
    def delay(self) -> int:
        return self.schema.delay

    @cached_property
    def is_fraud(self) -> Flags:
        return np.asarray(self.label == labels.FRAUD)

    @cached_property
    def is_labelled(self) -> Flags:
        return np.asarray(self.label != labels.UNKNOWN)

    @cached_property
    def has_review(self) -> Flags:
        """The payments whose label is a reviewer's verdict."""
        return np.asarray(self.is_labelled & (self.label_source == LabelSource.REVIEW))

    @property
    def went_through(self) -> Flags:
        """The payments that neither failed nor were blocked, and so can be disputed."""
        return ~self.failed if self.served is None else ~self.failed & ~self.served.is_blocked

    @cached_property
    def is_example(self) -> Flags:
        """The payments that may be learnt from and judged.

        A failed payment can never be disputed, so that it is not known as fraud says nothing.
        One that failed because it was blocked counts if it is known as fraud, or was reviewed.
        """
        if self.schema.failed_are_labelled:
            return self.is_labelled
        can_be_judged = ~self.failed
        if self.served is not None:
            has_verdict = self.is_fraud | self.has_review
            can_be_judged |= self.served.is_blocked & has_verdict
        return np.asarray(self.is_labelled & can_be_judged)

    @cached_property
    def weight(self) -> Floats:
        """How many payments each stands for in a figure.

        A would-be block that was let through stands for 1/chance of them, and so one that lost the
        same draw stands for none. Every other payment stands for itself.
        """
        return np.broadcast_to(1.0, len(self)) if self.served is None else self.served.weight

    @cached_property
    def is_unknown_block(self) -> Flags:
        """The blocked payments that have no label, and for which no other payment stands in."""
        if self.served is None:
            return np.broadcast_to(False, len(self))
        return np.asarray(self.served.is_blocked & (self.served.chance == 0) & ~self.is_example)

    def with_schema(self, schema: Schema) -> Self:
        """Take the same payments with other entities or another delay."""
        return replace(self, schema=schema)

    def parts(self, rows: Ints, most: int) -> list[Ints]:
        """Cut sorted rows into parts of at most this many."""
        return np.array_split(rows, max(-(-len(rows) // most), 1))

    @abstractmethod
    def map(self, work: Work[T], parts: Sequence[Ints], look_back: int = 0) -> Iterator[T]:
        """Do the work on each part, within a stretch of the log that holds its look-back too.

        The work may be sent to another machine, so it must not hold this log.
        """

    def apply(self, work: Work[T], rows: Ints, look_back: int = 0) -> T:
        """Do the work on these rows as one part."""
        return next(self.map(work, [rows], look_back))

    def stretch(self, rows: Ints, look_back: int) -> slice:
        """Find the rows that hold these ones and their look-back. No timestamp is cut."""
        if len(rows) == 0:
            return slice(0, 0)
        if self.time is None:
            return slice(int(rows.min()), int(rows.max()) + 1)
        start = np.searchsorted(self.time, self.time[rows.min()] - look_back, "left")
        stop = np.searchsorted(self.time, self.time[rows.max()], "right")
        return slice(int(start), int(stop))


@dataclass(frozen=True)
class Log(BaseLog):
    """A log with all its columns in memory. It is also a `Batch`."""

    frame: pl.DataFrame
    """The schema's columns: floats, text, dates as microseconds, and ids as entity keys."""

    def __getitem__(self, rows: slice | Ints) -> "Log":
        return Log(
            schema=self.schema,
            time=None if self.time is None else self.time[rows],
            amount=self.amount[rows],
            label=self.label[rows],
            label_time=self.label_time[rows],
            label_source=self.label_source[rows],
            failed=self.failed[rows],
            served=None if self.served is None else self.served.take(rows),
            frame=self.frame[rows] if self.frame.width else self.frame,
        )

    def map(self, work: Work[T], parts: Sequence[Ints], look_back: int = 0) -> Iterator[T]:
        for rows in parts:
            stretch = self.stretch(rows, look_back)
            yield work(self[stretch], rows - stretch.start)

    def numbers(self, name: str | None) -> Floats:
        return FrameColumns(self.frame, len(self)).numbers(name)

    def encode(self, name: str, codes: dict[str, float], other: float) -> Floats:
        return FrameColumns(self.frame, len(self)).encode(name, codes, other)

    def texts(self, name: str) -> Texts:
        column = self.frame[name]
        distinct = column.unique()
        codes = column.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
        return Texts(distinct.to_list(), codes.to_numpy())

    def with_columns(self, columns: Sequence[pl.Series]) -> "Log":
        """Add columns that are no part of the schema, such as those that only rules read."""
        return replace(self, frame=pl.DataFrame([*self.frame, *columns]))

    def keys(self, name: str) -> Ints:
        return frame_keys(self.frame, name, self.schema)

    @cached_property
    def known_at(self) -> Ints:
        """When each fraud became known. NEVER for every other payment."""
        assert self.time is not None
        return labels.known_at(self.time, self.label, self.label_time, self.delay)


class FrameColumns(NamedTuple):
    """The `Columns` of a typed frame, which may have no column to tell its length by."""

    frame: pl.DataFrame
    rows: int

    def numbers(self, name: str | None) -> Floats:
        if name is None:
            return np.broadcast_to(np.nan, self.rows)
        return self.frame[name].cast(pl.Float64).to_numpy()

    def encode(self, name: str, codes: dict[str, float], other: float) -> Floats:
        column = self.frame[name]
        encoded = column.replace_strict(codes, default=other, return_dtype=pl.Float64)
        return np.where(column.is_null(), np.nan, encoded)
