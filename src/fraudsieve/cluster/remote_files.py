"""A log's Parquet files, from which any worker can read any period of time."""

import os
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.cluster.workers import Workers
from fraudsieve.errors import InputError
from fraudsieve.io import periods
from fraudsieve.io.folders import files_in
from fraudsieve.io.read import Data, scan_tables
from fraudsieve.io.tables import SetAside, Table
from fraudsieve.payments.joins import Lookup, with_joined
from fraudsieve.payments.label_files import LabelFile, read_label_file_for_scans
from fraudsieve.payments.log import PART_ROWS
from fraudsieve.payments.reading import PlacedLog, read_log
from fraudsieve.payments.set_aside import RowFilter, count_set_aside
from fraudsieve.schema.schema import Schema

_QUANTILES = 200


class Period(NamedTuple):
    """From one time up to another."""

    start: int
    end: int


class FileOutline(NamedTuple):
    """What the client knows of one file."""

    path: Path
    rows: int
    set_aside: Counter[SetAside]
    quantiles: Ints
    """Evenly spaced times from its first payment's to its last. Empty for an empty file."""

    def overlaps(self, period: Period) -> bool:
        if self.rows == 0:
            return False
        return bool(self.quantiles[0] < period.end and self.quantiles[-1] >= period.start)


@dataclass(frozen=True)
class RemoteFiles:
    """The files of some payments and of their history, and how to read them."""

    schema: Schema
    data: list[FileOutline]
    history: list[FileOutline]
    label_file: LabelFile
    lookups: list[Lookup]
    row_filter: RowFilter

    @classmethod
    def of(
        cls,
        workers: Workers,
        schema: Schema,
        data: Data,
        history: Data | None,
        labels: Data | None,
        lookups: list[Lookup],
        row_filter: RowFilter | None = None,
    ) -> "RemoteFiles":
        """Outline the files. Without a `row_filter`, every row of the data needs its time."""
        if schema.order_column:
            raise InputError("A cluster needs one row for each payment, and these are line items.")
        if schema.time is None:
            raise InputError("A cluster cuts the log by time, so it needs a time column.")
        data_paths = parquet_paths(data)
        history_paths = [] if history is None else parquet_paths(history)
        paths = data_paths + history_paths
        of_data = list(workers.map(partial(_outline, schema, row_filter), data_paths))
        of_history = list(workers.map(partial(_outline, schema, RowFilter()), history_paths))
        label_paths = None if labels is None else absolute_paths(labels)
        label_file = workers.run(_read_labels, schema, paths, label_paths)
        return cls(schema, of_data, of_history, label_file, lookups, row_filter or RowFilter())

    @property
    def paths(self) -> list[Path]:
        return [file.path for file in self.data + self.history]

    @property
    def data_rows(self) -> int:
        return sum(file.rows for file in self.data)

    @property
    def set_aside(self) -> Counter[SetAside]:
        return sum((file.set_aside for file in self.data), Counter())

    def periods(self, workers: int) -> list[Period]:
        """Cut the data into about equal periods: two a worker, or more if those would be large."""
        if self.data_rows == 0:
            return [Period(0, 0)]
        times = np.concatenate([file.quantiles for file in self.data])
        weights = np.concatenate([np.full(len(file.quantiles), file.rows) for file in self.data])
        count = max(2 * workers, self.data_rows // PART_ROWS + 1)
        starts = np.quantile(
            times, np.arange(count) / count, weights=weights, method="inverted_cdf"
        )
        edges = np.unique([times.min(), *starts, times.max() + 1]).tolist()
        return [Period(start, end) for start, end in pairwise(edges)]

    def tables(self, period: Period) -> list[Table]:
        """Read the period's payments, in one table for each file."""
        assert self.schema.time is not None
        scans = scan_tables(self.paths, like=self.schema.names)
        tables = []
        for scan, file in zip(scans, self.data + self.history, strict=True):
            if file.overlaps(period):
                table = periods.read_between(scan, self.schema.time, period.start, period.end)
                table = self.row_filter.apply(table, self.schema)
                tables.append(table._replace(reach=int(file.quantiles[-1])))
            else:
                tables.append(scan._replace(frame=scan.frame.head(0)).read(pl.lit(True)))
        return with_joined(tables, self.lookups, self.schema)

    def read_log(self, tables: list[Table]) -> PlacedLog:
        return read_log(tables, self.schema, self.label_file.reports)


def absolute_paths(data: Data) -> list[Path]:
    """List the files that a user's paths stand for."""
    paths = []
    for source in data if isinstance(data, list | tuple) else [data]:
        if not isinstance(source, str | os.PathLike):
            raise InputError("A cluster reads files. Save the frame as Parquet, and give its path.")
        paths += files_in(Path(source).absolute())
    return paths


def parquet_paths(data: Data) -> list[Path]:
    """Do the same for payments, which must be Parquet so that periods can be read alone."""
    paths = absolute_paths(data)
    for path in paths:
        if path.suffix.lower() != ".parquet":
            raise InputError(f"A cluster reads Parquet, and {path} is not. Save it so.")
    return paths


def _outline(schema: Schema, row_filter: RowFilter | None, path: Path) -> FileOutline:
    assert schema.time is not None
    (scan,) = scan_tables(path, like=schema.names)
    table = scan.only(schema.time.columns).read()
    if row_filter:
        table = row_filter.apply(table, schema)
    times = periods.payment_times(table, schema.time).sort().to_numpy()
    picks = np.linspace(0, len(times) - 1, _QUANTILES if len(times) else 0).astype(int)
    return FileOutline(path, len(times), count_set_aside([table]), times[picks])


def _read_labels(schema: Schema, paths: list[Path], labels: list[Path] | None) -> LabelFile:
    return read_label_file_for_scans(labels, schema, scan_tables(paths, like=schema.names))
