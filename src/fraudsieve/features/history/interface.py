"""What the features are computed from. Files and the service each supply it in their own way."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.features.history.timeline import Frauds, Timeline
from fraudsieve.schema.roles import Schema


class Numbers(Protocol):
    """The times and numbers of some payments."""

    @property
    def time(self) -> Ints | None: ...

    def numbers(self, name: str | None) -> Floats:
        """NaN for a blank, and throughout for no name."""


class Payments(Numbers, Protocol):
    def __len__(self) -> int: ...

    def looked_up(self, name: str, known: dict[str, float], other: float) -> Floats:
        """A number for each category, and NaN for a blank."""


Series = Callable[[Numbers, Schema], list[Floats]]
"""Values of each payment that a family sums over windows, in fixed-point steps."""


class History(Protocol):
    """Payments of one kind of entity, set up to answer for some of them."""

    timeline: Timeline
    delay: int

    @property
    def frauds(self) -> Frauds: ...

    @property
    def payers(self) -> Ints:
        """A number for the payer at each position, or -1."""

    def totals(self, series: Series) -> Ints:
        """For each of its values, the running count and sum before each position."""

    def excuse(self, fraud_filter: "FraudFilter", window: int) -> None:
        """Mark, as the judge says, at least those frauds that a window can reach."""


class Histories(NamedTuple):
    """What it takes to answer for some payments."""

    pieces: Iterable[History]
    nobody: Ints
    """Which of the payments have a blank entity, and so stand in no piece."""


FraudFilter = Callable[[Histories, int, int], Flags]
"""From the histories of the payers of so many frauds, and a window, which frauds to excuse."""
