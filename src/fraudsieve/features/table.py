"""The features of some rows of a log, which may be too many to hold at once."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.features.history.batch import Source
from fraudsieve.features.plan import Plan

CELLS = 260_000_000  # rows x features in memory at once: about a gigabyte

T = TypeVar("T")
Work = Callable[[Source, Ints, Matrix], T]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureTable:
    plan: Plan
    source: Source
    rows: Ints
    """Sorted."""
    held: Matrix | None = None
    """The whole matrix, where it is kept. Else each use computes what it needs."""

    @classmethod
    def together(cls, plan: Plan, source: Source, parts: Sequence[Ints]) -> list["FeatureTable"]:
        """For stretches that are each used several times. They are kept if they fit."""
        rows = np.concatenate(parts)
        if len(source.log.parts(rows, CELLS // plan.width)) > 1:
            return [cls(plan, source, own) for own in parts]
        matrices = np.split(plan.build(source, rows), np.cumsum([*map(len, parts)])[:-1])
        return [cls(plan, source, *pair) for pair in zip(parts, matrices, strict=True)]

    def map(self, work: Work[T], room: int = 1) -> Iterator[T]:
        """Part by part, wherever the log is. A part has up to `room` times CELLS."""
        if self.held is not None:
            yield work(self.source, self.rows, self.held)
            return
        log = self.source.log
        parts = log.parts(self.rows, room * CELLS // self.plan.width)
        results = self.source.each(
            partial(_build, self.plan, work), parts, self.plan.look_back(log.delay)
        )
        for done, result in enumerate(results, 1):
            if len(parts) > 1:
                logger.info("  part %d of %d", done, len(parts))
            yield result

    def take(self, picks: Ints | slice = slice(None)) -> Matrix:
        """The matrix of the rows at these rising positions."""
        if self.held is not None:
            return self.held[picks]
        table = FeatureTable(self.plan, self.source, self.rows[picks])
        matrix, done = np.empty((len(table.rows), self.plan.width), np.float32), 0
        for part in table.map(_matrix, room=2):  # one part needs no copy
            if len(part) == len(matrix):
                return part
            matrix[done : done + len(part)], done = part, done + len(part)
        return matrix

    def spread(self, most: int) -> Ints:
        """At most this many evenly spaced positions."""
        return np.arange(0, len(self.rows), len(self.rows) // most + 1)


def _build(plan: Plan, work: Work[T], source: Source, rows: Ints) -> T:
    return work(source, rows, plan.build(source, rows))


def _matrix(_: Source, __: Ints, matrix: Matrix) -> Matrix:
    return matrix
