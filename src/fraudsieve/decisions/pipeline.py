"""The one step from a batch of payments to decisions, for files, Dask and the service alike."""

import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.decisions.decisions import NO_RULE, Decisions, Reasons
from fraudsieve.decisions.let_through import LetThrough
from fraudsieve.decisions.policy import Policy
from fraudsieve.decisions.reasons import Explainer
from fraudsieve.decisions.rules.rule_set import RuleSet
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
    rules: RuleSet | None = None
    """Likewise. They have a version of their own."""

    @property
    def full_plan(self) -> Plan:
        """The model's features, and after them those that only rules need."""
        return self.rules.plan if self.rules else self.plan

    def decide(self, batch: Batch, history: HistoryOf) -> Decisions:
        """Compute the features, score them, choose the actions, and explain the alerts."""
        features = self.full_plan.compute(batch, history)
        decisions = self.decide_from_features(features, batch.amount)
        if self.rules:
            decisions = self.rules.decide(decisions, batch, features)
        if self.let_through:
            decisions = self.let_through.apply(decisions, batch)
        return self.with_reasons(decisions, features)

    def with_reasons(self, decisions: Decisions, features: Matrix) -> Decisions:
        """Explain the alerts. The features are those of the full plan."""
        alerts = decisions.action.nonzero()[0]
        if len(alerts) == 0:
            return decisions
        return decisions._replace(reasons=self._reasons(features, alerts, decisions))

    def decide_from_features(self, features: Matrix, amount: Floats) -> Decisions:
        """Score and apply the thresholds. Measuring starts here, since it keeps the features."""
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

    def reasons_texts(self, decisions: Decisions) -> dict[int, str]:
        """Word each alert's reasons, which start with the rule if one raised it."""
        texts = self.sentences(decisions.reasons)
        if self.rules is None or decisions.rule is None:
            return texts
        by_rules = np.flatnonzero(decisions.is_alert & (decisions.rule != NO_RULE))
        for payment, rule in zip(by_rules.tolist(), decisions.rule[by_rules].tolist(), strict=True):
            cause = f"matched the rule '{self.rules.rules[rule].name}'"
            texts[payment] = f"{cause}; {texts[payment]}" if payment in texts else cause
        return texts

    @cached_property
    def name(self) -> str:
        """A digest of all that decides a payment, so another threshold gives another name."""
        digest = hashlib.sha256(msgspec.json.encode([self.plan, self.calibration, self.policy]))
        predictor: Any = self.fitted.predictor
        for array in (*self.fitted.inputs, *predictor):
            digest.update(array.tobytes())
        return digest.hexdigest()[:12]

    def _reasons(self, features: Matrix, alerts: Ints, decisions: Decisions) -> Reasons:
        """Explain an alert by the features that its rule names, unless the score had a say."""
        if self.rules is None or decisions.rule is None:
            return self.explain(features, alerts)
        has_model_reasons = self.rules.is_explained_by_model(decisions.rule[alerts])
        by_rules = alerts[~has_model_reasons]
        reasons = self.rules.explain(features, by_rules, decisions.rule[by_rules])
        if len(by_rules) == len(alerts):
            return reasons
        return reasons.merged_with(self.explain(features, alerts[has_model_reasons]))

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.full_plan.features(), self.fitted.inputs.columns)

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone: the explainer's functions cannot be sent to a worker."""
        return {field.name: getattr(self, field.name) for field in fields(self)}
