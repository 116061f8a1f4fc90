"""What sets a service's export apart from any other log: its own columns, and hashed ids."""

from typing import NamedTuple

import msgspec
import polars as pl

from fraudsieve.io import cells
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema import names
from fraudsieve.schema.schema import Schema

OWN_PREFIX = "fraudsieve_"
"""How the columns start that an export has besides the payments' own."""
STATE_COLUMN = f"{OWN_PREFIX}state"
ASSUMED_COLUMN = f"{OWN_PREFIX}assumed"
"""True where a payment counts as genuine only because no report came."""
SOURCE_COLUMN = f"{OWN_PREFIX}label_source"
MODEL_COLUMN = f"{OWN_PREFIX}model"
LABELLED_ENTITY_COLUMN = f"{OWN_PREFIX}label_of"
"""Where labels belong to customers or cards, the name of the column of their ids."""
CHANCE_COLUMN = f"{OWN_PREFIX}chance"
"""The payment's chance of going through. `score` writes it under the same name."""

DECISIONS = ("allow", "review", "block")

TOKEN_PREFIX = "fs1_"
FINGERPRINT_LENGTH = len(TOKEN_PREFIX) + 8
"""A token starts with this many characters that tell which key made it."""


class DecisionColumns(NamedTuple):
    """The names under which a table holds a detector's decisions."""

    score: str
    decision: str
    reasons: str


OF_EXPORT = DecisionColumns(f"{OWN_PREFIX}score", f"{OWN_PREFIX}decision", f"{OWN_PREFIX}reasons")
OF_SCORES = DecisionColumns("score", "decision", "reasons")


RULE_COLUMNS = ("rule", "rules_version")
"""What `score` and the service add where there are rules. An export has them after its prefix."""


def decision_columns(frame: pl.DataFrame) -> DecisionColumns | None:
    """Find an export's decisions, or those of `score` where its output was joined onto a log."""
    if OF_EXPORT.decision in frame:
        return OF_EXPORT
    if CHANCE_COLUMN in frame and OF_SCORES.decision in frame:
        return OF_SCORES
    if not all(name in frame for name in OF_SCORES):
        return None
    # Another system's columns may have the same names.
    decisions = cells.text(frame[OF_SCORES.decision].unique()).drop_nulls()
    scores = cells.try_numbers(frame[OF_SCORES.score], ".")
    are_ours = decisions.is_in(DECISIONS).all() and scores.is_between(0, 1).all()
    return OF_SCORES if are_ours else None


def key_fingerprints(column: pl.Series) -> set[str]:
    """Find the fingerprints of the keys that made the column's tokens, if it has any."""
    if column.dtype != pl.String:
        return set()
    tokens = column.filter(column.str.starts_with(TOKEN_PREFIX))
    return set(tokens.str.head(FINGERPRINT_LENGTH).unique())


def as_exported(schema: Schema, *, has_label_times: bool) -> Schema:
    """Describe the columns that an export writes for a model with this schema."""
    label_time = schema.label_time
    if schema.time and not label_time:
        # Under our own prefix, a later model does not take the column for label times.
        name = "label_time" if has_label_times else f"{OWN_PREFIX}label_time"
        label_time = TimeColumn((name,), schema.time.unit)
    columns = {
        name: msgspec.structs.replace(column, format=".") if column.kind == "number" else column
        for name, column in schema.columns.items()
    }
    label = schema.label
    if label is None or names.matches(label, "disputed_for"):  # where a blank would mean genuine
        label = "is_fraud"
    return msgspec.structs.replace(schema, label=label, label_time=label_time, columns=columns)
