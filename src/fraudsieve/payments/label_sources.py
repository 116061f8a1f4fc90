"""Reading where a table's labels came from: a dispute, a review, or the lack of either."""

import polars as pl

from fraudsieve.io import cells
from fraudsieve.payments.labels import LabelSource
from fraudsieve.schema import exports, names, vocabulary
from fraudsieve.schema.statuses import read_by_rule

POSTED_SOURCES = {"dispute": LabelSource.DISPUTE, "review": LabelSource.REVIEW}
"""Those that the service takes, by name. It alone assumes a label."""

_AS_LOGGED = {
    LabelSource.DISPUTE.value: LabelSource.LOGGED_DISPUTE.value,
    LabelSource.REVIEW.value: LabelSource.LOGGED_REVIEW.value,
}


def source_of(cell: str) -> LabelSource:
    """Tell what source a cell names. Whatever is not known as another is a dispute.

    >>> source_of("Manual review").name, source_of("TC40").name
    ('REVIEW', 'DISPUTE')
    """
    if vocabulary.says(cell, "assumed_source"):
        return LabelSource.ASSUMED
    if vocabulary.says(cell, "review_source"):
        return LabelSource.REVIEW
    return LabelSource.DISPUTE


def read_sources(column: pl.Series) -> pl.Series:
    """Read a column of sources as the numbers of `LabelSource`. A blank is a dispute."""
    sources = read_by_rule(lambda cell: source_of(cell).value, column, pl.Int8)
    return sources.fill_null(LabelSource.DISPUTE.value)


def logged_sources(frame: pl.DataFrame) -> pl.Series:
    """Read the source of each of a log's own labels."""
    sources = pl.repeat(LabelSource.LOGGED_DISPUTE.value, len(frame), dtype=pl.Int8, eager=True)
    if columns := names.matching(frame.columns, "label_source"):
        sources = read_sources(frame[min(columns)]).replace(_AS_LOGGED)
    if exports.ASSUMED_COLUMN in frame:
        is_assumed = cells.labels(frame[exports.ASSUMED_COLUMN]) == 1
        sources = sources.set(is_assumed.fill_null(False), LabelSource.ASSUMED.value)
    return sources


def find_source(labels: pl.DataFrame) -> str | None:
    """Find the column of sources in a file of labels."""
    columns = names.matching(labels.columns, "label_source")
    return min(columns or names.matching(labels.columns, "plain_source"), default=None)


def is_review_queue(labels: pl.DataFrame) -> bool:
    """Tell whether a file of labels began as the alerts that `score` wrote."""
    if not all(name in labels for name in exports.OF_SCORES):
        return False
    return "allow" not in cells.text(labels[exports.OF_SCORES.decision].unique())


def queue_columns(queue: pl.DataFrame) -> list[str]:
    """List the columns of a review queue that hold no verdict. Reviewers may overwrite one."""
    columns = [exports.OF_SCORES.score, exports.OF_SCORES.reasons]
    decisions = cells.text(queue[exports.OF_SCORES.decision].unique())
    if decisions.is_in(exports.DECISIONS).all():
        columns.append(exports.OF_SCORES.decision)
    return columns + [name for name in queue.columns if name.startswith(exports.OWN_PREFIX)]
