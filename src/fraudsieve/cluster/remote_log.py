"""A log whose payments stay with the workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.cluster.remote_files import Period, RemoteFiles
from fraudsieve.cluster.workers import Workers
from fraudsieve.errors import InputError
from fraudsieve.payments.log import BaseLog, Log, Work
from fraudsieve.payments.served import Served
from fraudsieve.schema.schema import Schema

T = TypeVar("T")


@dataclass(frozen=True)
class RemoteLog(BaseLog):
    """The client holds each payment's time, amount and label, and sends all other work away."""

    files: RemoteFiles
    workers: Workers

    @classmethod
    def of(cls, files: RemoteFiles, workers: Workers) -> "RemoteLog":
        parts = list(workers.map(partial(_without_frame, files), files.periods(workers.count)))
        return cls(
            schema=files.schema,
            time=np.concatenate([part.time for part in parts if part.time is not None]),
            amount=np.concatenate([part.amount for part in parts]),
            label=np.concatenate([part.label for part in parts]),
            label_time=np.concatenate([part.label_time for part in parts]),
            label_source=np.concatenate([part.label_source for part in parts]),
            failed=np.concatenate([part.failed for part in parts]),
            served=_served(parts),
            files=files,
            workers=workers,
        )

    def parts(self, rows: Ints, most: int) -> list[Ints]:
        """Cut the rows as any log does, but so that every worker gets some."""
        for_each_worker = max(-(-len(rows) // self.workers.count), 1)
        return super().parts(rows, min(most, for_each_worker))

    def map(self, work: Work[T], parts: Sequence[Ints], look_back: int = 0) -> Iterator[T]:
        tasks = [self._task(rows, look_back) for rows in parts]
        return self.workers.map(partial(_work_on_stretch, self.files, self.schema, work), tasks)

    def _task(self, rows: Ints, look_back: int) -> "_Stretch":
        assert self.time is not None
        stretch = self.stretch(rows, look_back)
        time = self.time[stretch]
        period = Period(int(time[0]), int(time[-1]) + 1) if len(time) else Period(0, 0)
        return _Stretch(period, len(time), rows - stretch.start)


class _Stretch(NamedTuple):
    period: Period
    payments: int
    rows: Ints
    """Those to work on, counted from the period's first payment."""


def _without_frame(files: RemoteFiles, period: Period) -> Log:
    return replace(files.read_log(files.tables(period)).log, frame=pl.DataFrame())


def _served(parts: Sequence[Log]) -> Served | None:
    if all(part.served is None for part in parts):
        return None
    return Served.concat([part.served or Served.of_history(len(part)) for part in parts])


def _work_on_stretch(files: RemoteFiles, schema: Schema, work: Work[T], stretch: _Stretch) -> T:
    log = files.read_log(files.tables(stretch.period)).log
    if len(log) != stretch.payments:
        raise InputError("The log's files changed during the run. Run it again.")
    return work(log.with_schema(schema), stretch.rows)
