"""The one step from a batch of payments to decisions, for files, Dask and the service alike."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.decisions.decisions import Decisions, Reasons
from fraudsieve.decisions.let_through import LetThrough
from fraudsieve.decisions.policy import Policy
from fraudsieve.decisions.reasons import Explainer
from fraudsieve.features.history.interface import HistoryOf
from fraudsieve.features.plan import Plan
from fraudsieve.kernels import batches
from fraudsieve.models.calibration import Calibration
from fraudsieve.models.predictor import FittedModel
from fraudsieve.payments.batch import Batch

_EXPLAINED_AT_ONCE = 20_000  # alerts, whose contributions take 8 bytes for each feature


@dataclass(frozen=True)
class Pipeline:
    """All that decides a payment."""

    plan: Plan
    fitted: FittedModel
    calibration: Calibration
    policy: Policy
    let_through: LetThrough | None = None
    """Set for one run of scoring or serving. It is not saved, and is no part of the name."""

    def decide(self, batch: Batch, history: HistoryOf) -> Decisions:
        """Compute the features, score them, choose the actions, and explain the alerts."""
        features = self.plan.compute(batch, history)
        decisions = self.decide_from_features(features, batch.amount)
        if self.let_through:
            decisions = self.let_through.apply(decisions, batch)
        alerts = decisions.action.nonzero()[0]
        if len(alerts) == 0:
            return decisions
        return decisions._replace(reasons=self.explain(features, alerts))

    def decide_from_features(self, features: Matrix, amount: Floats) -> Decisions:
        """Score and choose the actions. Measuring starts here, since it keeps the features."""
        score = self.calibration(self.fitted.predict(features))
        return self.policy.decide(score, amount)

    def explain(self, features: Matrix, payments: Ints) -> Reasons:
        """Find the reasons of the payments at these positions, of which there is at least one."""
        parts = []
        for part in batches(len(payments), _EXPLAINED_AT_ONCE):
            matrix = features[payments[part]]
            contributions = self.fitted.contributions(matrix)
            parts.append(self._explainer.reasons(payments[part], matrix, contributions))
        return Reasons(*map(np.concatenate, zip(*parts, strict=True)))

    def sentences(self, reasons: Reasons) -> dict[int, str]:
        """Word the reasons of each payment that has some, by its position in the batch."""
        return self._explainer.sentences(reasons)

    @cached_property
    def name(self) -> str:
        """A digest of all that decides a payment, so another threshold gives another name."""
        digest = hashlib.sha256(msgspec.json.encode([self.plan, self.calibration, self.policy]))
        predictor: Any = self.fitted.predictor
        for array in (*self.fitted.inputs, *predictor):
            digest.update(array.tobytes())
        return digest.hexdigest()[:12]

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.plan.features(), self.fitted.inputs.columns)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone: the explainer's functions cannot be sent to a worker."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
