"""Columns that are written after a payment is decided, as far as their names and cells show."""

import re

import polars as pl

from fraudsieve.schema import names, vocabulary
from fraudsieve.schema.dispute_reasons import is_about_fraud
from fraudsieve.schema.label_columns import holds_status_words
from fraudsieve.schema.statuses import few_values

_MOST_DISPUTED = 0.1
_MOST_TAG_LISTS = 300


def is_written_afterwards(column: pl.Series) -> bool:
    """Tell whether a column holds a status, a refund, a new balance or the facts of a dispute."""
    if names.matches(column.name, "processor_fee"):
        return True
    if names.matches(column.name, "authorisation_check", "known_before"):
        return False
    if names.matches(column.name, "afterwards", "decline_code", "response_code", "approval_flag"):
        return True
    if column.dtype != pl.String:
        return False
    return holds_status_words(column) or _tells_of_disputes(column) or _has_outcome_tags(column)


def _has_outcome_tags(column: pl.Series) -> bool:
    """Tell whether a few cells list a tag such as `chargeback`, alone or among others."""
    counts = few_values(column, _MOST_TAG_LISTS)
    tagged = sum(
        count
        for value, count in counts.items()
        if any(vocabulary.says(tag, "outcome_tag") for tag in re.split("[,;|]", value))
    )
    return 0 < tagged < _MOST_DISPUTED * len(column)


def _tells_of_disputes(column: pl.Series) -> bool:
    """Tell whether a column is mostly blank, and otherwise has disputes' stages or reasons."""
    counts = few_values(column)
    if not 0 < sum(counts.values()) < _MOST_DISPUTED * len(column):
        return False
    return any(
        vocabulary.says(value, "dispute_result") or (is_about_fraud(value) and value[0].isalpha())
        for value in counts
    )
