import copy
from dataclasses import asdict
from datetime import date

import numpy as np
import pytest

import fraudsieve
from fraudsieve.decisions.decisions import Action, Decisions
from fraudsieve.durations import DAY
from fraudsieve.evaluation.business import business_case
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.settings import Costs

COSTS = Costs(review_cost=3, dispute_cost=15, block_cost=10, lost_margin=0.25)
NEW_YEAR = (date(2024, 1, 1) - date(1970, 1, 1)).days * DAY


def decided(action):
    action = np.array(action, np.int8)
    return Decisions(np.zeros(len(action)), np.zeros(len(action)), action)


def cost_of(action, fraud, amount):
    if action == Action.REVIEW:
        return 3
    if action == Action.BLOCK:
        return 0 if fraud else 10 + 0.25 * amount
    return amount + 15 if fraud else 0


def test_each_months_net_is_that_of_a_plain_loop():
    rng = np.random.default_rng(0)
    time = np.sort(NEW_YEAR + rng.integers(20 * DAY, 100 * DAY, 2000))
    fraud = rng.random(2000) < 0.2
    amount = np.where(rng.random(2000) < 0.05, np.nan, rng.uniform(1, 200, 2000))
    weight = rng.choice([1.0, 20.0], 2000)
    action = rng.integers(0, 3, 2000)
    outcomes = Outcomes.of(fraud, amount, time, [], weight=weight)
    case = business_case(decided(action), outcomes, COSTS, int(time[0]))

    nets = {}
    for row, money in enumerate(np.nan_to_num(amount)):
        month = str(time[row].astype("datetime64[us]"))[:7]
        gain = cost_of(Action.ALLOW, fraud[row], money) - cost_of(action[row], fraud[row], money)
        nets[month] = nets.get(month, 0) + weight[row] * gain
    assert {month.name: month.ledger.net for month in case.months} == pytest.approx(nets)
    assert case.total.net == pytest.approx(sum(nets.values()))
    assert case.total.reviews == weight[action == Action.REVIEW].sum()
    spans = [(month.days, month.is_part) for month in case.months]
    assert spans == [(11, True), (29, False), (31, False), (9, True)]


def test_times_without_a_calendar_go_by_thirty_days():
    time = np.array([29, 30, 59]) * DAY
    outcomes = Outcomes.of(np.ones(3, np.bool_), np.ones(3), time, [])
    case = business_case(decided([1, 1, 1]), outcomes, Costs(), 29 * DAY)
    months = [(month.name, month.is_part, month.ledger.net) for month in case.months]
    assert months == [("days 0 to 29", True, 1), ("days 30 to 59", False, 2)]


def test_a_good_customer_counts_once_however_often_it_is_blocked():
    fraud = np.array([0, 0, 0, 1, 0, 0, 0], np.bool_)
    customer = np.array([0, 0, 1, 2, 3, -1, -1], np.int32)
    decisions = decided([2, 2, 1, 2, 0, 2, 0])
    outcomes = Outcomes.of(fraud, np.full(7, 10.0), None, [], customer=customer)
    wrong = business_case(decisions, outcomes, COSTS).wrong_blocks
    assert (wrong.payments, wrong.money) == (3, 30)
    assert (wrong.customers, wrong.share_of_customers) == (2, 2 / 5)

    nameless = Outcomes.of(fraud, np.full(7, 10.0), None, [])
    assert business_case(decisions, nameless, COSTS).wrong_blocks.customers is None


def test_blocks_without_a_label_give_the_range_that_their_labels_allow():
    outcomes = Outcomes.of(
        np.array([True, False, False]), np.full(3, 100.0), None, [], customer=np.arange(3)
    )._replace(block_score=np.array([np.nan, np.nan, 0.75]))
    case = business_case(decided([1, 0, 2]), outcomes, COSTS)
    assert case.ranges.net == (112 - 35, 112 + 115)
    assert [wrong.customers for wrong in case.ranges.wrong_blocks] == [0, 1]
    assert case.total.net == 112 - 0.25 * 35 + 0.75 * 115


def test_costs_stay_with_a_model_whatever_its_goal(detector, tmp_path):
    priced = copy.copy(detector).set_goal(lowest_cost=True, **asdict(COSTS))
    priced.save(tmp_path)
    loaded = fraudsieve.load(tmp_path)
    assert loaded.model_.pipeline.name == priced.model_.pipeline.name
    assert loaded.summary_.policy.lowest_cost.costs == COSTS
    successor = fraudsieve.Detector.like(loaded)
    assert (successor.lowest_cost, successor.costs) == (True, COSTS)

    summary = loaded.set_goal(min_score=0.01, block_score=0.02).summary_
    case = summary.business
    assert case.costs == COSTS
    text = " ".join(str(summary).split())
    assert f"the net is {case.total.net:,.0f} over" in text
    assert f"{case.wrong_blocks.customers:,.0f} good customers were blocked" in text
    assert "promise" not in text
    for month in case.months:
        assert month.name in text


def test_evaluate_takes_costs_that_change_no_decision(detector, past, later):
    plain = detector.evaluate(later, history=past)
    priced = detector.evaluate(later, history=past, review_cost=2)
    assert priced.metrics.confusion == plain.metrics.confusion
    cost = plain.business.total.net - priced.business.total.net
    assert cost == pytest.approx(2 * plain.metrics.alerts)
    with pytest.raises(fraudsieve.InputError, match="`dispute_cost` takes a number"):
        detector.evaluate(later, dispute_cost=-1)
