"""What the workers run for `score` and `features`: each period alone, and then their union."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from fraudsieve import explore
from fraudsieve.cluster.drafts import scan_draft, write_draft
from fraudsieve.cluster.remote_files import Period, RemoteFiles
from fraudsieve.decisions.rules.rule_columns import read_rule_columns, with_rule_columns
from fraudsieve.decisions.rules.rule_set import RuleSet
from fraudsieve.detector import output, scoring
from fraudsieve.detector.model import Model
from fraudsieve.features.plan import Plan
from fraudsieve.io.tables import Table
from fraudsieve.schema.schema import Schema

PeriodWork = Callable[[RemoteFiles, Period], pl.DataFrame]
Finish = Callable[[pl.LazyFrame], pl.LazyFrame]


def score(
    model: Model,
    files: RemoteFiles,
    period: Period,
    *,
    cold_start: bool,
    keep: Sequence[str],
    alerts_only: bool,
) -> pl.DataFrame:
    """Score the period's rows of the input."""
    tables = files.tables(Period(period.start - model.look_back, period.end))
    model.check_statuses(tables[len(files.data) :])
    payments = _as_input(files, tables, period, keep, model.pipeline.rules)
    scores = scoring.score_input(model, payments, cold_start=cold_start)
    return output.alerts_once(scores.lazy()).collect() if alerts_only else scores


def features(plan: Plan, schema: Schema, files: RemoteFiles, period: Period) -> pl.DataFrame:
    """Compute the features of the period's rows of the input."""
    tables = files.tables(Period(period.start - plan.look_back(schema.delay), period.end))
    payments = _as_input(files, tables, period)
    log = payments.log.with_schema(schema)
    return payments.carried.ids.hstack(explore.features_frame(plan, log, payments.places))


def review_queue(schema: Schema, alerts: pl.LazyFrame) -> pl.LazyFrame:
    return output.review_queue(alerts, schema).drop(output.POSITION)


def write_period(work: PeriodWork, files: RemoteFiles, folder: Path, period: Period) -> Path:
    return write_draft(work(files, period).lazy(), folder)


def join_periods(drafts: list[Path], finish: Finish, folder: Path) -> Path:
    # A column of long numbers is text only in the periods where some were masked.
    rows = pl.concat(map(scan_draft, drafts), how="vertical_relaxed")
    return write_draft(finish(rows), folder)


def _as_input(
    files: RemoteFiles,
    tables: list[Table],
    period: Period,
    keep: Sequence[str] = (),
    rules: RuleSet | None = None,
) -> scoring.Input:
    """Read the tables of a period and its look-back, and pick the input rows within it."""
    log, places = files.read_log(tables)
    assert log.time is not None
    is_in_period = log.time[places] >= period.start
    picked = []
    positions = []
    rows_read = rows_in_files = 0
    for table, file in zip(tables, files.data, strict=False):  # the history's tables come last
        table_in_period = table.where(pl.Series(is_in_period[rows_read:][: len(table.frame)]))
        picked.append(table_in_period)
        positions.append(np.asarray(table_in_period.rows, np.int64) + rows_in_files)
        rows_read += len(table.frame)
        rows_in_files += file.rows + file.set_aside.total()
    carried = output.Carried.of(picked, files.schema, np.concatenate(positions), keep)
    places = places[:rows_read][is_in_period[:rows_read]]
    log = with_rule_columns(log, read_rule_columns(rules, picked, files.schema), places)
    return scoring.Input(log, places, carried)
