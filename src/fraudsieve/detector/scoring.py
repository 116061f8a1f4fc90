"""`score`: from tables of payments and their history to a table of decisions."""

import logging
from functools import partial

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints, Matrix
from fraudsieve.decisions.policy import ALLOW, DECISIONS
from fraudsieve.detector.model import Model, Pipeline
from fraudsieve.features.history.batch import Source
from fraudsieve.features.table import FeatureTable
from fraudsieve.kernels import batches

URGENCY, PLACE = " urgency", " place"

logger = logging.getLogger(__name__)


def decisions(
    model: Model, source: Source, places: Ints, cold_start: bool, for_queue: bool
) -> pl.DataFrame:
    """For each of these rows of the log. For a queue, also what `review_queue` needs."""
    is_wanted = np.zeros(len(source.log), np.bool_)
    is_wanted[places] = True
    rows = np.flatnonzero(is_wanted)
    if not cold_start:
        model.check_history(source.log, rows, with_labels=True)
    logger.info("Scoring %s payments", f"{len(rows):,}")
    parts = FeatureTable(model.pipeline.plan, source, rows).map(partial(_decide, model.pipeline))
    frame = pl.concat(parts)[np.cumsum(is_wanted)[places] - 1]
    if not for_queue:
        return frame
    size = np.nan_to_num(np.abs(source.amount[places])) if model.schema.amount else 1
    return frame.with_columns((pl.col("score") * size).alias(URGENCY), pl.Series(PLACE, places))


def alerts(frame: pl.DataFrame) -> pl.DataFrame:
    """Each alert once, in the log's order."""
    raised = frame.filter(pl.col("decision") != DECISIONS[ALLOW])
    return raised.unique(PLACE, keep="first", maintain_order=True).sort(PLACE).drop(PLACE)


def review_queue(raised: pl.DataFrame, *, has_amount: bool) -> pl.DataFrame:
    """The alerts by falling expected loss."""
    queue = raised.sort(URGENCY, descending=True, maintain_order=True)
    loss = queue.drop_in_place(URGENCY).round(2).alias("expected_loss")
    return queue.insert_column(queue.get_column_index("reasons"), loss) if has_amount else queue


def _decide(pipeline: Pipeline, source: Source, rows: Ints, matrix: Matrix) -> pl.DataFrame:
    score, decision = pipeline.verdicts(matrix, source.amount[rows])
    raised = np.flatnonzero(decision != ALLOW)
    parts = (matrix[raised[part]] for part in batches(len(raised), 50_000))
    reasons = pl.Series(
        [text for part in parts for text in pipeline.reasons(part)], dtype=pl.String
    )
    return pl.DataFrame({
        "score": score,
        "decision": pl.Series(DECISIONS).gather(decision),
        "reasons": pl.repeat(None, len(rows), dtype=pl.String, eager=True).scatter(raised, reasons),
    })  # fmt: skip
