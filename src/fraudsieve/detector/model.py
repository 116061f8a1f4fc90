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

logger = logging.getLogger(__name__)


class Scored(NamedTuple):
    rows: Ints
    """Which rows of the log these are."""
    matrix: Matrix
    score: Floats
    decision: NDArray[np.int8]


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


@dataclass(frozen=True)
class Model:
    roles: Roles
    scorer: Scorer
    coverage: Coverage | None
    """None where the features need no history."""
    seen: Seen
    validation: HeldOut
    test: HeldOut
    histograms: Histograms

    def read(
        self, tables: Sequence[Table], history: Data | None, labels: Data | None, cold_start: bool
    ) -> tuple[Source, Ints]:
        """The tables and their history as one log, and the place of each of their rows in it."""
        if not tables:
            raise InputError("Give at least one file or frame of payments.")
        earlier = read_tables(history, "the history") if self.coverage else []
        listed = read_chargebacks(labels, self.roles, [*tables, *earlier]).labels
        log, places = read_log([*tables, *earlier], self.roles, listed)
        places = places[: sum(len(table.frame) for table in tables)]
        if self.coverage and len(places) and not cold_start:
            assert log.time is not None
            self.coverage.check(log.time, log.label >= 0, log.time[np.sort(places)], log.delay)
        return Source(log, self.roles), places

    def was_fitted_on(self, log: Log) -> Flags:
        fitted = self.seen.in_period(log)
        rows = np.flatnonzero(fitted)
        fitted[rows] = np.isin(self.scorer.fingerprints(log[rows]), self.seen.fingerprints)
        return fitted
