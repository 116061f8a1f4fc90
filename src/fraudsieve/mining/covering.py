"""Choosing the few rules that together catch the most frauds within a budget of alerts.

Alerts start dear, so that only very precise rules pay. As their price falls, the rules are revised
and others are added for the frauds that are left, until the budget is spent.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.mining.conditions import BinnedExamples, Conjunction, matching_rows
from fraudsieve.mining.search import RuleSearch

_MOST_FRAUDS = 50_000
_MOST_GENUINE = 200_000
_FIRST_PRICE = 0.8
_PRICE_STEP = 0.75
_LEAST_LIFT = 2  # alerts that are no likelier fraud than this are not worth raising
_SPENT = 0.97  # of the budget
_CONDITION_FRAUDS = 2.0  # a condition must gain this many frauds,
_CONDITION_SHARE = 0.001  # and this share of all


def sample_rows(fraud: Flags, seed: int) -> tuple[Ints, Floats]:
    """Choose sorted rows that are enough to mine from, and say how many each stands for."""
    random = np.random.default_rng(seed)
    weight = np.zeros(len(fraud))
    for is_member, most in ((fraud, _MOST_FRAUDS), (~fraud, _MOST_GENUINE)):
        members = np.flatnonzero(is_member)
        chosen = random.permutation(members)[:most]
        weight[chosen] = len(members) / max(len(chosen), 1)
    rows = np.flatnonzero(weight)
    return rows, weight[rows]


def mine_rules(
    examples: BinnedExamples, *, budget: float, max_rules: int, max_conditions: int
) -> list[Conjunction]:
    """Mine rules that raise at most `budget` alerts together. The most precise comes first."""
    rules: list[Conjunction] = []
    alert_price = _FIRST_PRICE
    while True:
        covering = _Covering(examples, budget, alert_price, max_rules, max_conditions)
        rules = covering.filled(covering.revised(rules))
        alert_price *= _PRICE_STEP
        is_spent = covering.search_beside(rules).budget < (1 - _SPENT) * budget
        if is_spent or alert_price < _LEAST_LIFT * examples.fraud_rate:
            return sorted(rules, key=examples.precision, reverse=True)


@dataclass(frozen=True)
class _Covering:
    """Sequential covering at one price of an alert."""

    examples: BinnedExamples
    budget: float
    alert_price: float
    max_rules: int
    max_conditions: int

    def revised(self, rules: Sequence[Conjunction]) -> list[Conjunction]:
        """Improve each rule beside the others, and drop those that no longer gain."""
        kept: list[Conjunction] = []
        for place, rule in enumerate(rules):
            candidate = self.search_beside([*kept, *rules[place + 1 :]]).improved(rule)
            if candidate.gain > 0:
                kept.append(candidate.rule)
        return kept

    def filled(self, rules: Sequence[Conjunction]) -> list[Conjunction]:
        """Add rules while they gain. With no room left, try another in place of the weakest."""
        rules = list(rules)
        while len(rules) < self.max_rules:
            candidate = self.search_beside(rules).best()
            if not candidate.rule:
                return rules
            rules.append(candidate.rule)
        gains = {
            rule: self.search_beside(_without(rules, rule)).measured(rule).gain for rule in rules
        }
        weakest = min(gains, key=gains.__getitem__)
        others = _without(rules, weakest)
        candidate = self.search_beside(others).best()
        if candidate.rule and candidate.gain > gains[weakest]:
            return [*others, candidate.rule]
        return rules

    def search_beside(self, rules: Sequence[Conjunction]) -> RuleSearch:
        """Set up a search among the rows, and within the budget, that these rules leave."""
        examples = self.examples
        all_rows = np.arange(len(examples.fraud))
        is_covered = np.zeros(len(all_rows), np.bool_)
        for rule in rules:
            is_covered[matching_rows(rule, examples.features, all_rows)] = True
        all_frauds = examples.weight[examples.fraud].sum()
        return RuleSearch(
            examples,
            rows=np.flatnonzero(~is_covered),
            budget=self.budget - examples.weight[is_covered].sum(),
            alert_price=self.alert_price,
            condition_price=max(_CONDITION_FRAUDS, _CONDITION_SHARE * all_frauds),
            max_conditions=self.max_conditions,
        )


def _without(rules: Sequence[Conjunction], dropped: Conjunction) -> list[Conjunction]:
    return [rule for rule in rules if rule != dropped]
