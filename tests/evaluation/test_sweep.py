import numpy as np
import pytest

from fraudsieve.decisions.decisions import NO_RULE
from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.business import business_case
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.evaluation.sweep import sweep
from fraudsieve.evaluation.thresholds import choose_policy
from fraudsieve.settings import Costs, Goal


@pytest.mark.parametrize(
    "goal",
    [
        Goal(),
        Goal(min_score=1, block_score=0.5),
        Goal(review_cost=5, block_score=0.8),
        Goal(lowest_cost=True, review_cost=5, block_cost=20),
    ],
)
@pytest.mark.parametrize("share_by_rules", [0, 0.2])
def test_every_pair_of_stops_gives_what_that_policy_does(goal, share_by_rules):
    rng = np.random.default_rng(0)
    score = rng.beta(0.3, 1.5, 400).round(2)  # so that scores and losses fall on the stops
    amount = rng.choice([np.nan, 0, 10, 50, 100], 400)
    outcomes = Outcomes.of(rng.random(400) < score, amount, None, [])._replace(
        weight=rng.choice([0.0, 1, 1, 5], 400), customer=rng.integers(-1, 90, 400, np.int32)
    )
    policy = choose_policy(goal, HeldOut(score, outcomes))
    rule = np.where(rng.random(400) < share_by_rules, rng.integers(0, 3, 400), NO_RULE)

    def decide(policy):
        """Each rule's number is that of its action."""
        by_model = policy.decide(score, outcomes.amount)
        if share_by_rules == 0:
            return by_model
        return by_model._replace(action=np.where(rule == NO_RULE, by_model.action, rule), rule=rule)

    own = decide(policy)
    result = sweep(own, outcomes, policy)
    assert result.at_start.payments == outcomes.weight[own.is_alert].sum()
    assert len(result.review_stops) > 10 < len(result.block_stops)

    for setting, row in zip(result.review_stops, result.alerts(), strict=True):
        review = {"review_cost" if result.by_expected_loss else "threshold": setting}
        for stop, alerts in zip(result.block_stops, row, strict=True):
            other = Policy(
                goal="", block_threshold=stop.score, typical_amount=policy.typical_amount, **review
            )
            decisions = decide(other)
            weight = outcomes.weight * decisions.is_alert
            frauds = weight * outcomes.fraud
            expected = (weight.sum(), frauds.sum(), frauds @ outcomes.money)
            assert (alerts.payments, alerts.frauds, alerts.money) == pytest.approx(expected)
            if setting == result.review_stops[0]:
                case = business_case(decisions, outcomes, Costs())
                assert (stop.payments, stop.wrong_blocks) == (case.total.blocks, case.wrong_blocks)
