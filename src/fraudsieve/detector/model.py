"""A trained model: what it holds, and how it scores a log."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.data.chargebacks import read_chargebacks
from fraudsieve.data.log import Log, read_log
from fraudsieve.data.read import Data, Table, read_tables
from fraudsieve.data.roles import Roles
from fraudsieve.errors import InputError
from fraudsieve.evaluation.heldout import HeldOut
from fraudsieve.evaluation.histograms import Histograms
from fraudsieve.evaluation.policy import ALLOW, Policy
from fraudsieve.evaluation.seen import Fingerprints, fingerprints
from fraudsieve.features.coverage import Coverage
from fraudsieve.features.plan import Plan
from fraudsieve.features.reasons import Explainer
from fraudsieve.features.source import Source
from fraudsieve.kernels import batches
from fraudsieve.models.calibration import Calibration
from fraudsieve.models.predictor import Fitted
from fraudsieve.report.summary import Alert

logger = logging.getLogger(__name__)


class Scored(NamedTuple):
    rows: Ints
    """Which rows of the log these are."""
    matrix: Matrix
    score: Floats
    decision: NDArray[np.int8]

    def among(self, rows: Ints) -> "Scored":
        """Those that are these rows of the log."""
        kept = np.isin(self.rows, rows)
        return Scored(self.rows[kept], self.matrix[kept], self.score[kept], self.decision[kept])


@dataclass(frozen=True)
class Scorer:
    """From payments to decisions."""

    plan: Plan
    fitted: Fitted
    calibration: Calibration
    policy: Policy

    def score(self, source: Source, rows: Ints) -> Scored:
        logger.info("Scoring %s payments", f"{len(rows):,}")
        return self.decide(source, rows, self.plan.build(source, rows))

    def decide(self, source: Source, rows: Ints, matrix: Matrix) -> Scored:
        return Scored(rows, matrix, *self.verdicts(matrix, source.amount[rows]))

    def verdicts(self, matrix: Matrix, amount: Floats) -> tuple[Floats, NDArray[np.int8]]:
        score = self.calibration(self.fitted.predict(matrix))
        return score, self.policy.decide(score, amount)

    def reasons(self, matrix: Matrix) -> list[str]:
        return self._explainer(matrix, self.fitted.contributions(matrix))

    def reasons_for_alerts(self, scored: Scored) -> tuple[Ints, list[str]]:
        alerts = np.flatnonzero(scored.decision != ALLOW)
        parts = (scored.matrix[alerts[part]] for part in batches(len(alerts), 50_000))
        return alerts, [text for part in parts for text in self.reasons(part)]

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

    def fingerprints(self, log: Log) -> Fingerprints:
        plain = (own for own in self.plan.own if own.is_copy)
        return fingerprints(len(log), log.time, (own.compute(log) for own in plain))


class Seen(NamedTuple):
    """The rows that a model was fitted on."""

    fingerprints: Fingerprints
    period: Ints
    """Their first and last time; empty where there is no time."""

    def in_period(self, log: Log) -> Flags:
        if log.time is None:
            return np.ones(len(log), np.bool_)
        return np.asarray((log.time >= self.period[0]) & (log.time <= self.period[1]))


class Evidence(NamedTuple):
    """What a report needs of some held-out rows besides their `HeldOut`, at any threshold."""

    cases: list[Alert]
    start: int | None
    """The time of the first."""
    categories: dict[str, list[str]]
    codes: NDArray[Any]
    """For each of the `categories`, each row's place among its values."""


@dataclass(frozen=True)
class Model:
    roles: Roles
    scorer: Scorer
    coverage: Coverage | None
    """None where the features need no history."""
    seen: Seen
    validation: HeldOut
    test: HeldOut
    evidence: Evidence
    histograms: Histograms

    def read(
        self, tables: Sequence[Table], history: Data | None, labels: Data | None
    ) -> tuple[Source, Ints]:
        """The tables and their history as one log, and the place of each of their rows in it."""
        if not tables:
            raise InputError("Give at least one file or frame of payments.")
        earlier = read_tables(history, "the history") if self.coverage else []
        listed = read_chargebacks(labels, self.roles, [*tables, *earlier]).labels
        log, places = read_log([*tables, *earlier], self.roles, listed)
        return Source(log, self.roles), places[: sum(len(table.frame) for table in tables)]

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
        fitted[rows] = np.isin(self.scorer.fingerprints(log[rows]), self.seen.fingerprints)
        return fitted
