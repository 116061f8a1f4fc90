"""A log as the behaviour features see it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fraudsieve.arrays import Codes, Floats, Ints
from fraudsieve.data.log import Log
from fraudsieve.data.roles import Entity, Roles
from fraudsieve.durations import NEVER
from fraudsieve.features.history import History, Series
from fraudsieve.features.keys import column_codes, pair_codes
from fraudsieve.features.timeline import Frauds, arrange, chain, totals


@dataclass
class Source:
    log: Log
    roles: Roles
    _codes: dict[str, Codes] = field(default_factory=dict, init=False)

    def codes(self, entity: Entity) -> Codes:
        """One number for each entity. A blank first part or identifier is nobody's history."""
        for name in entity:
            if name not in self._codes:
                self._codes[name] = column_codes(self.log.frame[name])
        codes = self._codes[entity[0]]
        for name in entity[1:]:
            is_identifier = self.roles.columns[name].kind == "identifier"
            codes = pair_codes(codes, self._codes[name], blank_is_nobody=is_identifier)
        return codes

    def history(self, entity: Entity, rows: Ints) -> History:
        """The entity's payments, set up to answer for these distinct rows of the log."""
        return Arranged(self, self.codes(entity), rows)

    @property
    def time(self) -> Ints:
        assert self.log.time is not None
        return self.log.time

    @property
    def holder(self) -> Entity:
        assert self.roles.holder is not None
        return self.roles.holder

    @cached_property
    def amount(self) -> Floats:
        return self.log.numbers(self.roles.amount)


class Arranged:
    """A `History` that is laid out from the whole log at once."""

    def __init__(self, source: Source, codes: Codes, rows: Ints) -> None:
        self.source, self.delay = source, source.log.delay
        self.timeline = arrange(codes, source.time, rows)
        self.nobody: Ints = np.flatnonzero(codes[rows] < 0)

    @cached_property
    def frauds(self) -> Frauds:
        return chain(self.timeline, self.source.log.known_at)

    @property
    def payers(self) -> Ints:
        return self.source.codes(self.source.holder)[self.timeline.row].astype(np.int64)

    def totals(self, series: Series) -> Ints:
        return totals(self.timeline, series(self.source.log, self.source.roles))

    def suspects(self, window: int) -> tuple[Ints, History]:
        positions = np.flatnonzero(self.frauds.known_at < NEVER)
        rows = self.timeline.row[positions].astype(np.int64)
        return positions, self.source.history(self.source.holder, rows)
