"""The single payments that a report shows: some alerts, and the costliest misses."""

import heapq
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.pipeline import Pipeline
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.evaluation.results import Alert
from fraudsieve.features.table import FeatureTable
from fraudsieve.io.times import show

SHOWN = 8
_SPREAD_OVER_SCORES = 60
_MOST_COSTLY = 600


class Examples(NamedTuple):
    """A few hundred payments with their reasons: enough to choose from at any threshold."""

    cases: list[Alert]
    positions: Ints
    """Where each stands among the measured payments."""

    @classmethod
    def of(
        cls, pipeline: Pipeline, table: FeatureTable, decisions: Decisions, outcomes: Outcomes
    ) -> "Examples":
        positions = _choose(decisions, outcomes)
        features = table.among(positions).take()
        sentences = pipeline.sentences(pipeline.explain(features, np.arange(len(positions))))
        if pipeline.rules:
            alerts = pipeline.with_reasons(decisions.among(positions), features)
            sentences |= pipeline.reasons_texts(alerts)
        time = table.log.time
        cases = []
        for number, position in enumerate(positions):
            row = table.rows[position]
            amount = table.log.amount[row]
            case = Alert(
                day=None if time is None else show(time[row]).rpartition(" ")[0],
                amount=None if np.isnan(amount) else float(amount),
                score=float(decisions.score[position]),
                fraud=bool(table.log.is_fraud[row]) if table.log.is_labelled[row] else None,
                reasons=sentences[number],
            )
            cases.append(case)
        return cls(cases, positions)

    def alerts(self, decisions: Decisions) -> list[Alert]:
        """Pick alerts from the surest to the most doubtful."""
        candidates = np.flatnonzero(decisions.is_alert[self.positions])
        if len(candidates) == 0:
            return []
        scores = decisions.score[self.positions[candidates]]
        targets = _evenly(np.sort(decisions.score[decisions.is_alert])[::-1])
        nearest = [candidates[np.abs(scores - target).argmin()] for target in targets]
        return [self.cases[number] for number in dict.fromkeys(nearest)]

    def misses(self, decisions: Decisions) -> list[Alert]:
        """Pick the costliest frauds that raised no alert."""
        is_alert = decisions.is_alert[self.positions]
        missed = [
            msgspec.structs.replace(case, reasons="")
            for case, alerted in zip(self.cases, is_alert, strict=True)
            if case.fraud and case.amount and not alerted
        ]
        return sorted(missed, key=lambda case: -abs(case.amount or 0))[:SHOWN]


def _choose(decisions: Decisions, outcomes: Outcomes) -> Ints:
    by_score = np.argsort(-decisions.score, kind="stable")
    spread = by_score[np.geomspace(1, len(by_score), _SPREAD_OVER_SCORES).astype(int) - 1]
    alerts = _evenly(by_score[decisions.is_alert[by_score]])
    frauds = np.flatnonzero(outcomes.fraud)
    missed_by_score = _ever_costliest(frauds, decisions.score, outcomes.money)
    missed_by_loss = _ever_costliest(frauds, decisions.expected_loss, outcomes.money)
    missed = frauds[~decisions.is_alert[frauds]]  # a rule may allow the riskiest
    missed_now = missed[np.argsort(-outcomes.money[missed], kind="stable")[:SHOWN]]
    return np.unique([*spread, *alerts, *missed_by_score, *missed_by_loss, *missed_now])


def _evenly(items: NDArray[Any]) -> NDArray[Any]:
    return items.take(np.linspace(0, len(items) - 1, min(SHOWN, len(items))).astype(int))


def _ever_costliest(frauds: Ints, risk: Floats, money: Floats) -> list[int]:
    """Find the frauds that are among the costliest misses under some threshold of risk."""
    frauds = frauds[np.argsort(risk[frauds], kind="stable")]
    largest = [0.0] * SHOWN
    kept = []
    for position, amount in zip(frauds.tolist(), money[frauds].tolist(), strict=True):
        if amount > largest[0]:
            heapq.heapreplace(largest, amount)
            kept.append(position)
    return kept[-_MOST_COSTLY:]
