"""Features, scores and training on a Dask cluster, from and to Parquet.

The log is cut into slices of time. Each worker reads a slice with its look-back and runs the same
code as one machine does, so nothing is shuffled and no payment need reach the client.
"""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from fraudsieve import explore
from fraudsieve.cluster import tasks
from fraudsieve.cluster.remote import RemoteFiles, RemoteLog, Workers
from fraudsieve.detector import Detector, Folder, opened
from fraudsieve.errors import InputError
from fraudsieve.features.history.batch import Source
from fraudsieve.io.read import Data
from fraudsieve.io.write import check_destination
from fraudsieve.payments.loading import LoadedLog, concluded
from fraudsieve.payments.log import LABEL, REPORTED, TIME
from fraudsieve.schema.roles import Schema
from fraudsieve.settings import Hints, as_list


class Cluster:
    """A connection to a Dask scheduler, whose workers see the same files under the same paths.

    Pass it to `Detector.fit` as `cluster`, or call `score` and `build_features`.
    """

    def __init__(self, address: str) -> None:
        self._workers = Workers(address)

    def close(self) -> None:
        self._workers.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def score(
        self,
        model: Detector | Folder,
        data: Data,
        output: Folder,
        *,
        history: Data | None = None,
        labels: Data | None = None,
        cold_start: bool = False,
        keep: Sequence[str] = (),
        alerts_only: bool = False,
    ) -> int:
        """Write what `Detector.score` gives to a Parquet file, and return its number of rows."""
        fitted = opened(model).fitted()
        files = RemoteFiles.of(
            self._workers, fitted.schema, data, history if fitted.coverage else None, labels
        )
        # The held-out rows are most of a model, and no worker needs them.
        light = replace(fitted, seen=None, validation=None, test=None, examples=None)  # type: ignore[arg-type]
        work = partial(tasks.score, light, cold_start, as_list(keep), alerts_only)
        finish = (
            partial(tasks.as_queue, bool(fitted.schema.amount)) if alerts_only else tasks.in_order
        )
        return self._write(files, fitted.look_back, work, finish, output)

    def build_features(
        self, data: Data, output: Folder, *, labels: Data | None = None, **hints: Any
    ) -> int:
        """Write what `fraudsieve.build_features` gives to a Parquet file, and return its rows."""
        found = self.load_log(data, Hints(**hints), labels, None)
        assert isinstance(found.log, RemoteLog)
        plan = explore.derived_plan(Source(found.log, found.schema), found.usable)
        work, look_back = (
            partial(tasks.features, plan, found.schema),
            plan.look_back(found.log.delay),
        )
        return self._write(found.log.files, look_back, work, tasks.in_order, output)

    def load_log(
        self, data: Data, hints: Hints, labels: Data | None, like: Schema | None
    ) -> LoadedLog:
        """Of the log, only the times, labels and amounts come to the client."""
        workers, paths = self._workers, RemoteFiles.paths(data)
        found, columns = workers.run(
            tasks.infer_from_sample, paths, hints, RemoteFiles.paths(labels, any_kind=True), like
        )
        files = RemoteFiles.of(workers, found.reading, data, None, labels)
        found = found._replace(notes=files.chargebacks.notes)
        spine = pl.concat(workers.map(partial(tasks.spine, files), files.slices(workers.count)))
        log = RemoteLog(
            frame=spine.select(LABEL, *filter(None, [found.schema.amount])),
            time=spine[TIME].to_numpy(writable=True),
            label=spine[LABEL].to_numpy(),
            reported=spine[REPORTED].to_numpy(),
            delay=found.schema.delay,
            files=files,
            workers=workers,
        )
        result = concluded(found, columns, log, np.empty(0, np.int64), sum(files.sizes), hints)
        files.schema.delay = result.schema.delay
        return result

    def _write(
        self,
        files: RemoteFiles,
        look_back: int,
        work: Callable[..., pl.DataFrame],
        finish: Callable[[pl.LazyFrame], pl.LazyFrame],
        output: Folder,
    ) -> int:
        """Each slice goes to a hidden folder beside the output, and one worker joins them."""
        path, slices = Path(output).absolute(), files.slices(self._workers.count)
        if path.suffix.lower() != ".parquet":
            raise InputError("--cluster writes Parquet. Give -o a name that ends in .parquet.")
        check_destination(path, [".parquet"], files.data + files.history)
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
            task = partial(tasks.write_slice, files, look_back, work, Path(folder))
            parts = list(self._workers.map(task, slices, announce=True))
            return int(self._workers.run(tasks.join, parts, finish, path))
