import numpy as np
import pytest
from sklearn import metrics as sklearn

from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.held_out import hold_out
from fraudsieve.evaluation.histograms import histograms
from fraudsieve.evaluation.metrics import card_precision, measure

POLICY = Policy(goal="", threshold=0.7)


@pytest.mark.parametrize("digits", [1, 9])
def test_figures_agree_with_scikit_learn(digits):
    rng = np.random.default_rng(0)
    fraud, amount = rng.random(5000) < 0.05, rng.lognormal(3, 1, 5000)
    score = (0.8 * rng.random(5000) + 0.2 * fraud).round(digits)
    ours, alert = (
        measure(hold_out(score, fraud, amount, None, []), POLICY, timed=False, cards=None),
        score >= 0.7,
    )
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


def test_the_interval_widens_when_frauds_cluster():
    rng = np.random.default_rng(0)
    card = np.repeat(np.arange(1000, dtype=np.int32), 10)
    fraud = card < 30
    score = rng.normal(size=1000)[card] + 2.5 * fraud + 0.1 * rng.normal(size=len(card))
    apart, clustered = (
        np.ptp(
            measure(
                hold_out(score, fraud, None, None, entities), POLICY, timed=False, cards=None
            ).average_precision_interval
        )
        for entities in ([], [card])
    )
    assert clustered > 2 * apart


def test_a_large_merchant_is_not_one_attack():
    card, merchant = np.arange(4000, dtype=np.int32) // 2, np.zeros(4000, np.int32)
    rows = hold_out(np.zeros(4000), card < 40, None, None, [merchant, card])
    assert len(set(rows.cluster[rows.fraud])) == 40


def test_card_precision_drops_the_cards_already_caught():
    day = np.array([0, 0, 0, 0, 1, 1, 1])
    card = np.array([0, 0, 1, 2, 0, 1, 2], np.int32)
    score = np.array([0.9, 0.8, 0.7, 0.1, 0.9, 0.5, 0.4])
    fraud = np.array([0, 1, 0, 1, 1, 1, 1], bool)
    assert card_precision(score, fraud, day, card, k=2) == (1 / 2 + 2 / 2) / 2


def test_histograms_hold_every_row_once():
    matrix = np.column_stack([np.arange(100), [np.nan] * 25 + [1] * 75]).astype(np.float32)
    shares = histograms(matrix, {}).shares
    assert shares[0, :-1] == pytest.approx(0.05, abs=0.011)
    assert shares[1, [0, -1]].tolist() == [0.75, 0.25]
