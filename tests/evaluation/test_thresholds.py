import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import precision_recall_curve

from fraudsieve import InputError
from fraudsieve.decisions.decisions import Action
from fraudsieve.durations import DAY
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.evaluation.thresholds import choose_policy
from fraudsieve.settings import Goal


def rows(seed=0, attacks=150, size=5, genuine=3000):
    """Fraud scores are N(3, 1), mostly shared within an attack; genuine ones are N(0, 1).

    They are then squeezed into probabilities by the normal distribution's CDF of a quarter.
    """
    rng = np.random.default_rng(seed)
    attacks = rng.poisson(attacks)
    attack = np.repeat(np.arange(attacks), 1 + rng.poisson(size - 1, attacks))
    frauds = 3 + 0.8 * rng.normal(size=attacks)[attack] + 0.6 * rng.normal(size=len(attack))
    score = np.concatenate([frauds, rng.normal(size=genuine)])
    card = np.concatenate([attack, np.full(genuine, -1)]).astype(np.int32)
    time = rng.integers(10, size=len(score)) * DAY
    return HeldOut(
        norm.cdf(score / 4), Outcomes.of(card >= 0, np.full(len(score), 10.0), time, [card])
    )


def decide(goal, held):
    return choose_policy(goal, held).decide(held.score, held.outcomes.amount)


def test_the_default_threshold_has_the_best_f1():
    held = rows()
    alert = decide(Goal(), held).is_alert
    precision, recall, _ = precision_recall_curve(held.outcomes.fraud, held.score)
    best = np.max(2 * precision * recall / (precision + recall))
    assert 2 * (alert & held.outcomes.fraud).sum() / (
        alert.sum() + held.outcomes.fraud.sum()
    ) == pytest.approx(best)


@pytest.mark.parametrize("size", [1, 8])
def test_the_recall_promise_holds_nine_times_in_ten_without_waste(size):
    thresholds = [
        choose_policy(Goal(recall=0.9), rows(seed, size=size)).threshold for seed in range(200)
    ]
    true_recall = norm.sf(4 * norm.ppf(thresholds), loc=3)
    assert 0.87 <= np.mean(true_recall >= 0.9) <= 0.99
    assert np.median(true_recall) < 0.95


def test_the_precision_promise_holds_nine_times_in_ten():
    thresholds = [choose_policy(Goal(precision=0.8), rows(seed)).threshold for seed in range(200)]
    hits, false_alarms = (
        750 * norm.sf(4 * norm.ppf(thresholds), loc=3),
        3000 * norm.sf(4 * norm.ppf(thresholds)),
    )
    assert 0.87 <= np.mean(hits / (hits + false_alarms) >= 0.8) <= 0.99


def test_many_frauds_in_few_attacks_cannot_promise():
    assert choose_policy(Goal(recall=0.9), rows(attacks=8, size=40)).promised is False
    assert choose_policy(Goal(recall=0.9), rows(attacks=320, size=1)).promised is True


def test_a_precision_out_of_reach_is_refused():
    with pytest.raises(InputError, match=r"precision=0.999 is out of reach.*at most 0.9"):
        choose_policy(Goal(precision=0.999), rows())


def test_alerts_per_day():
    held = rows()
    assert decide(Goal(alerts_per_day=30), held).is_alert.sum() == 300


@pytest.mark.parametrize("blocking", [{"block_precision": 0.95}, {"block_score": 0.75}])
def test_blocks_do_not_count_among_the_alerts_per_day(blocking):
    decisions = decide(Goal(alerts_per_day=30, **blocking), rows())
    assert decisions.is_blocked.sum() > 300
    assert (decisions.action == Action.REVIEW).sum() == 300


def test_a_review_cost_weighs_the_amount():
    policy = choose_policy(Goal(review_cost=5), rows())
    decisions = policy.decide(np.array([0.9, 0.01, 0.01]), np.array([2.0, 1000, 100]))
    assert decisions.action.tolist() == [Action.ALLOW, Action.REVIEW, Action.ALLOW]


def test_a_blank_amount_counts_as_a_typical_frauds():
    decisions = choose_policy(Goal(review_cost=5), rows()).decide(
        np.array([0.9, 0.1]), np.full(2, np.nan)
    )
    assert decisions.expected_loss.tolist() == [9, 1]
    assert decisions.is_alert.tolist() == [True, False]


def test_nothing_is_blocked_unless_asked():
    held = rows()
    assert not decide(Goal(), held).is_blocked.any()
    blocked = decide(Goal(block_precision=0.95), held).is_blocked
    assert held.outcomes.fraud[blocked].mean() > 0.95


def test_a_few_let_through_give_an_estimate_where_they_cannot_promise():
    rng = np.random.default_rng(0)
    score = rng.random(3000) ** 8
    fraud = rng.random(3000) < score
    would_block = score > 0.3
    weight = np.where(would_block, 50.0 * (rng.random(3000) < 0.02), 1)
    outcomes = Outcomes.of(fraud & (weight > 0), np.ones(3000), None, [], weight=weight)
    policy = choose_policy(Goal(block_precision=0.8), HeldOut(score, outcomes))
    assert "about 80%" in policy.goal
    assert not policy.promised
    assert fraud[score >= policy.block_threshold].mean() == pytest.approx(0.8, abs=0.1)
