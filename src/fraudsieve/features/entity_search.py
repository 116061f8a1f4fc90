"""Finding entities that no name gives away, by what their history adds to a quick model.

A candidate is a column, or a few taken together. Its history sorts the rows into a few bins, and
its gain is the log-likelihood that a correction for each bin would add. The best one is taken, its
correction is applied, and it is tried with one more column, until none gains enough.
"""

import msgspec
import numpy as np

from fraudsieve.arrays import Codes, Ints
from fraudsieve.durations import DAY
from fraudsieve.features.families import known_fraud, velocity
from fraudsieve.features.families.by_name import feature_values
from fraudsieve.features.history.batch import LogHistory
from fraudsieve.features.residual_gain import Bins, Residuals
from fraudsieve.kernels import in_parallel
from fraudsieve.payments.entities import NOBODY, EntityCodes
from fraudsieve.payments.log import Log
from fraudsieve.schema.columns import could_name_entities
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Entity, Schema

MAX_FOUND = 14
MAX_PARTS = 3
_MIN_GAIN = 40.0  # twice the log-likelihood; chance stays below this among hundreds of candidates
_MAX_COLUMNS = 36  # that are tried alone, and as many again as partners
_SEEDS = 3  # the best single columns, which are tried with partners from the start


def is_possible(log: Log) -> bool:
    """Tell whether the log has a column that could name entities, and labels for their history."""
    if log.time is None or log.schema.labelled_entity:
        return False
    return any(_could_be_an_id(log, name) for name in log.schema.columns)


def search_entities(log: Log, rows: Ints, residuals: Residuals, gains: dict[str, float]) -> Schema:
    """Add the entities that gain on a quick model's residuals. `gains` are of its features."""
    schema = log.schema
    possible_ids = [name for name in schema.columns if _could_be_an_id(log, name)]
    importance = {
        name: np.inf if column.kind == "identifier" else gains.get(name, 0)
        for name, column in schema.columns.items()
    }
    candidates = _Candidates(LogHistory(log), rows, residuals)

    ranked = sorted(schema.columns, key=importance.__getitem__, reverse=True)
    partners = [name for name in ranked if importance[name] > 0 and _has_several_values(log, name)]
    partners = partners[:_MAX_COLUMNS]
    singles: list[Entity] = [(name,) for name in ranked if name in possible_ids]
    singles = singles[:_MAX_COLUMNS]
    candidates.add(singles)
    seeds = sorted(singles, key=candidates.gain)[::-1][:_SEEDS]
    for entity in dict.fromkeys(schema.entities + seeds):
        candidates.extend(entity, partners)
    amount_gains = {entity: candidates.gain_from_amounts(entity) for entity in singles}

    chosen: list[Entity] = []
    while len(chosen) < MAX_FOUND:
        best = candidates.best(besides=schema.entities + chosen)
        if best is None:
            break
        chosen.append(best)
        candidates.accept(best)
        candidates.extend(best, partners)
    return _adopt(schema, candidates.history.codes, chosen, amount_gains)


def _could_be_an_id(log: Log, name: str) -> bool:
    schema = log.schema
    if name in (schema.amount, *(schema.place or ())) or schema.columns[name].kind == "date":
        return False
    return could_name_entities(log.frame[name])


def _has_several_values(log: Log, name: str) -> bool:
    return log.frame[name].drop_nulls().n_unique() > 3


class _Candidates:
    """The entities that have been tried, each with the ways in which its history bins the rows."""

    def __init__(self, history: LogHistory, rows: Ints, residuals: Residuals) -> None:
        self.history = history
        self._rows = rows
        self._residuals = residuals
        self._binnings: dict[Entity, dict[str, Bins]] = {}

    def add(self, entities: list[Entity]) -> None:
        tried = {frozenset(entity) for entity in self._binnings}
        untried = [entity for entity in entities if frozenset(entity) not in tried]
        self._binnings.update(zip(untried, in_parallel(self._bin_rows, untried), strict=True))

    def extend(self, entity: Entity, partners: list[str]) -> None:
        """Try the entity with each partner as one more column."""
        if len(entity) < MAX_PARTS:
            self.add([(*entity, name) for name in partners if name not in entity])

    def gain(self, entity: Entity) -> float:
        return max(map(self._residuals.gain, self._binnings[entity].values()), default=0)

    def gain_from_amounts(self, entity: Entity) -> float:
        """Measure what an id gains from holding amounts against its own. Others gain nothing."""
        bins = self._binnings[entity].get("amount")
        return 0 if bins is None else self._residuals.gain(bins)

    def best(self, besides: list[Entity]) -> Entity | None:
        """Find the candidate that gains the most, if that stands out from chance."""
        others = [entity for entity in self._binnings if entity not in besides]
        best = max(others, key=self.gain, default=None)
        return best if best and self.gain(best) >= _MIN_GAIN else None

    def accept(self, entity: Entity) -> None:
        for bins in self._binnings[entity].values():
            self._residuals.correct(bins)

    def _bin_rows(self, entity: Entity) -> dict[str, Bins]:
        """Bin by known frauds, and for an id also by its count today and by the amount."""
        codes = self.history.codes(entity)
        if len(entity) > 1 and codes.max() == self.history.codes(entity[:-1]).max():
            return {}  # the last column follows from the others, like a shop's category
        pieces = list(self.history.of_codes(codes, self._rows).pieces)
        known = feature_values(known_fraud, pieces, (90 * DAY,), len(self._rows))
        by_size = np.digitize(known["labelled_count_90d"], [1, 3, 10, 30])
        by_rate = np.digitize(known["fraud_rate_90d"], [0.02, 0.05, 0.1, 0.25, 0.5, 0.99])
        with_fraud = 6 + 2 * by_rate + (known["fraud_run"] > 0)  # after the bins by size
        binnings = {"fraud": np.where(known["fraud_count"] > 0, with_fraud, by_size)}
        if len(entity) == 1 and _are_all_rare(codes):
            recent = feature_values(velocity, pieces, (DAY, 30 * DAY), len(self._rows))
            binnings["count"] = np.digitize(recent["count_1d"], [1, 2, 4, 8, 16])
            ratios = [0.1, 0.3, 1, 2, 3, 5, np.inf]
            binnings["amount"] = np.digitize(recent["amount_to_average"], ratios)
        return {name: bins.astype(np.int8) for name, bins in binnings.items()}


def _adopt(
    schema: Schema, codes: EntityCodes, chosen: list[Entity], amount_gains: dict[Entity, float]
) -> Schema:
    """Add the entities. A column that several of them start with is an entity by itself too."""
    leads = [entity[:1] for entity in chosen]
    singles = [lead for lead in dict.fromkeys(leads) if lead in chosen or leads.count(lead) > 1]
    ids = [entity for entity in singles if _are_all_rare(codes(entity))]
    # The payer is nearly always there, and an amount that is unusual for it tells the most.
    payers = [entity for entity in ids if (codes(entity) == NOBODY).mean() < 0.1]
    likeliest_payer = max(payers, key=lambda entity: amount_gains.get(entity, 0), default=None)
    new_ids = [entity[0] for entity in ids if entity not in schema.entities]
    return msgspec.structs.replace(
        schema,
        entities=list(dict.fromkeys(schema.entities + singles + chosen)),
        payer=schema.payer or likeliest_payer,
        left_out=dict.fromkeys(new_ids, LeftOut.IDENTIFIER) | schema.left_out,
    )


def _are_all_rare(codes: Codes) -> bool:
    """Tell an id's values from a count's or a country's, of which some are common."""
    return bool(np.bincount(codes[codes != NOBODY]).max(initial=0) < 0.05 * len(codes))
