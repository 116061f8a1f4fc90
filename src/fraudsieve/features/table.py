"""The features of some rows of a log, which may be too many to hold at once."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.features.plan import Plan
from fraudsieve.payments.log import BaseLog, Log, Work

CELLS = 260_000_000  # rows x features in memory at once: about a gigabyte

T = TypeVar("T")

logger = logging.getLogger(__name__)


def map_parts(plan: Plan, log: BaseLog, rows: Ints, work: Work[T], room: int = 1) -> Iterator[T]:
    """Do work that computes features, on parts of up to `room` times CELLS, wherever the log is."""
    parts = log.parts(rows, room * CELLS // plan.width)
    for done, result in enumerate(log.map(work, parts, plan.look_back(log.delay)), 1):
        if len(parts) > 1:
            logger.info("  part %d of %d", done, len(parts))
        yield result


@dataclass(frozen=True)
class FeatureTable:
    """Features that are used several times. They are kept if they fit, and else computed again."""

    plan: Plan
    log: BaseLog
    rows: Ints
    """Sorted."""
    matrix: Matrix | None = None

    @classmethod
    def together(cls, plan: Plan, log: BaseLog, parts: Sequence[Ints]) -> list["FeatureTable"]:
        """Make the tables of stretches that follow each other, in one pass if they all fit."""
        rows = np.concatenate(parts)
        if len(log.parts(rows, CELLS // plan.width)) > 1:
            return [cls(plan, log, part) for part in parts]
        edges = np.cumsum([len(part) for part in parts])[:-1]
        matrices = np.split(cls(plan, log, rows).take(), edges)
        return [cls(plan, log, part, matrix) for part, matrix in zip(parts, matrices, strict=True)]

    def map(self, work: Callable[[Matrix, Floats], T], room: int = 1) -> Iterator[T]:
        """Do the work on each part's features and amounts."""
        if self.matrix is not None:
            return iter([work(self.matrix, self.log.amount[self.rows])])
        return map_parts(
            self.plan, self.log, self.rows, partial(_on_features, self.plan, work), room
        )

    def among(self, picks: Ints) -> "FeatureTable":
        """Narrow the table to the rows at these rising positions."""
        if len(picks) == len(self.rows):
            return self
        matrix = None if self.matrix is None else self.matrix[picks]
        return replace(self, rows=self.rows[picks], matrix=matrix)

    def under(self, plan: Plan) -> "FeatureTable":
        """Get the same rows' features under a plan that differs only in its categories."""
        pairs = zip(plan.row_features, self.plan.row_features, strict=True)
        changed = [column for column, (new, old) in enumerate(pairs) if new != old]
        if self.matrix is None or not changed:
            return replace(self, plan=plan)
        categories = Plan([plan.row_features[column] for column in changed], groups=[])
        matrix = self.matrix.copy()
        matrix[:, changed] = FeatureTable(categories, self.log, self.rows).take()
        return replace(self, plan=plan, matrix=matrix)

    def take(self) -> Matrix:
        """Get the whole matrix."""
        matrix = np.empty((len(self.rows), self.plan.width), np.float32)
        done = 0
        for part in self.map(_features_alone, room=2):
            if len(part) == len(matrix):  # one part needs no copy
                return part
            matrix[done : done + len(part)] = part
            done += len(part)
        return matrix

    def spread(self, most: int) -> Ints:
        """Pick at most this many evenly spaced positions."""
        return np.arange(0, len(self.rows), len(self.rows) // most + 1)


def _on_features(plan: Plan, work: Callable[[Matrix, Floats], T], log: Log, rows: Ints) -> T:
    return work(plan.compute_in_log(log, rows), log.amount[rows])


def _features_alone(features: Matrix, _: Floats) -> Matrix:
    return features
