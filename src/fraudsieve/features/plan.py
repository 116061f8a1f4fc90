"""A model's list of features, and the one function that computes them."""

from functools import cached_property, partial
from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints, Matrix
from fraudsieve.features.families import FAMILIES, FeatureGroup, groups_for
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.batch import LogHistory
from fraudsieve.features.history.interface import HistoryOf
from fraudsieve.features.row_features import RowFeature, choose_row_features
from fraudsieve.kernels import in_parallel
from fraudsieve.payments.batch import Batch
from fraudsieve.payments.log import PART_ROWS, BaseLog, Log
from fraudsieve.schema.schema import Entity

_WORTH_THREADS = 2000  # payments


class PlacedGroup(NamedTuple):
    """A group of features, with its columns of the matrix."""

    group: FeatureGroup
    columns: slice


class Plan(msgspec.Struct, frozen=True, dict=True):
    """The features of a model. The matrix holds the row features first, then each group's."""

    row_features: list[RowFeature]
    groups: list[FeatureGroup]
    currency: str | None = None
    """The code by which reasons name their sums."""

    def features(self) -> list[Feature]:
        """List the features, one for each column of the matrix."""
        of_rows = [row_feature.feature() for row_feature in self.row_features]
        of_groups = [feature for group in self.groups for feature in group.features()]
        return [feature.in_currency(self.currency) for feature in of_rows + of_groups]

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features()]

    @property
    def width(self) -> int:
        return len(self.names)

    def look_back(self, delay: int) -> int:
        """Work out the age past which no payment changes a feature."""
        return max((group.look_back(delay) for group in self.groups), default=0)

    @property
    def uses_labels(self) -> bool:
        return any(FAMILIES[group.family].label_steps for group in self.groups)

    @cached_property
    def placed_groups(self) -> list[PlacedGroup]:
        placed = []
        start = len(self.row_features)
        for group in self.groups:
            stop = start + len(group.features())
            placed.append(PlacedGroup(group, slice(start, stop)))
            start = stop
        return placed

    @cached_property
    def by_entity(self) -> dict[Entity, list[PlacedGroup]]:
        grouped: dict[Entity, list[PlacedGroup]] = {}
        for placed in self.placed_groups:
            grouped.setdefault(placed.group.entity, []).append(placed)
        return grouped

    @cached_property
    def rare_codes(self) -> dict[int, float]:
        """For each category's column, the value that stands for a rare or unseen one."""
        return {
            column: row_feature.rare_code
            for column, row_feature in enumerate(self.row_features)
            if row_feature.kind == "category"
        }

    def compute(self, batch: Batch, history: HistoryOf) -> Matrix:
        """Compute the features of a batch from its own columns and from its past."""
        count = len(batch)
        # With two rows or more, a slice of columns is never contiguous, so that the kernels are
        # compiled for one layout only.
        matrix = np.empty((max(count, 2), self.width), np.float32)

        def row_feature_values(row_feature: RowFeature) -> Matrix:
            return row_feature.compute(batch).astype(np.float32)

        def fill_entity(entity: Entity) -> None:
            pieces, nobody = history(entity)
            for piece in pieces:
                for group, columns in self.by_entity[entity]:
                    FAMILIES[group.family].fill(piece, group.windows, matrix[:, columns])
            if len(nobody):
                for _, columns in self.by_entity[entity]:
                    matrix[nobody, columns] = np.nan

        threads = count >= _WORTH_THREADS
        if self.row_features:
            values = in_parallel(row_feature_values, self.row_features, threads)
            matrix[:count, : len(values)] = np.array(values).T
        in_parallel(fill_entity, self.by_entity, threads)
        return matrix[:count]

    def compute_in_log(self, log: Log, rows: Ints) -> Matrix:
        """Compute the features of these rows of a log, whose earlier rows are their past."""
        return self.compute(log[rows], LogHistory(log).of_rows(rows))


def make_plan(log: BaseLog, rows: Ints, fraud: Flags) -> Plan:
    """Choose the features of a log's columns and entities.

    Only the sorted `rows`, with these labels, shape the categories, and of many only the latest.
    """
    span = None if log.time is None else int(log.time[-1] - log.time[0])
    choose = partial(choose_row_features, fraud=fraud[-PART_ROWS:], span=span)
    row_features = log.apply(choose, rows[-PART_ROWS:])
    groups = []
    if span is not None:
        # Where an entity has one label, its earlier payments would give its later ones away.
        labelled = bool(log.is_labelled.any()) and log.schema.labelled_entity is None
        for entity in log.schema.entities:
            groups += groups_for(entity, log.schema, span, labelled=labelled)
    return Plan(row_features, groups, log.schema.money.currency if log.schema.money else None)
