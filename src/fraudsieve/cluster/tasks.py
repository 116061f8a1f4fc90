"""What the workers run."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve import explore
from fraudsieve.arrays import Ints
from fraudsieve.cluster.remote import Period, RemoteFiles
from fraudsieve.detector import output_columns, scoring
from fraudsieve.detector.model import Model
from fraudsieve.features.history.batch import Source
from fraudsieve.features.plan import Plan
from fraudsieve.io.atomic import replacing
from fraudsieve.io.read import ROW, Table, scan_tables
from fraudsieve.payments.inference import Inference, infer_schema
from fraudsieve.payments.loading import sample
from fraudsieve.payments.log import LABEL, REPORTED, TIME, Log
from fraudsieve.schema.roles import Schema
from fraudsieve.settings import Hints


class Share(NamedTuple):
    """A slice's rows of the input, and a log that holds them with their look-back."""

    tables: list[Table]
    ids: pl.DataFrame
    log: Log
    places: Ints


def infer_from_sample(
    paths: list[Path], hints: Hints, labels: list[Path] | None, like: Schema | None
) -> tuple[Inference, list[str]]:
    tables, is_whole = sample(scan_tables(paths, like=like.names if like else ()))
    return infer_schema(tables, hints, labels, like, whole=is_whole)[0], tables[0].frame.columns


def spine(files: RemoteFiles, between: Period) -> pl.DataFrame:
    log = files.read(files.tables(*between))[0]
    columns = {TIME: log.time, LABEL: log.label, REPORTED: log.reported}
    return pl.DataFrame(columns).with_columns(log.frame[n] for n in [files.schema.amount] if n)


def write_slice(
    files: RemoteFiles,
    look_back: int,
    work: Callable[[Share], pl.DataFrame],
    folder: Path,
    between: Period,
) -> Path:
    tables = files.tables(between[0] - look_back, between[1])
    own = tables[: len(files.data)]
    log, places = files.read(tables)
    assert log.time is not None
    places = places[: sum(len(table.frame) for table in own)]
    is_own, edges = log.time[places] >= between[0], np.cumsum([len(t.frame) for t in own])[:-1]
    own = [t.where(pl.Series(part)) for t, part in zip(own, np.split(is_own, edges), strict=True)]
    firsts = np.cumsum([0, *files.sizes])
    rows = np.concatenate(
        [np.asarray(t.rows, np.int64) + n for t, n in zip(own, firsts, strict=False)]
    )
    ids = output_columns.ids(own, files.schema, rows).with_columns(pl.Series(ROW, rows))
    path = folder / f"{between[0]}.parquet"
    with replacing(path) as file:
        work(Share(own, ids, log, places[is_own])).write_parquet(file)
    return path


def score(
    model: Model, cold_start: bool, keep: list[str], alerts_only: bool, share: Share
) -> pl.DataFrame:
    source = Source(share.log, model.schema)
    decided = scoring.decisions(model, source, share.places, cold_start, alerts_only)
    frame = share.ids.with_columns(*decided, *output_columns.kept(share.tables, keep, model.schema))
    return scoring.alerts(frame) if alerts_only else frame


def features(plan: Plan, schema: Schema, share: Share) -> pl.DataFrame:
    return share.ids.hstack(explore.as_frame(plan, Source(share.log, schema), share.places))


def in_order(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Slices of a log that is in order of time follow each other, and need no sorting."""
    return (rows if rows.select(ROW).collect().to_series().is_sorted() else rows.sort(ROW)).drop(
        ROW
    )


def as_queue(has_amount: bool, alerts: pl.LazyFrame) -> pl.LazyFrame:
    return scoring.review_queue(alerts.drop(ROW).collect(), has_amount=has_amount).lazy()


def join(parts: list[Path], finish: Callable[[pl.LazyFrame], pl.LazyFrame], output: Path) -> int:
    # A column of long numbers is text only in the slices where some were masked.
    scans = [pl.scan_parquet(part, glob=False, hive_partitioning=False) for part in parts]
    with replacing(output) as file:
        finish(pl.concat(scans, how="vertical_relaxed")).sink_parquet(file)
    return int(pl.scan_parquet(output, glob=False).select(pl.len()).collect().item())
