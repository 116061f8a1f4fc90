"""Decisions as the tables that users get: a row for each input row, or a review queue."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.decisions.decisions import ACTION_NAMES, Action, Decisions
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.errors import InputError
from fraudsieve.io.pandas_frames import is_pandas
from fraudsieve.io.read import Data, stack
from fraudsieve.io.tables import Table
from fraudsieve.messages import Option
from fraudsieve.payments import privacy
from fraudsieve.schema.exports import CHANCE_COLUMN, RULE_COLUMNS
from fraudsieve.schema.roles import named_column
from fraudsieve.schema.schema import Schema

POSITION = " position"
"""A working column: the row's position in the input."""
_PLACE = " place"  # another: the payment's place in the log, which two rows may share

_RESULT_COLUMNS = ("score", "decision", "reasons", "expected_loss", CHANCE_COLUMN)


class Carried(NamedTuple):
    """What goes from the input's rows to the output's unchanged."""

    ids: pl.DataFrame
    """The id column, else `row`; and POSITION."""
    kept: list[pl.Series]

    @classmethod
    def of(
        cls, tables: Sequence[Table], schema: Schema, positions: Ints, keep: Sequence[str] = ()
    ) -> "Carried":
        """Take the ids, and the columns to keep with their card numbers masked."""
        if schema.id and all(schema.id in table.frame for table in tables):
            ids = stack([table.frame.select(schema.id) for table in tables])
        else:
            ids = pl.DataFrame({"row": positions})
        ids = ids.with_columns(pl.Series(POSITION, positions))
        return cls(ids, _kept_columns(tables, schema, keep))


def decisions_table(decisions: Decisions, pipeline: Pipeline, places: Ints) -> pl.DataFrame:
    """Put the decisions on the payments at these places of a log into words."""
    sentences = pipeline.reasons_texts(decisions)
    reasons = pl.repeat(None, len(places), dtype=pl.String, eager=True)
    alerts = np.array(list(sentences), np.int64)
    chance = {} if decisions.chance is None else {CHANCE_COLUMN: decisions.chance}
    return pl.DataFrame({
        "score": decisions.score,
        "decision": pl.Series(ACTION_NAMES).gather(decisions.action),
        "expected_loss": decisions.expected_loss,
        "reasons": reasons.scatter(alerts, pl.Series(sentences.values(), dtype=pl.String)),
        **_rule_columns(decisions, pipeline),
        **chance,
        _PLACE: places,
    })  # fmt: skip


def scores_table(carried: Carried, decisions: pl.DataFrame) -> pl.DataFrame:
    """Put each row's id, decision and kept columns side by side, with the working columns."""
    for column in carried.kept:
        if column.name in decisions:
            raise _hides_result(column.name)
    return carried.ids.with_columns(*decisions, *carried.kept)


def in_input_order(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Finish a table that has a row for each input row."""
    if not rows.select(POSITION).collect().to_series().is_sorted():
        rows = rows.sort(POSITION)
    return rows.drop(POSITION, _PLACE, "expected_loss", strict=False)


def alerts_once(scores: pl.LazyFrame) -> pl.LazyFrame:
    """Keep one row for each alert, in the log's order.

    Chances go, since they weigh rightly only beside the payments that were let through.
    """
    alerts = scores.filter(pl.col("decision") != ACTION_NAMES[Action.ALLOW])
    alerts = alerts.drop(CHANCE_COLUMN, strict=False)
    return alerts.unique(_PLACE, keep="first", maintain_order=True).sort(_PLACE).drop(_PLACE)


def review_queue(alerts: pl.LazyFrame, schema: Schema) -> pl.LazyFrame:
    """Sort alerts by falling expected loss, which without amounts is by score. POSITION stays."""
    queue = alerts.sort("expected_loss", descending=True, maintain_order=True)
    if schema.amount is None:
        return queue.drop("expected_loss")
    return queue.with_columns(pl.col("expected_loss").round(2))


def like_input(frame: pl.DataFrame, data: Data, positions: Ints | slice = slice(None)) -> Any:
    """Convert to pandas, under the index of these rows, if the input was a pandas frame."""
    if not is_pandas(data):
        return frame
    original: Any = data
    columns = {column.name: _for_pandas(column) for column in frame}
    return type(original)(columns, index=original.index[positions])


def _rule_columns(decisions: Decisions, pipeline: Pipeline) -> dict[str, pl.Series]:
    if pipeline.rules is None or decisions.rule is None:
        return {}
    names = pl.Series([*(rule.name for rule in pipeline.rules.rules), None], dtype=pl.String)
    rule = names.gather(decisions.rule)  # NO_RULE picks the blank at the end
    version = pl.repeat(pipeline.rules.version, len(rule), eager=True)
    return dict(zip(RULE_COLUMNS, [rule, version], strict=True))


def _hides_result(name: str) -> InputError:
    return InputError(Option("keep", name), " would hide the result's own column. Rename it.")


def _for_pandas(column: pl.Series) -> Any:
    would_become_floats = column.has_nulls() and column.dtype.is_integer()
    return column.to_list() if would_become_floats else column.to_numpy()


def _kept_columns(tables: Sequence[Table], schema: Schema, keep: Sequence[str]) -> list[pl.Series]:
    names = []
    for name in keep:
        if name in _RESULT_COLUMNS:
            raise _hides_result(name)
        names += [named_column(name, table.frame.columns, Option("keep")) for table in tables]
    columns = []
    for name in dict.fromkeys(names):
        if name == schema.id:
            continue
        column = stack([table.frame.select(name) for table in tables]).to_series()
        is_harmless = name == schema.amount or name in schema.time_columns
        columns.append(column if is_harmless else privacy.shown_column(column))
    return columns
