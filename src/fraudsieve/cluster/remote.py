"""The workers, the files that they read, and a log that stays with them."""

import logging
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.errors import InputError, missing_extra
from fraudsieve.io import periods
from fraudsieve.io.read import Data, Table, files_in, scan_tables
from fraudsieve.payments.label_files import Chargebacks, read_against
from fraudsieve.payments.log import SMALL, Log, read_log
from fraudsieve.schema.roles import Schema

T = TypeVar("T")
Period = tuple[int, int]
"""From one time up to another."""

_MARKS = 200  # times that stand for each file's
_SECONDS_TO_WAIT = 30

logger = logging.getLogger(__name__)


class Workers:
    """A task whose worker dies is run again by another."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise missing_extra("--cluster needs Dask", "cluster") from None
        self._losses = (distributed.KilledWorker, distributed.client.FutureCancelledError)
        try:
            self.client: Any = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one: dask scheduler"
            ) from None
        try:
            self.client.wait_for_workers(1, timeout=_SECONDS_TO_WAIT)
        except TimeoutError:
            self.client.close()
            raise InputError(
                f"The cluster has no worker. Start one: dask worker {address}"
            ) from None
        self.count = len(self.client.nthreads())

    def run(self, work: Callable[..., T], *arguments: Any) -> T:
        return next(self.map(partial(_call, partial(work, *arguments)), [None]))

    def map(
        self, work: Callable[[Any], T], items: Sequence[Any], *, announce: bool = False
    ) -> Iterator[T]:
        with warnings.catch_warnings(
            action="ignore", category=UserWarning
        ):  # a model is a large task
            futures = [self.client.submit(partial(work, item), pure=False) for item in items]
        try:
            for done in range(len(futures)):
                yield futures.pop(0).result()
                if announce:
                    logger.info("  slice %d of %d", done + 1, len(items))
        except self._losses:
            raise InputError(
                "The cluster lost a task for good. Check its workers' logs and memory."
            ) from None
        finally:
            for future in futures:
                future.release()


@dataclass
class RemoteFiles:
    """Payments, then their history, as paths that a worker can open."""

    schema: Schema
    data: list[Path]
    history: list[Path]
    chargebacks: Chargebacks
    sizes: list[int]
    marks: list[Ints]
    """For each file, evenly spaced times from its first to its last."""

    @classmethod
    def of(
        cls, workers: Workers, schema: Schema, data: Data, history: Data | None, labels: Data | None
    ) -> "RemoteFiles":
        if schema.time is None:
            raise InputError("--cluster cuts the log by time, so it needs a time column.")
        paths = cls.paths(data) or [], cls.paths(history) or []
        sizes, marks = zip(
            *workers.map(partial(_outline, schema), paths[0] + paths[1]), strict=True
        )
        listed = workers.run(
            _chargebacks, schema, paths[0] + paths[1], cls.paths(labels, any_kind=True)
        )
        return cls(schema, *paths, listed, list(sizes), list(marks))

    @staticmethod
    def paths(data: Data | None, *, any_kind: bool = False) -> list[Path] | None:
        if data is None:
            return None
        found: list[Path] = []
        for given in data if isinstance(data, list | tuple) else [data]:
            if not isinstance(given, str | os.PathLike):
                raise InputError(
                    "A cluster reads files. Save the frame as Parquet, and give its path."
                )
            found += files_in(Path(given).absolute())
        for path in found:
            if path.suffix.lower() != ".parquet" and not any_kind:
                raise InputError(f"--cluster reads Parquet, and {path} is not. Save it so.")
        return found

    def slices(self, workers: int) -> list[Period]:
        """Of about equally many payments: two for each worker, or more if those would be large."""
        own = len(self.data)
        marks = np.concatenate(self.marks[:own])
        weights = np.concatenate(
            [np.full(len(m), n) for m, n in zip(self.marks, self.sizes[:own], strict=False)]
        )
        if len(marks) == 0:
            return [(0, 0)]
        count = max(2 * workers, sum(self.sizes[:own]) // SMALL + 1)
        edges = np.quantile(marks, np.arange(count) / count, weights=weights, method="inverted_cdf")
        return list(pairwise(np.unique([marks.min(), *edges, marks.max() + 1]).tolist()))

    def tables(self, start: int, end: int) -> list[Table]:
        """The payments between these times, in a table for each file."""
        assert self.schema.time is not None
        scans, tables = scan_tables(self.data + self.history, like=self.schema.names), []
        for scan, marks in zip(scans, self.marks, strict=True):
            if len(marks) and marks[0] < end and marks[-1] >= start:
                table = periods.read_between(scan, self.schema.time, start, end)
                tables.append(table._replace(reach=int(marks[-1])))
            else:
                tables.append(scan._replace(frame=scan.frame.head(0)).read(pl.lit(True)))
        return tables

    def read(self, tables: list[Table]) -> tuple[Log, Ints]:
        return read_log(tables, self.schema, self.chargebacks.labels)


@dataclass(frozen=True)
class RemoteLog(Log):
    """Its frame holds only the amounts. All other work is sent to the rows."""

    files: RemoteFiles
    workers: Workers

    def parts(self, rows: Ints, most: int) -> list[Ints]:
        return np.array_split(
            rows, max(-(-len(rows) // most), min(self.workers.count, len(rows)), 1)
        )

    def each(
        self, work: Callable[[Log, Ints], T], parts: Sequence[Ints], look_back: int
    ) -> Iterator[T]:
        assert self.time is not None
        tasks = []
        for rows in parts:
            start, end = self.around(rows, look_back)
            between = (int(self.time[start]), int(self.time[end - 1]) + 1) if end else (0, 0)
            tasks.append((between, end - start, rows - start))
        return self.workers.map(partial(_on_stretch, self.files, work), tasks)


def _call(work: Callable[[], T], _: None) -> T:
    return work()


def _chargebacks(schema: Schema, paths: list[Path], labels: list[Path] | None) -> Chargebacks:
    return read_against(labels, schema, scan_tables(paths, like=schema.names))


def _outline(schema: Schema, path: Path) -> tuple[int, Ints]:
    assert schema.time is not None
    (scan,) = scan_tables(path, like=schema.names)
    times = periods.read_times(scan, schema.time).sort().to_numpy()
    return len(times), times[
        np.linspace(0, len(times) - 1, _MARKS if len(times) else 0).astype(int)
    ]


def _on_stretch(
    files: RemoteFiles, work: Callable[[Log, Ints], T], task: tuple[Period, int, Ints]
) -> T:
    between, size, rows = task
    log = files.read(files.tables(*between))[0]
    if len(log) != size:
        raise InputError("The log's files changed during the run. Run it again.")
    return work(log, rows)
