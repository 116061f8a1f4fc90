"""A log whose payments stay with the workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.cluster.remote_files import Period, RemoteFiles
from fraudsieve.cluster.workers import Workers
from fraudsieve.errors import InputError
from fraudsieve.payments.log import BaseLog, Work
from fraudsieve.schema.schema import Schema

T = TypeVar("T")


@dataclass(frozen=True)
class RemoteLog(BaseLog):
    """The client holds each payment's time, amount and label, and sends all other work away."""

    files: RemoteFiles
    workers: Workers

    @classmethod
    def of(cls, files: RemoteFiles, workers: Workers) -> "RemoteLog":
        parts = workers.map(partial(_base_columns, files), files.periods(workers.count))
        time, amount, label, label_time, failed = map(np.concatenate, zip(*parts, strict=True))
        return cls(files.schema, time, amount, label, label_time, failed, files, workers)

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


def _base_columns(files: RemoteFiles, period: Period) -> tuple[object, ...]:
    log = files.read_log(files.tables(period)).log
    return log.time, log.amount, log.label, log.label_time, log.failed


def _work_on_stretch(files: RemoteFiles, schema: Schema, work: Work[T], stretch: _Stretch) -> T:
    log = files.read_log(files.tables(stretch.period)).log
    if len(log) != stretch.payments:
        raise InputError("The log's files changed during the run. Run it again.")
    return work(log.with_schema(schema), stretch.rows)
