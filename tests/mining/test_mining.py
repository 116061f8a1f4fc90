"""The miner, against plain loops that try every condition."""

from itertools import combinations

import numpy as np
import pytest

from fraudsieve.mining import covering
from fraudsieve.mining.conditions import BinnedExamples, Operator, SimpleCondition, matching_rows
from fraudsieve.mining.covering import mine_rules, sample_rows
from fraudsieve.mining.search import RuleSearch

COUNTRY = 2
TESTS = {
    Operator.AT_LEAST: lambda cell, value: cell >= value,
    Operator.AT_MOST: lambda cell, value: cell <= value,
    Operator.ABOVE: lambda cell, value: cell > value,
    Operator.BELOW: lambda cell, value: cell < value,
    Operator.EQUALS: lambda cell, value: cell == value,
    Operator.DIFFERS: lambda cell, value: cell != value,
    Operator.IS_BLANK: lambda cell, value: False,
    Operator.IS_FILLED: lambda cell, value: True,
}


def slow_matches(condition, features):
    test = TESTS[condition.operator]
    value = np.float32(condition.value)
    return np.array(
        [
            condition.operator == Operator.IS_BLANK if np.isnan(cell) else test(cell, value)
            for cell in features[:, condition.column]
        ]
    )


def planted(rows, seed):
    """Two patterns of fraud among counts, shares, a category and blanks, with some noise."""
    random = np.random.default_rng(seed)
    columns = [
        random.poisson(2, rows),
        random.integers(0, 10, rows) / 10,
        random.integers(0, 4, rows),
        random.integers(-2, 3, rows),
    ]
    features = np.column_stack(columns).astype(np.float32)
    features[random.random(features.shape) < 0.1] = np.nan
    burst = (features[:, 0] >= 4) & (features[:, 1] <= np.float32(0.3))
    abroad = (features[:, COUNTRY] == 1) & np.isnan(features[:, 3])
    return features, burst | abroad | (random.random(rows) < 0.01), burst | abroad


def examples_of(features, fraud, weight=None):
    weight = np.ones(len(fraud)) if weight is None else weight
    return BinnedExamples.of(features, fraud, weight, {COUNTRY: [0.0, 1.0, 2.0]})


def every_condition(examples):
    return [examples.condition(number) for number in range(len(examples.possible))]


def alerted(rules, features):
    is_alert = np.zeros(len(features), bool)
    for rule in rules:
        is_alert |= np.all([slow_matches(condition, features) for condition in rule], axis=0)
    return is_alert


def test_one_pass_counts_what_each_condition_matches():
    features, fraud, _ = planted(300, seed=0)
    features[:20, 3] = [np.inf, -np.inf, 0.123, -7e9] * 5
    weight = np.random.default_rng(0).uniform(1, 5, 300)
    examples = examples_of(features, fraud, weight)
    rows = np.arange(0, 300, 2)
    counts = examples.count(rows)
    for number, condition in enumerate(every_condition(examples)):
        matched = rows[slow_matches(condition, features[rows])]
        assert matching_rows((condition,), features, rows).tolist() == matched.tolist()
        assert counts.alerts[number] == pytest.approx(weight[matched].sum(), abs=1e-9)
        assert counts.frauds[number] == pytest.approx(weight[matched] @ fraud[matched], abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_gains_as_much_as_trying_every_pair(seed):
    features, fraud, _ = planted(1500, seed)
    examples = examples_of(features, fraud)
    singles = [slow_matches(condition, features) for condition in every_condition(examples)]
    gains = [(fraud - 0.4) @ matches - 2 for matches in singles if matches.sum() <= 200]
    for one, other in combinations(singles, 2):
        if (one & other).sum() <= 200:
            gains.append((fraud - 0.4) @ (one & other) - 4)
    search = RuleSearch(
        examples, np.arange(1500), 200, alert_price=0.4, condition_price=2, max_conditions=2
    )
    assert search.best().gain == pytest.approx(max(gains))


def test_planted_rules_are_found_and_nothing_else():
    features, fraud, in_pattern = planted(6000, seed=1)
    budget = 1.02 * in_pattern.sum()
    rules = mine_rules(examples_of(features, fraud), budget=budget, max_rules=10, max_conditions=3)
    assert {frozenset(rule) for rule in rules} == {
        frozenset(
            [SimpleCondition(0, Operator.AT_LEAST, 4), SimpleCondition(1, Operator.AT_MOST, 0.3)]
        ),
        frozenset(
            [SimpleCondition(COUNTRY, Operator.EQUALS, 1), SimpleCondition(3, Operator.IS_BLANK, 0)]
        ),
    }


@pytest.mark.parametrize(
    ("budget", "max_rules", "max_conditions"), [(60, 10, 3), (2000, 1, 2), (900, 3, 1), (0.5, 3, 3)]
)
def test_the_limits_hold(budget, max_rules, max_conditions):
    features, fraud, _ = planted(4000, seed=2)
    weight = np.where(fraud, 1, 2.5)
    examples = examples_of(features, fraud, weight)
    rules = mine_rules(examples, budget=budget, max_rules=max_rules, max_conditions=max_conditions)
    assert bool(rules) == (budget > 1)
    assert len(rules) <= max_rules
    assert all(len(rule) <= max_conditions for rule in rules)
    assert weight[alerted(rules, features)].sum() <= budget


def test_thresholds_are_round_and_only_the_given_codes_are_named():
    features, fraud, _ = planted(500, seed=3)
    features[:, 1] = np.random.default_rng(0).lognormal(4, 2, 500)
    conditions = every_condition(examples_of(features, fraud))
    assert all(float(f"{condition.value:.2g}") == condition.value for condition in conditions)
    assert {condition.value for condition in conditions if condition.column == COUNTRY} == {0, 1, 2}


def test_a_sample_stands_for_every_payment(monkeypatch):
    monkeypatch.setattr(covering, "_MOST_GENUINE", 100)
    fraud = np.arange(1000) % 50 == 0
    rows, weight = sample_rows(fraud, seed=0)
    assert len(rows) == 120
    assert weight[fraud[rows]].tolist() == [1] * 20
    assert weight.sum() == pytest.approx(1000)
