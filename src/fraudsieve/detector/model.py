"""A trained model: what it holds, and how it scores a log."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.decisions.policy import Policy
from fraudsieve.decisions.reasons import Explainer
from fraudsieve.detector.fingerprints import Fingerprints, fingerprints
from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.evaluation.held_out import HeldOut
from fraudsieve.evaluation.histograms import Histograms
from fraudsieve.evaluation.results import Alert
from fraudsieve.features.history.batch import Source
from fraudsieve.features.history.coverage import Coverage
from fraudsieve.features.plan import Plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.io import periods
from fraudsieve.io.read import Data, Scan, Table, scan_tables
from fraudsieve.models.calibration import Calibration
from fraudsieve.models.predictor import Fitted
from fraudsieve.payments.label_files import read_against
from fraudsieve.payments.log import Log, read_log
from fraudsieve.schema.roles import Schema


class Scored(NamedTuple):
    features: FeatureTable
    score: Floats
    decision: NDArray[np.int8]

    @property
    def rows(self) -> Ints:
        return self.features.rows

    def among(self, rows: Ints) -> "Scored":
        """Those that are these rows of the log."""
        if len(rows) == len(self.rows):
            return self
        picks, held = np.searchsorted(self.rows, rows), self.features.held
        features = replace(self.features, rows=rows, held=None if held is None else held[picks])
        return Scored(features, self.score[picks], self.decision[picks])


def margins(fitted: Fitted, features: FeatureTable) -> Floats:
    return np.concatenate(list(features.map(partial(_predict, fitted))))


def _predict(fitted: Fitted, _: Source, __: Ints, matrix: Matrix) -> Floats:
    return fitted.predict(matrix)


@dataclass(frozen=True)
class Pipeline:
    """From payments to decisions."""

    plan: Plan
    fitted: Fitted
    calibration: Calibration
    policy: Policy

    def score(self, features: FeatureTable) -> Scored:
        score = self.calibration(margins(self.fitted, features))
        return Scored(
            features, score, self.policy.decide(score, features.source.amount[features.rows])
        )

    def verdicts(self, matrix: Matrix, amount: Floats) -> tuple[Floats, NDArray[np.int8]]:
        score = self.calibration(self.fitted.predict(matrix))
        return score, self.policy.decide(score, amount)

    def reasons(self, matrix: Matrix) -> list[str]:
        return self._explainer(matrix, self.fitted.contributions(matrix))

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.plan.features(), self.fitted.inputs.columns)

    @cached_property
    def name(self) -> str:
        """A digest of all that decides a payment, so another threshold gives another name."""
        digest = hashlib.sha256(msgspec.json.encode([self.plan, self.calibration, self.policy]))
        core: Any = self.fitted.core
        for array in (*self.fitted.inputs, *core):
            digest.update(array.tobytes())
        return digest.hexdigest()[:12]

    def __getstate__(self) -> dict[str, Any]:
        """Without the explainer, whose sentences cannot be sent to a worker."""
        return {name: value for name, value in vars(self).items() if name != "_explainer"}


def fingerprints_of(plan: Plan, log: Log, rows: Ints) -> Fingerprints:
    payments = log[rows]
    plain = (
        row_feature.compute(payments) for row_feature in plan.row_features if row_feature.is_copy
    )
    return fingerprints(len(rows), payments.time, plain)


class Seen(NamedTuple):
    """The rows that a model was fitted on."""

    fingerprints: Fingerprints
    period: Ints
    """Their first and last time; empty where there is no time."""

    def in_period(self, log: Log) -> Flags:
        if log.time is None:
            return np.ones(len(log), np.bool_)
        return np.asarray((log.time >= self.period[0]) & (log.time <= self.period[1]))


class Examples(NamedTuple):
    """What a report needs of some held-out rows besides their `HeldOut`, at any threshold."""

    cases: list[Alert]
    start: int | None
    """The time of the first."""
    categories: dict[str, list[str]]
    codes: NDArray[Any]
    """For each of the `categories`, each row's place among its values."""


@dataclass(frozen=True)
class Model:
    schema: Schema
    pipeline: Pipeline
    coverage: Coverage | None
    """None where the features need no history."""
    seen: Seen
    validation: HeldOut
    test: HeldOut
    examples: Examples
    histograms: Histograms

    @property
    def look_back(self) -> int:
        return self.coverage.look_back if self.coverage else 0

    def read(
        self, tables: list[Table], history: Data | None, labels: Data | None
    ) -> tuple[Source, Ints]:
        """The tables and their look-back as one log, and the place of each of their rows in it.

        The list is emptied, so that a large table can be freed while it is read.
        """
        if not tables:
            raise InputError("Give at least one file or frame of payments.")
        rows, clock = sum(len(table.frame) for table in tables), self.schema.time
        earlier = scan_tables(history, "the history", self.schema.names) if self.coverage else []
        listed = read_against(labels, self.schema, [*map(Scan.of, tables), *earlier]).labels
        if clock and earlier:
            tables[:] = (periods.timed(table, clock) for table in tables)
            first = min(
                periods.payment_times(t, clock).to_numpy().min(initial=NEVER) for t in tables
            )
            tables += [
                periods.read_between(s, clock, first - self.look_back, NEVER) for s in earlier
            ]
        del earlier
        log, places = read_log(tables, self.schema, listed)
        return Source(log, self.schema), places[:rows]

    def check_history(self, log: Log, rows: Ints, *, with_labels: bool) -> None:
        """Refuse to score these sorted rows if the log lacks some of their look-back."""
        if self.coverage and log.time is not None and len(rows):
            self.coverage.check(log.time, log.time[rows])
            if with_labels:
                self.coverage.check_labels(log.time[log.label >= 0], log.time[rows], log.delay)

    def has_labels_for(self, log: Log, rows: Ints) -> Flags:
        """Which of these sorted rows come before a stretch of history without labels counts."""
        if self.coverage and log.time is not None:
            time = log.time[rows]
            if gap := self.coverage.label_gap(log.time[log.label >= 0], time, log.delay):
                return np.asarray(time <= gap[0] + log.delay)
        return np.ones(len(rows), np.bool_)

    def was_fitted_on(self, log: Log) -> Flags:
        fitted = self.seen.in_period(log)
        rows = np.flatnonzero(fitted)
        fitted[rows] = np.isin(
            fingerprints_of(self.pipeline.plan, log, rows), self.seen.fingerprints
        )
        return fitted
