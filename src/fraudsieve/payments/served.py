"""What a detector did with a log's payments when they were made.

A service's export says so, and so does a log onto which the output of `score` was joined.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.io import cells
from fraudsieve.io.tables import refuse
from fraudsieve.schema import exports

# The working columns of a typed frame, which are null for a payment that no detector decided.
DECISION = " decision"
SCORE = " score"
CHANCE = " chance"
SERVED_COLUMNS = (DECISION, SCORE, CHANCE)


class Served(NamedTuple):
    """The recorded decision on each payment of a log."""

    is_live: Flags
    """Whether a detector decided it. The others are history."""
    is_blocked: Flags
    """Whether it was stopped. A would-be block that was let through is not."""
    is_reviewed: Flags
    """Whether it was sent to review."""
    score: Floats
    """As it was then. NaN for history."""
    chance: Floats
    """Its chance of going through: the share that is let through for a would-be block, whichever
    way the draw fell, 0 for a block that could not be let through, and else 1."""

    @classmethod
    def of_history(cls, payments: int) -> Self:
        """Describe payments that no detector decided."""
        never = np.zeros(payments, np.bool_)
        return cls(never, never, never, np.full(payments, np.nan), np.ones(payments))

    @classmethod
    def of_frame(cls, frame: pl.DataFrame) -> Self:
        """Take the working columns of a typed frame."""
        return cls(
            is_live=frame[DECISION].is_not_null().to_numpy(),
            is_blocked=frame[DECISION].eq_missing("block").to_numpy(),
            is_reviewed=frame[DECISION].eq_missing("review").to_numpy(),
            score=frame[SCORE].to_numpy(),
            chance=frame[CHANCE].fill_null(1).to_numpy(),
        )

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))

    def take(self, rows: slice | Ints | Flags) -> "Served":
        return Served._make(array[rows] for array in self)

    @property
    def is_let_through(self) -> Flags:
        """The would-be blocks that the draw allowed."""
        return np.asarray((self.chance < 1) & ~self.is_blocked)

    @property
    def weight(self) -> Floats:
        """How many payments each stands for. One that was let through stands in for the blocked."""
        weight = np.ones(len(self.chance))
        is_let_through = self.is_let_through
        weight[is_let_through] = 1 / self.chance[is_let_through]
        weight[self.is_blocked & (self.chance > 0)] = 0
        return weight


def served_columns(frame: pl.DataFrame, names: exports.DecisionColumns) -> dict[str, pl.Series]:
    """Read a table's recorded decisions as the working columns."""
    written = frame[names.decision]
    decision = cells.categories(written).cast(pl.Enum(exports.DECISIONS), strict=False)
    is_unknown = decision.is_null() & cells.text(written).is_not_null()
    refuse(written, is_unknown, "is not a decision. Use allow, review or block.")

    is_blocked = decision == "block"
    chance = (~is_blocked).cast(pl.Float64)
    if exports.CHANCE_COLUMN in frame:
        written = frame[exports.CHANCE_COLUMN]
        chance = cells.numbers(written, ".").fill_null(chance)
        is_possible = chance.is_between(0, 1) & (chance != is_blocked.cast(pl.Float64))
        refuse(written, ~is_possible, "cannot have been this payment's chance of going through.")

    score = cells.blanks(len(frame), pl.Float64)
    if names.score in frame:
        score = cells.numbers(frame[names.score], ".")
    is_live = decision.is_not_null()
    return {
        DECISION: decision,
        SCORE: cells.where(is_live, score),
        CHANCE: cells.where(is_live, chance),
    }
