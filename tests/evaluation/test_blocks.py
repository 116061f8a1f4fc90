"""Figures where blocked payments have no label: weights, ranges and comparisons."""

from itertools import product

import numpy as np
import pytest
from sklearn import metrics as sklearn

from fraudsieve.decisions.policy import Policy
from fraudsieve.durations import DAY, HOUR
from fraudsieve.evaluation.card_precision import card_precision
from fraudsieve.evaluation.metrics import measure
from fraudsieve.evaluation.model_comparison import compare_models
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.evaluation.segments import Segmentation, breakdowns
from fraudsieve.evaluation.thresholds import choose_policy
from fraudsieve.settings import Goal

POLICY = Policy(goal="", threshold=0.3)


def measured(score, outcomes):
    decisions = POLICY.decide(score, outcomes.amount)
    return measure(decisions, outcomes, review_cost=None, timed=False, cards=None)


def calibrated(rng, rows):
    score = 1 / (1 + np.exp(-rng.normal(-4, 4, rows)))
    return score, rng.random(rows) < score


def with_unknown(fraud, amount, is_blocked, score):
    outcomes = Outcomes.of(fraud & ~is_blocked, amount, None, [])
    return outcomes._replace(block_score=np.where(is_blocked, score, np.nan))


def with_let_through(fraud, amount, would_block, is_lucky, draw):
    sampled = would_block & is_lucky
    weight = np.where(would_block, sampled * would_block.sum() / sampled.sum(), 1)
    outcomes = Outcomes.of(fraud & (weight > 0), amount, None, [], weight=weight)
    return outcomes._replace(cluster=draw.astype(np.int32))


def test_weighted_figures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    score, fraud = calibrated(rng, 4000)
    score = score.round(2)
    amount = rng.lognormal(3, 1, 4000)
    outcomes = with_let_through(fraud, amount, score > 0.5, rng.random(4000) < 0.2, np.arange(4000))
    ours = measured(score, outcomes)
    for name in ("average_precision", "roc_auc", "accuracy", "precision", "recall", "f1"):
        predicted = score if name in ("average_precision", "roc_auc") else score >= 0.3
        theirs = getattr(sklearn, f"{name}_score")(fraud, predicted, sample_weight=outcomes.weight)
        assert getattr(ours, name) == pytest.approx(theirs)
    assert ours.money_caught == pytest.approx(
        sklearn.recall_score(fraud, score >= 0.3, sample_weight=outcomes.weight * amount)
    )


@pytest.mark.parametrize("block_score", [0.35, 0.9])
def test_intervals_hold_the_truth_with_one_draw_in_twenty_let_through(block_score):
    rng = np.random.default_rng(0)
    held = np.zeros(4)
    for _ in range(20):
        draw = np.repeat(np.arange(2000), 1 + rng.poisson(0.5, 2000))
        score, fraud = (values[draw] for values in calibrated(rng, 2000))
        amount = rng.lognormal(3, 1, len(draw))
        is_lucky = (rng.random(2000) < 0.05)[draw]
        would_block = score > block_score
        if (would_block & is_lucky).any():
            ours = measured(score, with_let_through(fraud, amount, would_block, is_lucky, draw))
        else:
            ours = measured(score, with_unknown(fraud, amount, would_block, score))
        truth = {
            "recall": sklearn.recall_score(fraud, score >= 0.3),
            "precision": fraud[score >= 0.3].mean(),
            "money_caught": amount[fraud & (score >= 0.3)].sum() / amount[fraud].sum(),
            "average_precision": sklearn.average_precision_score(fraud, score),
        }
        intervals = [getattr(ours, f"{name}_interval") for name in truth]
        held += [a <= true <= b for (a, b), true in zip(intervals, truth.values(), strict=True)]
    assert held.min() >= 18


@pytest.mark.parametrize("seed", range(3))
def test_ranges_are_those_of_all_possible_labels(seed):
    rng = np.random.default_rng(seed)
    score = rng.random(30)
    amount = rng.lognormal(3, 1, 30)
    fraud = rng.random(30) < score
    ranges = measured(score, with_unknown(fraud, amount, np.arange(30) < 6, score)).ranges
    alert = score >= 0.3
    figures = []
    for labels in product([False, True], repeat=6):
        fraud[:6] = labels
        money_caught = amount[fraud & alert].sum() / amount[fraud].sum()
        average_precision = sklearn.average_precision_score(fraud, score)
        figures.append([fraud[alert].mean(), alert[fraud].mean(), money_caught, average_precision])
    ours = [ranges.precision, ranges.recall, ranges.money_caught, ranges.average_precision]
    assert np.array(ours) == pytest.approx(np.quantile(figures, [0, 1], axis=0).T)


def test_a_comparison_favours_neither_the_model_that_blocked_nor_the_other():
    rng = np.random.default_rng(0)
    score, fraud = calibrated(rng, 3000)
    amount = np.ones(3000)
    outcomes = with_unknown(fraud, amount, score > 0.8, score)
    blocker = POLICY.decide(score, amount)
    forgetful = POLICY.decide(np.where(score > 0.8, 0.01, score), amount)
    forward = compare_models(forgetful, blocker, outcomes)
    backward = compare_models(blocker, forgetful, outcomes)
    assert (forward.promote, forward.turns_on_blocks, forward.new) == (False, True, None)
    assert forward.gain_interval[0] < 0 < forward.gain_interval[1]
    assert forward.gain_interval == pytest.approx(-np.flip(backward.gain_interval), abs=0.02)

    wiser = POLICY.decide(np.where(score > 0.8, score, (score + 0.7 * fraud) / 2), amount)
    assert compare_models(wiser, blocker, outcomes).promote
    assert not compare_models(blocker, wiser, outcomes).promote


def test_a_promise_rests_on_the_frauds_that_were_seen():
    score = np.linspace(0.99, 0.01, 1000)
    fraud = np.arange(1000) < 10
    outcomes = Outcomes.of(fraud, np.ones(1000), None, [], weight=np.where(fraud, 20.0, 1))
    assert choose_policy(Goal(recall=0.9), HeldOut(score, outcomes)).promised is False


def test_unknown_blocks_set_thresholds_but_promise_nothing():
    score, fraud = calibrated(np.random.default_rng(0), 20_000)
    amount = np.ones(20_000)
    known = choose_policy(Goal(recall=0.8), HeldOut(score, Outcomes.of(fraud, amount, None, [])))
    blocked = with_unknown(fraud, amount, score > 0.7, score)
    guessed = choose_policy(Goal(recall=0.8), HeldOut(score, blocked))
    assert (known.promised, guessed.promised) == (True, False)
    assert guessed.threshold == pytest.approx(known.threshold, abs=0.02)


def test_a_card_that_was_let_through_takes_the_places_of_the_blocked():
    score = np.array([0.9, 0.9, 0.9, 0.5, 0.1])
    fraud = np.array([0, 1, 0, 0, 1], bool)
    weight = np.array([0, 3.0, 0, 1, 1])
    card = np.arange(5, dtype=np.int32)
    assert card_precision(score, fraud, weight, np.zeros(5, int), card, k=4) == 3 / 4


@pytest.mark.parametrize(
    ("days", "unit", "first", "second", "in_first"),
    [(7, "day", "2025-01-01", "2025-01-02", 1), (30, "week", "2024-12-30", "2025-01-06", 97)],
)
def test_breakdowns_follow_the_calendar(days, unit, first, second, in_first):
    start = int(np.datetime64("2025-01-01T23:58", "us").astype(np.int64))
    time = start + np.arange(days * DAY // HOUR) * HOUR
    amount = np.ones(len(time))
    outcomes = Outcomes.of(amount == 0, amount, time, [])
    segmentation = Segmentation(start, {}, np.empty((0, len(time)), np.int8))
    periods = breakdowns(POLICY.decide(amount, amount), outcomes, segmentation)[unit]
    assert (periods[0].name, periods[1].name, periods[0].payments) == (first, second, in_first)
