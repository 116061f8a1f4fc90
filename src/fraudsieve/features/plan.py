"""A model's list of features, and the one function that computes them."""

from collections.abc import Callable
from functools import cached_property, partial
from itertools import accumulate, pairwise

import msgspec
import numpy as np

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.features import row_features
from fraudsieve.features.families import FAMILIES, Block, blocks_for
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.batch import Source
from fraudsieve.features.history.interface import Histories, Payments
from fraudsieve.features.row_features import Own
from fraudsieve.kernels import in_parallel
from fraudsieve.payments.log import SMALL
from fraudsieve.schema.roles import Entity

_WORTH_THREADS = 2000  # payments


class Plan(msgspec.Struct, frozen=True, dict=True):
    own: list[Own]
    blocks: list[Block]

    def features(self) -> list[Feature]:
        """One for each column of `build`'s matrix."""
        behaviour = [feature for block in self.blocks for feature in block.features()]
        return [item.feature() for item in self.own] + behaviour

    def look_back(self, delay: int) -> int:
        """No payment older than this changes a feature."""
        return max((block.look_back(delay) for block in self.blocks), default=0)

    @property
    def uses_labels(self) -> bool:
        return any(FAMILIES[block.family].label_steps for block in self.blocks)

    @cached_property
    def entities(self) -> dict[Entity, list[tuple[Block, slice]]]:
        """Each entity's blocks, with their columns of the matrix."""
        grouped: dict[Entity, list[tuple[Block, slice]]] = {}
        widths = (len(block.features()) for block in self.blocks)
        edges = pairwise(accumulate(widths, initial=len(self.own)))
        for block, columns in zip(self.blocks, edges, strict=True):
            grouped.setdefault(block.entity, []).append((block, slice(*columns)))
        return grouped

    @cached_property
    def rare_codes(self) -> dict[int, float]:
        """For each category's column, the value that stands for a rare or unseen one."""
        return {i: own.categories.index(None) for i, own in enumerate(self.own) if own.categories}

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
                for block, columns in self.entities[entity]:
                    FAMILIES[block.family].fill(history, block.windows, matrix[:, columns])
            for _, columns in self.entities[entity] if len(nobody) else ():
                matrix[nobody, columns] = np.nan

        def column(item: Own) -> Matrix:
            return item.compute(payments).astype(np.float32)

        threads = count >= _WORTH_THREADS
        if self.own:
            matrix[:count, : len(self.own)] = np.array(in_parallel(column, self.own, threads)).T
        in_parallel(fill, self.entities, threads)
        return matrix[:count]


def make_plan(source: Source, rows: Ints) -> Plan:
    """The features of the roles' columns and entities.

    Only the sorted `rows` shape the categories, and of many only the latest.
    """
    log, roles = source.log, source.roles
    blocks, span = [], None if log.time is None else int(log.time[-1] - log.time[0])
    if span is not None:
        labelled = bool((log.label >= 0).any())
        for entity in roles.entities:
            blocks += blocks_for(entity, source, span, labelled=labelled)
    return Plan(source.at(partial(row_features.choose, span=span), rows[-SMALL:]), blocks)
