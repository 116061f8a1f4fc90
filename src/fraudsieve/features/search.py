"""Finishing a schema by what gains on held-out rows: derived columns, and entities."""

import logging
from collections.abc import Collection
from functools import partial

import msgspec
import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.features import entity_search
from fraudsieve.features.derived_selection import derived_inputs, gaining_inputs
from fraudsieve.features.plan import make_plan
from fraudsieve.features.residual_gain import MAX_BINS, Residuals
from fraudsieve.models import boosted
from fraudsieve.payments.log import PART_ROWS, BaseLog, Log
from fraudsieve.schema.schema import Schema

_FRAUDS_FOR_COLUMNS = 15
_FRAUDS_FOR_ENTITIES = 50
_FOLDS = 3

logger = logging.getLogger(__name__)


def search_schema(log: BaseLog, rows: Ints, seed: int) -> Schema:
    """Keep the derived columns, and add the entities, that gain on `rows`.

    No later label is looked at. In a large log, the latest of the rows are searched, as if they
    were the whole log.
    """
    logger.info("Searching for entities and derived columns")
    return log.apply(partial(_search, seed=seed), rows[-2 * PART_ROWS :])


def _search(log: Log, rows: Ints, seed: int) -> Schema:
    frauds = log.is_fraud[rows].sum()
    candidates = derived_inputs(log.schema)
    tries_columns = bool(candidates) and frauds >= _FRAUDS_FOR_COLUMNS
    tries_entities = frauds >= _FRAUDS_FOR_ENTITIES and entity_search.is_possible(log)
    schema = _without(log.schema, candidates)
    if tries_columns or tries_entities:
        rows = rows[boosted.undersample(log.is_fraud[rows], seed, per_fraud=4, at_least=30_000)]
        residuals, gains = _fit_quick_model(log.with_schema(schema), rows, seed)
        chosen = gaining_inputs(log, rows, residuals)
        schema = _without(log.schema, set(candidates) - set(chosen))
        if tries_entities:
            schema = entity_search.search_entities(log.with_schema(schema), rows, residuals, gains)
    in_entities = set[str]().union(*schema.entities)
    derived_ids = {name for name in schema.columns if schema.columns[name].derivation} & set(
        schema.ids
    )
    return _without(schema, derived_ids - in_entities)


def _fit_quick_model(log: Log, rows: Ints, seed: int) -> tuple[Residuals, dict[str, float]]:
    """Score each stretch of the rows from the others, and note what each feature gains."""
    fraud = log.is_fraud[rows]
    plan = make_plan(log, rows, fraud)
    if plan.width == 0:
        return Residuals(fraud, np.full(len(rows), np.log(fraud.sum() / (~fraud).sum()))), {}
    margin, gains = boosted.cross_fit(plan.compute_in_log(log, rows), fraud, _FOLDS, seed)
    residuals = Residuals(fraud, margin)
    # Any history follows the drift of the overall fraud rate. That is no gain, so it goes first.
    residuals.correct((np.arange(len(rows)) * MAX_BINS // len(rows)).astype(np.int8))
    return residuals, dict(zip(plan.names, gains, strict=True))


def _without(schema: Schema, names: Collection[str]) -> Schema:
    return msgspec.structs.replace(
        schema,
        columns={name: column for name, column in schema.columns.items() if name not in names},
        left_out={name: reason for name, reason in schema.left_out.items() if name not in names},
    )
