"""What the pipeline needs of a batch of payments, whether a log or a request holds them."""

from typing import Protocol

from fraudsieve.arrays import Floats, Ints


class Numbers(Protocol):
    """The times and numeric columns of some payments."""

    @property
    def time(self) -> Ints | None: ...

    def numbers(self, name: str | None) -> Floats:
        """Get a column, with NaN for a blank. No name gives NaN throughout."""


class Batch(Numbers, Protocol):
    """Payments that are decided together."""

    @property
    def amount(self) -> Floats:
        """NaN for a blank, and throughout where the log has no amount."""

    def __len__(self) -> int: ...

    def encode(self, name: str, codes: dict[str, float], other: float) -> Floats:
        """Replace each value of a category by its code, or by `other`. A blank gives NaN."""
