import itertools

import numpy as np
import pytest

from fraudsieve.decisions.decisions import Action
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.evaluation.thresholds import choose_policy
from fraudsieve.settings import Goal

PAYMENTS = 8
EVERY_CHOICE = np.array(list(itertools.product(Action, repeat=PAYMENTS)))


def one_day(seed, weight=None):
    rng = np.random.default_rng(seed)
    score = rng.beta(0.6, 0.6, PAYMENTS)
    amount = rng.lognormal(3, 1.5, PAYMENTS)
    outcomes = Outcomes.of(score > np.median(score), amount, None, [])
    return HeldOut(score, outcomes if weight is None else outcomes._replace(weight=weight))


def actions(goal, held_out):
    return choose_policy(goal, held_out).decide(held_out.score, held_out.outcomes.amount).action


@pytest.mark.parametrize("limit", [None, 0, 1, 3])
@pytest.mark.parametrize(("block_cost", "lost_margin"), [(10, 0.3), (0, 1), (40, 0), (0, 0)])
def test_no_other_choice_of_actions_costs_less(limit, block_cost, lost_margin):
    goal = Goal(
        lowest_cost=True,
        max_reviews_per_day=limit,
        review_cost=3,
        dispute_cost=15,
        block_cost=block_cost,
        lost_margin=lost_margin,
    )
    is_allowed = (EVERY_CHOICE == Action.REVIEW).sum(axis=1) <= (99 if limit is None else limit)
    if not (block_cost or lost_margin):
        is_allowed &= (EVERY_CHOICE != Action.BLOCK).all(axis=1)
    for seed in range(20):
        held_out = one_day(seed)
        score = held_out.score
        amount = held_out.outcomes.amount
        cost_by_action = np.array([
            score * (amount + 15),
            np.full(PAYMENTS, 3),
            (1 - score) * (block_cost + lost_margin * amount),
        ])  # fmt: skip
        costs = cost_by_action[EVERY_CHOICE[is_allowed], np.arange(PAYMENTS)].sum(axis=1)
        cheapest = EVERY_CHOICE[is_allowed][costs.argmin()]
        assert actions(goal, held_out).tolist() == cheapest.tolist()


def test_the_limit_counts_each_payment_by_its_weight():
    weight = np.full(PAYMENTS, 2.0)
    goal = Goal(lowest_cost=True, max_reviews_per_day=5)
    assert (actions(goal, one_day(0, weight)) == Action.REVIEW).sum() == 2
