"""Recognising the payments that a model was fitted on, without keeping them or their ids."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Ints
from fraudsieve.durations import SECOND
from fraudsieve.features.plan import Plan
from fraudsieve.payments.log import PART_ROWS, BaseLog, Log
from fraudsieve.payments.row_hashes import scrambled

Fingerprints = NDArray[np.uint32]


class FittedRows(NamedTuple):
    """The payments that a model was fitted on."""

    fingerprints: Fingerprints
    period: Ints
    """Their first and last time; empty where there is no time."""

    @classmethod
    def of(cls, plan: Plan, log: BaseLog, rows: Ints) -> "FittedRows":
        parts = log.map(partial(_fingerprints, plan), log.parts(rows, PART_ROWS))
        period = np.empty(0, np.int64) if log.time is None else log.time[rows[[0, -1]]]
        return cls(np.sort(np.concatenate(list(parts))), period)

    @property
    def span(self) -> int:
        return int(np.ptp(self.period)) if len(self.period) else 0

    def in_period(self, log: BaseLog) -> Flags:
        """Mark the log's payments that fall within the period."""
        if log.time is None:
            return np.ones(len(log), np.bool_)
        first, last = self.period
        return np.asarray((log.time >= first) & (log.time <= last))

    def found_in(self, plan: Plan, log: Log) -> Flags:
        """Mark the log's payments that the model with this plan was fitted on."""
        is_fitted = self.in_period(log)
        rows = np.flatnonzero(is_fitted)
        is_fitted[rows] = np.isin(_fingerprints(plan, log, rows), self.fingerprints)
        return is_fitted


def _fingerprints(plan: Plan, log: Log, rows: Ints) -> Fingerprints:
    """Hash each row's time and inputs to 32 bits. Saved models depend on this very hash."""
    payments = log[rows]
    state = np.zeros(len(rows), np.uint64)
    if payments.time is not None:
        state = (payments.time // SECOND).astype(np.uint64)
    for feature in plan.row_features:
        if feature.is_copy:
            values = np.nan_to_num(feature.compute(payments), nan=-1e38)
            state = scrambled(state) + values.astype(np.float32).view(np.uint32)
    return (scrambled(scrambled(state)) >> 32).astype(np.uint32)
