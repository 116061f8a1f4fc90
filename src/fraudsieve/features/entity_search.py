"""Finding entities that no name gives away, by what their history adds to a quick model.

A candidate is a column, or a few taken together. Its history sorts the validation rows into a few
cells, and its gain is the log-likelihood that a correction for each cell would add. The best one
is taken, its correction is applied, and it is tried with one more column, until none gains enough.
"""

import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.durations import DAY
from fraudsieve.features.families import known_fraud, velocity
from fraudsieve.features.history.batch import Source
from fraudsieve.features.history.timeline import unanswered
from fraudsieve.features.plan import make_plan
from fraudsieve.kernels import in_parallel
from fraudsieve.models import boosted
from fraudsieve.payments.log import SMALL
from fraudsieve.schema.columns import could_name_entities
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.roles import Entity, Schema

MAX_FOUND = 14
MAX_PARTS = 3
_MIN_GAIN = 40.0  # twice the log-likelihood; chance stays below this among hundreds of candidates
_MIN_FRAUDS = 50
_PARTNERS = 36  # the columns that an entity is tried with
_SEEDS = 3
_FOLDS = 3
_CELLS = 20
_SHRINK = 10.0

Cells = NDArray[np.int8]
logger = logging.getLogger(__name__)


def with_found_entities(source: Source, rows: Ints, seed: int) -> Schema:
    """The roles, with the entities that gain on `rows`. No later label is looked at.

    In a large log, the latest of the rows are searched, as if they were the whole log.
    """
    logger.info("Searching for entities")
    return source.at(partial(_search, seed=seed), rows[-2 * SMALL :])


def _search(source: Source, rows: Ints, seed: int) -> Schema:
    log, schema = source.log, source.schema
    lone = [
        name
        for name in schema.columns
        if name != schema.amount and schema.columns[name].kind != "date"
    ]
    lone = [
        name
        for name in lone
        if name not in (schema.place or ()) and could_name_entities(log.frame[name])
    ]
    if log.time is None or not lone or (log.label[rows] == 1).sum() < _MIN_FRAUDS:
        return schema
    rows = rows[boosted.thin(log.label[rows] == 1, seed, per_fraud=4, at_least=30_000)]
    search, importance = _start(Source(log[: rows[-1] + 1], schema), rows, seed)

    def weight(name: str) -> float:
        return np.inf if schema.columns[name].kind == "identifier" else importance.get(name, 0)

    ranked = sorted(schema.columns, key=weight, reverse=True)
    partners = [
        name for name in ranked if weight(name) > 0 and search.source.codes((name,)).max() > 2
    ][:_PARTNERS]
    singles: list[Entity] = [(name,) for name in ranked if name in lone]
    singles = singles[:_PARTNERS]
    search.consider(singles)
    for entity in dict.fromkeys(schema.entities + sorted(singles, key=search.gain)[::-1][:_SEEDS]):
        search.extend(entity, partners)

    habits = {entity: search.gain_from_amounts(entity) for entity in singles}
    found: list[Entity] = []
    while len(found) < MAX_FOUND:
        candidates = [entity for entity in search.cells if entity not in schema.entities + found]
        best = max(candidates, key=search.gain, default=None)
        if best is None or search.gain(best) < _MIN_GAIN:
            break
        found.append(best)
        search.accept(best)
        search.extend(best, partners)
    return _adopt(source, found, habits)


@dataclass
class _Search:
    source: Source
    rows: Ints
    fraud: Flags
    margin: Floats
    """The quick model's log-odds, each from a model that did not see that stretch of time."""
    cells: dict[Entity, list[Cells]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Any history follows the overall fraud rate's drift. That is no gain, so it goes first.
        self._correct((np.arange(len(self.rows)) * _CELLS // len(self.rows)).astype(np.int8))

    def consider(self, entities: list[Entity]) -> None:
        tried = {frozenset(entity) for entity in self.cells}
        fresh = [entity for entity in entities if frozenset(entity) not in tried]
        self.cells.update(zip(fresh, in_parallel(self._sort_into_cells, fresh), strict=True))

    def extend(self, entity: Entity, partners: list[str]) -> None:
        if len(entity) < MAX_PARTS:
            self.consider([(*entity, name) for name in partners if name not in entity])

    def gain(self, entity: Entity) -> float:
        return max(map(self._gain_of, self.cells[entity]), default=0)

    def gain_from_amounts(self, entity: Entity) -> float:
        """What an id gains from holding amounts against its own. For other entities, nothing."""
        return sum(map(self._gain_of, self.cells[entity][2:]))

    def _gain_of(self, cells: Cells) -> float:
        error, curvature = self._sums(cells)
        return float((error**2 / (curvature + _SHRINK)).sum())

    def accept(self, entity: Entity) -> None:
        for cells in self.cells[entity]:
            self._correct(cells)

    def _sums(self, cells: Cells) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.bincount(cells, self._error, _CELLS), np.bincount(cells, self._curvature, _CELLS)

    def _correct(self, cells: Cells) -> None:
        """A few damped Newton steps on a constant for each cell."""
        for _ in range(4):
            chance = 1 / (1 + np.exp(-self.margin))
            self._error, self._curvature = self.fraud - chance, chance * (1 - chance)
            error, curvature = self._sums(cells)
            self.margin = self.margin + np.clip(0.7 * error / (curvature + _SHRINK), -1, 1)[cells]

    def _sort_into_cells(self, entity: Entity) -> list[Cells]:
        """By known frauds; and for an id by its pace and by the amount against its own."""
        codes = self.source.codes(entity)
        if len(entity) > 1 and codes.max() == self.source.codes(entity[:-1]).max():
            return []  # the last column follows from the others, like a shop's category
        known, pace = unanswered(len(self.rows), 7), unanswered(len(self.rows), 6)
        is_id = _is_like_an_id(self.source, entity)
        for history in self.source.histories(codes, self.rows).pieces:
            known_fraud.fill(history, (90 * DAY,), known)
            if is_id:
                velocity.fill(history, (DAY, 30 * DAY), pace)
        rate, settled, frauds, _, _, run, _ = known.T
        tainted = 6 + 2 * np.digitize(rate, [0.02, 0.05, 0.1, 0.25, 0.5, 0.99]) + (run > 0)
        views = [np.where(frauds > 0, tainted, np.digitize(settled, [1, 3, 10, 30]))]
        if is_id:
            today, ratio = pace[:, 0], pace[:, -1]
            views.append(np.digitize(today, [1, 2, 4, 8, 16]))
            views.append(np.digitize(ratio, [0.1, 0.3, 1, 2, 3, 5, np.inf]))
        return [view.astype(np.int8) for view in views]


def _start(source: Source, rows: Ints, seed: int) -> tuple[_Search, dict[str, float]]:
    """Fit the quick model, and note how much it gets from each column."""
    plan = make_plan(source, rows)
    matrix, fraud = plan.build(source, rows), source.log.label[rows] == 1
    margin, gains = boosted.cross_fit(matrix, fraud, _FOLDS, seed)
    importance = dict(zip((feature.name for feature in plan.features()), gains, strict=True))
    return _Search(source, rows, fraud, margin), importance


def _adopt(source: Source, found: list[Entity], habits: dict[Entity, float]) -> Schema:
    """Add the entities. A column that several of them start with is an entity by itself too."""
    schema = source.schema
    leads = [entity[:1] for entity in found]
    added = [e for e in dict.fromkeys(leads) if e in found or leads.count(e) > 1]
    ids = [entity for entity in added if _is_like_an_id(source, entity)]
    # The payer is nearly always there, and an amount that is unusual for it tells the most.
    payers = [entity for entity in ids if (source.codes(entity) < 0).mean() < 0.1]
    payer = schema.payer or max(payers, key=lambda entity: habits.get(entity, 0), default=None)
    return msgspec.structs.replace(
        schema,
        entities=list(dict.fromkeys(schema.entities + added + found)),
        payer=payer,
        left_out={e[0]: LeftOut.IDENTIFIER for e in ids if e not in schema.entities}
        | schema.left_out,
    )


def _is_like_an_id(source: Source, entity: Entity) -> bool:
    """One column whose values are all rare, unlike a count's or a country's."""
    if len(entity) > 1:
        return False
    return bool(np.bincount(source.codes(entity) + 1)[1:].max() < 0.05 * len(source.log))
