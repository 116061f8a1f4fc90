"""What the pipeline needs of a batch of payments, whether a log or a request holds them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from fraudsieve.arrays import Flags, Floats, Ints


class Texts(NamedTuple):
    """A column of text, in a form in which a function need see each value only once."""

    values: Sequence[str | None]
    codes: Ints | None = None
    """Each payment's place among the values. None where that is its own position."""


class Columns(Protocol):
    """Some payments' typed columns, as numbers."""

    def numbers(self, name: str | None) -> Floats:
        """Get a column, with NaN for a blank. No name gives NaN throughout."""

    def encode(self, name: str, codes: dict[str, float], other: float) -> Floats:
        """Replace each value of a category by its code, or by `other`. A blank gives NaN."""


class Numbers(Protocol):
    """What a family may sum over earlier payments."""

    @property
    def time(self) -> Ints | None: ...

    @property
    def amount(self) -> Floats:
        """In the schema's one currency. NaN for a blank, and throughout without an amount."""

    @property
    def failed(self) -> Flags:
        """Which payments are known not to have gone through."""

    def numbers(self, name: str | None) -> Floats:
        """Get a column, with NaN for a blank. No name gives NaN throughout."""

    def keys(self, name: str) -> Ints:
        """Get the entity key of each cell of a column."""


class Batch(Numbers, Columns, Protocol):
    """Payments that are decided together."""

    def __len__(self) -> int: ...

    def texts(self, name: str) -> Texts:
        """Get a column of text, with None for a blank."""
