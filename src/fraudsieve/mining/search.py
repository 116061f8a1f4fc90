"""The search for one rule: a beam search, and then changes of one condition at a time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.mining.conditions import BinnedExamples, ConditionCounts, Conjunction, matching_rows

_BEAM_WIDTH = 6
_WEIGHT_OF_LIFT = 3  # the power of its logarithm, in the promise of an unfinished rule
_ROUNDING_ERROR = 1e-6


class CandidateRule(NamedTuple):
    """A rule, with what it is worth."""

    rule: Conjunction
    gain: float


_NO_RULE = CandidateRule((), 0.0)


@dataclass(frozen=True)
class RuleSearch:
    """A search among some rows for the rule that gains most.

    A rule's gain is the frauds that it catches, less a price for each alert and each condition.
    Both prices are counted in frauds.
    """

    examples: BinnedExamples
    rows: Ints
    budget: float
    """The most alerts that the rule may raise."""
    alert_price: float
    condition_price: float
    max_conditions: int

    def best(self) -> CandidateRule:
        """Find a good rule. It has no conditions if no rule gains anything."""
        best = _NO_RULE
        beam: list[Conjunction] = [()]
        for length in range(1, self.max_conditions + 1):
            promises: dict[Conjunction, float] = {}
            for rule in beam:
                counts = self._count(rule)
                best = _better(best, self._extended(rule, counts))
                if length < self.max_conditions:
                    promises |= self._promising_extensions(rule, counts)
            beam = sorted(promises, key=promises.__getitem__, reverse=True)[:_BEAM_WIDTH]
        return self.improved(best.rule) if best.rule else _NO_RULE

    def improved(self, rule: Conjunction) -> CandidateRule:
        """Drop, replace or add one condition at a time, for as long as that gains."""
        best = self.measured(rule)
        while True:
            start = best
            for condition in start.rule:
                others = tuple(other for other in start.rule if other != condition)
                if others:
                    best = _better(best, self.measured(others))
                best = _better(best, self._extended(others, self._count(others)))
            if len(start.rule) < self.max_conditions:
                best = _better(best, self._extended(start.rule, self._count(start.rule)))
            if best is start:
                return best

    def measured(self, rule: Conjunction) -> CandidateRule:
        """Work out a rule's gain."""
        rows = matching_rows(rule, self.examples.features, self.rows)
        frauds, alerts = self.examples.totals(rows)
        counts = ConditionCounts(np.array([frauds]), np.array([alerts]))
        return CandidateRule(rule, float(self._gains(counts, len(rule))[0]))

    def _count(self, rule: Conjunction) -> ConditionCounts:
        return self.examples.count(matching_rows(rule, self.examples.features, self.rows))

    def _gains(self, counts: ConditionCounts, conditions: int) -> Floats:
        gains = counts.frauds - self.alert_price * counts.alerts - self.condition_price * conditions
        return np.where(counts.alerts <= self.budget + _ROUNDING_ERROR, gains, -np.inf)

    def _extended(self, rule: Conjunction, counts: ConditionCounts) -> CandidateRule:
        """Add the condition that gains most."""
        gains = self._gains(counts, len(rule) + 1)
        number = int(gains.argmax())
        return CandidateRule((*rule, self.examples.condition(number)), float(gains[number]))

    def _promising_extensions(
        self, rule: Conjunction, counts: ConditionCounts
    ) -> dict[Conjunction, float]:
        """Choose conditions to build on, each of another column, and give each one's promise.

        The gain is no guide here, since a rule that is still too broad gains nothing.
        """
        lift = counts.frauds / (counts.alerts + 1) / self.examples.fraud_rate
        promise = counts.frauds * np.log(np.maximum(lift, 1)) ** _WEIGHT_OF_LIFT
        extensions = {}
        for _ in range(_BEAM_WIDTH):
            number = int(promise.argmax())
            condition = self.examples.condition(number)
            if promise[number] > 0 and condition not in rule:
                extensions[tuple(sorted((*rule, condition)))] = float(promise[number])
            promise[self.examples.columns == condition.column] = 0
        return extensions


def _better(standing: CandidateRule, challenger: CandidateRule) -> CandidateRule:
    return challenger if challenger.gain > standing.gain + _ROUNDING_ERROR else standing
