"""What the features are computed from. Files and the service each supply it in their own way."""

from collections.abc import Callable
from typing import Protocol

from fraudsieve.arrays import Floats, Ints
from fraudsieve.data.roles import Roles
from fraudsieve.features.timeline import Frauds, Timeline


class Payments(Protocol):
    """The cells of some payments, column by column."""

    @property
    def time(self) -> Ints | None: ...

    def __len__(self) -> int: ...

    def numbers(self, name: str | None) -> Floats:
        """NaN for a blank, and throughout for no name."""

    def looked_up(self, name: str, known: dict[str, float], other: float) -> Floats:
        """A number for each category, and NaN for a blank."""


Series = Callable[[Payments, Roles], list[Floats]]
"""Values of each payment that a family sums over windows, in fixed-point steps."""


class History(Protocol):
    """One entity's payments, set up to answer for some of them."""

    timeline: Timeline
    delay: int
    nobody: Ints
    """The rows of the answer whose entity is blank."""

    @property
    def frauds(self) -> Frauds: ...

    @property
    def payers(self) -> Ints:
        """A number for the payer at each position, or -1."""

    def totals(self, series: Series) -> Ints:
        """For each of its values, the running count and sum before each position."""

    def suspects(self, window: int) -> tuple[Ints, "History"]:
        """The positions of the frauds that a window can reach, and their payers' history."""
