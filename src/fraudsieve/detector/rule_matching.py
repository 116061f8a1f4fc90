"""Trying every rule on every payment, in the same pass over the features that scores them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Ints, Matrix
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.evaluation.backtesting import TriedRules
from fraudsieve.features.table import FeatureTable, map_parts
from fraudsieve.payments.log import Log


class _Matched(NamedTuple):
    by_model: Decisions
    matches: Flags


def try_rules(pipeline: Pipeline, table: FeatureTable) -> TriedRules:
    """Score the payments of a table of the pipeline's full plan, and find each rule's matches."""
    assert pipeline.rules is not None
    work = partial(_match_part, pipeline, table.matrix)
    if table.matrix is None:
        parts = list(map_parts(table.plan, table.log, table.rows, work))
    else:
        parts = [table.log.apply(work, table.rows)]
    by_model = Decisions.concat([part.by_model for part in parts])
    return TriedRules(pipeline.rules, by_model, np.hstack([part.matches for part in parts]))


def _match_part(pipeline: Pipeline, features: Matrix | None, log: Log, rows: Ints) -> _Matched:
    assert pipeline.rules is not None
    if features is None:
        features = pipeline.full_plan.compute_in_log(log, rows)
    batch = log[rows]
    by_model = pipeline.decide_from_features(features, batch.amount)
    return _Matched(by_model, pipeline.rules.matches(batch, features, by_model.score))
