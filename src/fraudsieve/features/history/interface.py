"""What behaviour features are computed from. A log and the service each supply it in their way."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.features.history.timeline import Frauds, Timeline
from fraudsieve.payments.batch import Numbers as Numbers
from fraudsieve.schema.schema import Entity, Schema

Series = Callable[[Numbers, Schema], list[Floats]]
"""Values of each payment that a family sums over windows, in fixed-point steps."""


class History(Protocol):
    """Payments of one kind of entity, set up so that a family can compute features for some."""

    timeline: Timeline
    delay: int

    @property
    def frauds(self) -> Frauds: ...

    @property
    def payers(self) -> Ints:
        """A number for the payer at each position, or -1."""

    def totals(self, series: Series) -> Ints:
        """Get, for each of the series' values, the running count and sum before each position."""

    def excuse(self, fraud_filter: "FraudFilter", window: int) -> None:
        """Mark the frauds that the filter picks, at least among those that a window can reach."""


class Histories(NamedTuple):
    """All that it takes to compute one kind of entity's features for a batch."""

    pieces: Iterable[History]
    nobody: Ints
    """Which of the batch's payments have a blank entity, and so stand in no piece."""


HistoryOf = Callable[[Entity], Histories]
"""The past of one batch, for any kind of entity."""

FraudFilter = Callable[[Histories, int, int], Flags]
"""Picks among frauds, from their payers' histories, the number of frauds, and a window."""
