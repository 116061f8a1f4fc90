"""A log as the behaviour features see it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.features.history.interface import FraudFilter, Histories, Series
from fraudsieve.features.history.timeline import Frauds, Timeline, arrange, chain, pieces, totals
from fraudsieve.payments.entities import column_codes, pair_codes
from fraudsieve.payments.log import Log
from fraudsieve.schema.roles import Entity, Schema

_PIECE = 250_000  # payments

T = TypeVar("T")


@dataclass
class Source:
    log: Log
    schema: Schema
    _codes: dict[str, Codes] = field(default_factory=dict, init=False)
    _numbers: dict[str | None, Floats] = field(default_factory=dict, init=False)
    _excused: dict[tuple[FraudFilter, int], Flags] = field(default_factory=dict, init=False)

    def codes(self, entity: Entity) -> Codes:
        """One number for each entity. A blank first part or identifier is nobody's history."""
        for name in entity:
            if name not in self._codes:
                self._codes[name] = column_codes(self.log.frame[name])
        codes = self._codes[entity[0]]
        for name in entity[1:]:
            is_identifier = self.schema.columns[name].kind == "identifier"
            codes = pair_codes(codes, self._codes[name], blank_is_nobody=is_identifier)
        return codes

    def histories(self, codes: Codes, rows: Ints) -> Histories:
        """Of the entities with these codes, to answer for these distinct rows of the log."""
        timelines = pieces(arrange(codes, self.time, rows), _PIECE)
        return Histories((_Arranged(self, t) for t in timelines), np.flatnonzero(codes[rows] < 0))

    def each(
        self, work: Callable[["Source", Ints], T], parts: Sequence[Ints], look_back: int = 0
    ) -> Iterator[T]:
        """As `Log.each`. The work may run on a cluster, so it must not hold this source."""
        return self.log.each(_OnSource(work, self.schema, self), parts, look_back)

    def at(self, work: Callable[["Source", Ints], T], rows: Ints, look_back: int = 0) -> T:
        return next(self.each(work, [rows], look_back))

    @property
    def time(self) -> Ints:
        assert self.log.time is not None
        return self.log.time

    @property
    def amount(self) -> Floats:
        return self.numbers(self.schema.amount)

    @cached_property
    def payers(self) -> Codes:
        assert self.schema.payer is not None
        return self.codes(self.schema.payer)

    def numbers(self, name: str | None) -> Floats:
        if name not in self._numbers:
            self._numbers[name] = self.log.numbers(name)
        return self._numbers[name]

    def excused(self, fraud_filter: FraudFilter, window: int) -> Flags:
        """For each row. All entities share the verdicts."""
        if (fraud_filter, window) not in self._excused:
            marks = self.log.label == 1
            frauds = np.flatnonzero(marks)
            marks[frauds] = fraud_filter(self.histories(self.payers, frauds), len(frauds), window)
            self._excused[fraud_filter, window] = marks
        return self._excused[fraud_filter, window]


@dataclass
class _OnSource(Generic[T]):
    """Work on a log as work on its source. At home the source, with its codes, is used again."""

    work: Callable[[Source, Ints], T]
    schema: Schema
    home: Source | None = None

    def __call__(self, log: Log, rows: Ints) -> T:
        return self.work(
            self.home if self.home and self.home.log is log else Source(log, self.schema), rows
        )

    def __reduce__(self) -> Any:
        return _OnSource, (self.work, self.schema)


class _Arranged:
    """A `History` that is laid out from the log, and the `Numbers` at its positions."""

    def __init__(self, source: Source, timeline: Timeline) -> None:
        self.source, self.timeline, self.delay = source, timeline, source.log.delay
        self.time = timeline.time

    def numbers(self, name: str | None) -> Floats:
        return self.source.numbers(name)[self.timeline.row]

    @cached_property
    def frauds(self) -> Frauds:
        return chain(self.timeline, self.source.log.known_at)

    @property
    def payers(self) -> Ints:
        return self.source.payers[self.timeline.row].astype(np.int64)

    def totals(self, series: Series) -> Ints:
        return totals(series(self, self.source.schema))

    def excuse(self, fraud_filter: FraudFilter, window: int) -> None:
        self.frauds.excused[:] = self.source.excused(fraud_filter, window)[self.timeline.row]
