"""A model's list of features, and the one function that computes them."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate, pairwise

import msgspec
import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.features import row_features
from fraudsieve.features.families import FAMILIES, FeatureGroup, groups_for
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.batch import Source
from fraudsieve.features.history.interface import Histories, Payments
from fraudsieve.features.row_features import RowFeature
from fraudsieve.kernels import in_parallel
from fraudsieve.payments.log import SMALL
from fraudsieve.schema.roles import Entity

_WORTH_THREADS = 2000  # payments


class Plan(msgspec.Struct, frozen=True, dict=True):
    row_features: list[RowFeature]
    groups: list[FeatureGroup]

    def features(self) -> list[Feature]:
        """One for each column of `build`'s matrix."""
        behaviour = [feature for group in self.groups for feature in group.features()]
        return [item.feature() for item in self.row_features] + behaviour

    def look_back(self, delay: int) -> int:
        """No payment older than this changes a feature."""
        return max((group.look_back(delay) for group in self.groups), default=0)

    @property
    def uses_labels(self) -> bool:
        return any(FAMILIES[group.family].label_steps for group in self.groups)

    @cached_property
    def entities(self) -> dict[Entity, list[tuple[FeatureGroup, slice]]]:
        """Each entity's blocks, with their columns of the matrix."""
        grouped: dict[Entity, list[tuple[FeatureGroup, slice]]] = {}
        widths = (len(group.features()) for group in self.groups)
        edges = pairwise(accumulate(widths, initial=len(self.row_features)))
        for group, columns in zip(self.groups, edges, strict=True):
            grouped.setdefault(group.entity, []).append((group, slice(*columns)))
        return grouped

    @cached_property
    def rare_codes(self) -> dict[int, float]:
        """For each category's column, the value that stands for a rare or unseen one."""
        return {
            i: row_feature.categories.index(None)
            for i, row_feature in enumerate(self.row_features)
            if row_feature.categories
        }

    @cached_property
    def width(self) -> int:
        return len(self.features())

    def build(self, source: Source, rows: Ints) -> Matrix:
        """The features of these rows of the log. All of its earlier rows serve as history."""
        return self.compute(
            source.log[rows], lambda entity: source.histories(source.codes(entity), rows)
        )

    def compute(self, payments: Payments, histories: Callable[[Entity], Histories]) -> Matrix:
        """The features of some payments, from histories that are set up to answer for them."""
        count = len(payments)
        matrix = np.empty((max(count, 2), self.width), np.float32)  # see `unanswered`

        def fill(entity: Entity) -> None:
            pieces, nobody = histories(entity)
            for history in pieces:
                for group, columns in self.entities[entity]:
                    FAMILIES[group.family].fill(history, group.windows, matrix[:, columns])
            for _, columns in self.entities[entity] if len(nobody) else ():
                matrix[nobody, columns] = np.nan

        def column(item: RowFeature) -> Matrix:
            return item.compute(payments).astype(np.float32)

        threads = count >= _WORTH_THREADS
        if self.row_features:
            matrix[:count, : len(self.row_features)] = np.array(
                in_parallel(column, self.row_features, threads)
            ).T
        in_parallel(fill, self.entities, threads)
        return matrix[:count]


def make_plan(source: Source, rows: Ints) -> Plan:
    """The features of the roles' columns and entities.

    Only the sorted `rows` shape the categories, and of many only the latest.
    """
    log, schema = source.log, source.schema
    groups, span = [], None if log.time is None else int(log.time[-1] - log.time[0])
    if span is not None:
        labelled = bool((log.label >= 0).any())
        for entity in schema.entities:
            groups += groups_for(entity, source, span, labelled=labelled)
    return Plan(source.at(partial(row_features.choose, span=span), rows[-SMALL:]), groups)
