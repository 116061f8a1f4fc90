"""Holding a new recipe against the model that it is to replace, on payments that neither saw."""

from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.detector.fingerprints import FittedRows
from fraudsieve.detector.model import Model
from fraudsieve.detector.walk_forward import Walk
from fraudsieve.evaluation import summaries
from fraudsieve.evaluation.model_comparison import FRAUDS_TO_COMPARE, compare_models
from fraudsieve.evaluation.origins import origin_before
from fraudsieve.evaluation.outcomes import outcomes_in
from fraudsieve.evaluation.performance import decide_table
from fraudsieve.evaluation.results import ModelComparison
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.times import show
from fraudsieve.messages import Message
from fraudsieve.payments.training_labels import TrainingLabels
from fraudsieve.schema.schema import Schema

_LEAST_MATURITY = 0.1  # or one dispute would stand for very many frauds


class Predecessor(NamedTuple):
    """The earlier model that a detector is made like."""

    model: Model
    fitted_rows: FittedRows


def compare_with(old: Predecessor, walk: Walk) -> tuple[ModelComparison | None, list[Message]]:
    """Fit the recipe at an origin after the old model's payments, and let both score the rest.

    Where they cannot be compared, a note says why.
    """
    labels = walk.course.labels
    log = labels.log
    if not walk.course.origins.are_by_time:
        return _not_compared("the split is not by time")
    if len(old.fitted_rows.period) == 0:
        return _not_compared("its log had no times")
    if changed := _read_otherwise(old.model.schema, log.schema):
        return _not_compared(f"it reads {changed} in another way")
    last_seen = max(int(old.fitted_rows.period[-1]), _end_of_validation(walk))
    stretch = _later_stretch(labels, last_seen)
    frauds = int((log.is_fraud[stretch] & (log.weight[stretch] > 0)).sum())
    if frauds < FRAUDS_TO_COMPARE:
        return _not_compared(
            f"one of the two has seen the payments up to {show(last_seen)}, and later ones have "
            f"{frauds} known frauds. A comparison needs {FRAUDS_TO_COMPARE}"
        )

    origin = origin_before(labels, stretch, walk.course.origins.head_start)
    new, _ = walk.fit_fully(origin.rows, origin.labels_by)
    rows = origin.stretch
    as_old_reads = log.with_schema(_as_read_by(old.model.schema, log.schema))
    outcomes = log.apply(outcomes_in, rows)
    frauds_each = _frauds_each(labels, rows)
    comparison = compare_models(
        decide_table(new, FeatureTable(new.plan, log, rows)),
        decide_table(old.model.pipeline, FeatureTable(old.model.pipeline.plan, as_old_reads, rows)),
        outcomes._replace(weight=outcomes.weight * frauds_each),
    )
    part = summaries.part("compared", log, rows)
    is_early = bool((frauds_each > 1).any())
    return msgspec.structs.replace(comparison, part=part, is_early=is_early), []


def _not_compared(reason: str) -> tuple[None, list[Message]]:
    return None, [Message(f"There is no comparison with the old model: {reason}.")]


def _end_of_validation(walk: Walk) -> int:
    """Find the time of the last payment whose label tuned the new recipe."""
    time = walk.course.log.time
    assert time is not None
    return int(time[walk.course.validation.origin.stretch[-1]])


def _later_stretch(labels: TrainingLabels, after: int) -> Ints:
    """Pick the payments to judge. Where frauds are many, the first half is left to learn from."""
    log = labels.log
    assert log.time is not None
    rows: Ints = labels.rows[(log.time[labels.rows] > after) & ~labels.is_guessed[labels.rows]]
    rows = rows[labels.maturity(rows) >= _LEAST_MATURITY]
    frauds = rows[log.is_fraud[rows] & (log.weight[rows] > 0)]
    if len(frauds) < 10 * FRAUDS_TO_COMPARE:
        return rows
    middle = log.time[frauds[len(frauds) // 2]]
    return rows[np.searchsorted(log.time[rows], middle) :]


def _frauds_each(labels: TrainingLabels, rows: Ints) -> Floats:
    """Let each dispute stand for those still to come too.

    Otherwise the old model would gain by its alerts, which reviewers have judged at once.
    """
    is_disputed = labels.log.is_fraud[rows] & ~labels.is_settled(rows)
    return np.where(is_disputed, 1 / labels.maturity(rows).clip(_LEAST_MATURITY), 1)


def _read_otherwise(old: Schema, new: Schema) -> str | None:
    """Name something that the old model needs, and that this log does not hold in its form."""
    if old.money and (new.money is None or new.money.currency != old.money.currency):
        return "the amounts"
    for name, column in old.columns.items():
        now = new.columns.get(name)
        if now is None or (now.kind, now.derivation) != (column.kind, column.derivation):
            return repr(name)
    return None


def _as_read_by(old: Schema, new: Schema) -> Schema:
    """Give the log what the old model's features depend on besides the columns."""
    return msgspec.structs.replace(
        new, delay=old.delay, payer=old.payer, customer=old.customer, place=old.place
    )
