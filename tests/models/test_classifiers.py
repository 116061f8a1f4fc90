import itertools

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_moons
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fraudsieve.models import DeepClassifier, RecallRuleClassifier
from fraudsieve.models.neighbours import Neighbours
from fraudsieve.models.recall_rule import apply_rule
from fraudsieve.models.tree_conversion import from_sklearn


@pytest.fixture(scope="module")
def table():
    matrix, labels = make_classification(4000, 8, weights=[0.9], flip_y=0.05, random_state=0)
    return matrix[:3000], labels[:3000] == 1, matrix[3000:]


@parametrize_with_checks(
    [
        RecallRuleClassifier(),
        RecallRuleClassifier("pseudocode"),
        DeepClassifier((8,), learning_rate=0.1, epochs=60),
    ]
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_the_rules_two_truth_tables():
    # In the order (K, L) = 00, 01, 10, 11, for r below, at and above its mean.
    expected = {True: ["0001", "0011", "0111"], False: ["0000", "0000", "0001"]}
    knn, lda = np.array(list(itertools.product([False, True], repeat=2))).T
    for prose, rows in expected.items():
        answers = [apply_rule(knn, lda, np.full(4, excess), prose=prose) for excess in (-1, 0, 1)]
        assert ["".join(map(str, answer.astype(int))) for answer in answers] == rows


@pytest.mark.parametrize("reading", ["prose", "pseudocode"])
def test_the_rule_agrees_with_the_papers_loop_over_scikit_learn(table, reading):
    matrix, fraud, new = table
    knn = KNeighborsClassifier().fit(matrix, fraud * 1)
    lda = LinearDiscriminantAnalysis().fit(matrix, fraud * 1)
    regression = LinearRegression().fit(matrix, fraud * 1)
    mean = regression.predict(matrix).mean()

    def answer(by_knn, by_lda, output):
        if reading == "pseudocode":
            return 0 if by_knn == 0 or by_lda == 0 else int(output > mean)
        if (by_knn == 0 or by_lda == 0) and output < mean:
            return 0
        return 1 if (by_knn == 1 or by_lda == 1) and output > mean else by_knn

    expected = list(map(answer, knn.predict(new), lda.predict(new), regression.predict(new)))
    assert RecallRuleClassifier(reading).fit(matrix, fraud * 1).predict(new).tolist() == expected


def test_neighbours_votes_are_scikit_learns(table):
    matrix, fraud, new = table
    expected = KNeighborsClassifier().fit(matrix, fraud).predict_proba(new)[:, 1] * 5
    assert Neighbours.fit(matrix, fraud).votes(new).tolist() == expected.round().tolist()


def test_a_forests_votes_are_scikit_learns(table):
    matrix, fraud, new = table
    matrix = np.where(matrix > 1.5, np.nan, matrix).astype(np.float32)
    new = np.where(new > 1.5, np.nan, new).astype(np.float32)
    forest = RandomForestClassifier(7, min_samples_leaf=3, random_state=0).fit(matrix, fraud)
    ours = from_sklearn(forest.estimators_)
    assert ours.is_sound(width=8)
    np.testing.assert_allclose(ours.vote_share(new), forest.predict_proba(new)[:, 1])


def test_the_network_learns_a_curve_and_explains_by_its_slopes():
    matrix, labels = make_moons(3000, noise=0.15, random_state=0)
    matrix = 1000 * matrix + 50
    fitted = DeepClassifier(learning_rate=0.02, epochs=20).fit(matrix[:2000], labels[:2000])
    assert fitted.score(matrix[2000:], labels[2000:]) > 0.97
    network = fitted.predictor_
    rows = matrix[:20]
    slope = (network.predict(rows + np.array([1e-4, 0])) - network.predict(rows)) / 1e-4
    np.testing.assert_allclose(network.contributions(rows)[:, 0], slope * rows[:, 0], atol=1e-4)


def test_the_class_called_fraud_is_the_fraud(table):
    matrix, fraud, new = table
    rule = RecallRuleClassifier("pseudocode")
    by_number = rule.fit(matrix, fraud * 1).predict(new)
    by_name = rule.fit(matrix, np.where(fraud, "fraud", "legit")).predict(new)
    assert ((by_name == "fraud") == by_number).all()


def test_the_rule_takes_columns_that_do_not_vary_within_a_class(table):
    fraud = table[1]
    assert not RecallRuleClassifier().fit(np.ones((3000, 1)), fraud).predict([[1]]).any()
    assert RecallRuleClassifier().fit(fraud[:, None], fraud).predict([[0], [1]]).tolist() == [0, 1]
