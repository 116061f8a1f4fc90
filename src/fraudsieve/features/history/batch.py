"""Histories that are laid out from a whole log at once, for files and for training."""

from functools import cached_property, partial

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.features.history.interface import FraudFilter, Histories, HistoryOf, Series
from fraudsieve.features.history.timeline import Frauds, Timeline, arrange, chain, pieces, totals
from fraudsieve.payments.entities import NOBODY, EntityCodes
from fraudsieve.payments.log import Log
from fraudsieve.schema.schema import Entity

_PIECE = 250_000  # payments that a family works on at once, which bounds the memory it takes


class LogHistory:
    """A log as the history of its own payments. It keeps what several entities need."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.codes = EntityCodes(log.frame, log.schema)
        self._numbers: dict[str | None, Floats] = {}
        self._picked_frauds: dict[tuple[FraudFilter, int], Flags] = {}

    def of_rows(self, rows: Ints) -> HistoryOf:
        """Get the past of these distinct rows."""
        return partial(self._of_entity, rows=rows)

    def of_codes(self, codes: Codes, rows: Ints) -> Histories:
        """Lay out the entities that these distinct rows belong to, given each row's code."""
        assert self.log.time is not None
        timelines = pieces(arrange(codes, self.log.time, rows), _PIECE)
        return Histories(
            pieces=(_Piece(self, timeline) for timeline in timelines),
            nobody=np.flatnonzero(codes[rows] == NOBODY),
        )

    @cached_property
    def payers(self) -> Codes:
        assert self.log.schema.payer is not None
        return self.codes(self.log.schema.payer)

    def numbers(self, name: str | None) -> Floats:
        if name not in self._numbers:
            self._numbers[name] = self.log.numbers(name)
        return self._numbers[name]

    def picked_frauds(self, fraud_filter: FraudFilter, window: int) -> Flags:
        """Mark the rows that are frauds which the filter picks."""
        if (fraud_filter, window) not in self._picked_frauds:
            frauds = np.flatnonzero(self.log.is_fraud)
            is_picked = np.zeros(len(self.log), np.bool_)
            is_picked[frauds] = fraud_filter(
                self.of_codes(self.payers, frauds), len(frauds), window
            )
            self._picked_frauds[fraud_filter, window] = is_picked
        return self._picked_frauds[fraud_filter, window]

    def _of_entity(self, entity: Entity, rows: Ints) -> Histories:
        return self.of_codes(self.codes(entity), rows)


class _Piece:
    """The `History` of some entities, and the `Numbers` at its positions."""

    def __init__(self, whole: LogHistory, timeline: Timeline) -> None:
        self._whole = whole
        self.timeline = timeline
        self.time = timeline.time
        self.delay = whole.log.delay

    def numbers(self, name: str | None) -> Floats:
        return self._whole.numbers(name)[self.timeline.row]

    @property
    def amount(self) -> Floats:
        return self._whole.log.amount[self.timeline.row]

    @property
    def failed(self) -> Flags:
        return self._whole.log.failed[self.timeline.row]

    def keys(self, name: str) -> Ints:
        return self._whole.codes.keys_of(name)[self.timeline.row]

    @cached_property
    def frauds(self) -> Frauds:
        return chain(self.timeline, self._whole.log.known_at)

    @property
    def payers(self) -> Ints:
        return self._whole.payers[self.timeline.row].astype(np.int64)

    def totals(self, series: Series) -> Ints:
        return totals(series(self, self._whole.log.schema))

    def excuse(self, fraud_filter: FraudFilter, window: int) -> None:
        self.frauds.excused[:] = self._whole.picked_frauds(fraud_filter, window)[self.timeline.row]
