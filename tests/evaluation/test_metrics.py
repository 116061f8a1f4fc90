import numpy as np
import pytest
from sklearn import metrics as sklearn

from fraudsieve.decisions.decisions import Action
from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.card_precision import card_precision
from fraudsieve.evaluation.histograms import histograms
from fraudsieve.evaluation.metrics import measure
from fraudsieve.evaluation.outcomes import Outcomes

POLICY = Policy(goal="", threshold=0.7)


def measured(score, fraud, amount, entities):
    outcomes = Outcomes.of(fraud, amount, None, entities)
    return measure(
        POLICY.decide(score, amount), outcomes, review_cost=None, timed=False, cards=None
    )


@pytest.mark.parametrize("digits", [1, 9])
def test_figures_agree_with_scikit_learn(digits):
    rng = np.random.default_rng(0)
    fraud, amount = rng.random(5000) < 0.05, rng.lognormal(3, 1, 5000)
    score = (0.8 * rng.random(5000) + 0.2 * fraud).round(digits)
    ours = measured(score, fraud, amount, [])
    alert = score >= 0.7
    assert ours.average_precision == pytest.approx(sklearn.average_precision_score(fraud, score))
    assert ours.roc_auc == pytest.approx(sklearn.roc_auc_score(fraud, score))
    for name in ("accuracy", "precision", "recall", "f1"):
        assert getattr(ours, name) == pytest.approx(getattr(sklearn, f"{name}_score")(fraud, alert))
    assert ours.money_caught == pytest.approx(
        sklearn.recall_score(fraud, alert, sample_weight=amount)
    )
    counts = ours.confusion
    assert sklearn.confusion_matrix(fraud, alert).tolist() == [
        [counts.true_negatives, counts.false_positives],
        [counts.false_negatives, counts.true_positives],
    ]
    low, high = ours.average_precision_interval
    assert low < ours.average_precision < high


def test_figures_follow_the_actions_and_not_the_scores():
    fraud = np.arange(100) < 10
    decisions = POLICY.decide(np.where(fraud, 0.9, 0.1), np.ones(100))
    decisions.action[:4] = Action.ALLOW
    decisions.action[50] = Action.BLOCK
    outcomes = Outcomes.of(fraud, np.ones(100), None, [])
    metrics = measure(decisions, outcomes, review_cost=None, timed=False, cards=None)
    assert (metrics.recall, metrics.alerts, metrics.blocked) == (0.6, 7, 1)


def test_the_interval_widens_when_frauds_cluster():
    rng = np.random.default_rng(0)
    card = np.repeat(np.arange(1000, dtype=np.int32), 10)
    fraud = card < 30
    score = rng.normal(size=1000)[card] + 2.5 * fraud + 0.1 * rng.normal(size=len(card))
    apart, clustered = (
        np.ptp(measured(score, fraud, np.ones(len(card)), entities).average_precision_interval)
        for entities in ([], [card])
    )
    assert clustered > 2 * apart


def test_a_large_merchant_is_not_one_attack():
    card, merchant = np.arange(4000, dtype=np.int32) // 2, np.zeros(4000, np.int32)
    rows = Outcomes.of(card < 40, np.ones(4000), None, [merchant, card])
    assert len(set(rows.cluster[rows.fraud])) == 40


def test_card_precision_drops_the_cards_already_caught():
    day = np.array([0, 0, 0, 0, 1, 1, 1])
    card = np.array([0, 0, 1, 2, 0, 1, 2], np.int32)
    score = np.array([0.9, 0.8, 0.7, 0.1, 0.9, 0.5, 0.4])
    fraud = np.array([0, 1, 0, 1, 1, 1, 1], bool)
    assert card_precision(score, fraud, np.ones(7), day, card, k=2) == (1 / 2 + 2 / 2) / 2


def test_histograms_hold_every_row_once():
    matrix = np.column_stack([np.arange(100), [np.nan] * 25 + [1] * 75]).astype(np.float32)
    shares = histograms(matrix, {}).shares
    assert shares[0, :-1] == pytest.approx(0.05, abs=0.011)
    assert shares[1, [0, -1]].tolist() == [0.75, 0.25]
