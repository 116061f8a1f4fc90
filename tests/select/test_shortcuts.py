"""Each shortcut against the estimator that it stands in for."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from fraudsieve.select import ExhaustiveSelector, subset_scorer
from fraudsieve.select.scoring import FAST_METRICS, scorer_for
from fraudsieve.select.shortcuts import find_shortcut, prepare_shortcut

X, Y = make_classification(6000, 5, n_redundant=1, weights=[0.9], flip_y=0.03, random_state=0)
FIT = slice(4000)
HELD = slice(4000, None)
SUBSETS = [subset for size in range(1, 6) for subset in combinations(range(5), size)]


@pytest.fixture
def shortcut_at_any_size(monkeypatch):
    monkeypatch.setattr(subset_scorer, "_MIN_SHORTCUT_WORK", 0)


@given(
    seed=st.integers(0, 99),
    rows=st.sampled_from([30, 800, 20_000]),
    share=st.sampled_from([0.02, 0.5, 0.97]),
    decimals=st.integers(0, 4),
    criterion=st.sampled_from(["gini", "entropy"]),
    min_samples_leaf=st.sampled_from([1, 1, 7]),
    class_weight=st.sampled_from([None, "balanced"]),
)
def test_a_split_is_as_pure_as_scikit_learns(seed, rows, share, decimals, **settings):
    rng = np.random.default_rng(seed)
    matrix = (rng.normal(size=(rows, 3)).clip(-0.5) * 3).round(decimals)
    labels = np.append([0, 1], rng.random(rows - 2) < share + 0.02 * np.sin(matrix[2:, 0]))
    stump = DecisionTreeClassifier(max_depth=1, **settings)
    ours = prepare_shortcut(stump, matrix, labels, matrix).predict([(0, 1, 2)])[0]
    theirs = stump.fit(matrix, labels).predict_proba(matrix)[:, 1]
    weights = 1 / np.bincount(labels)[labels] if settings["class_weight"] else None

    def impurity(shares):
        wrong = np.abs(labels - shares)
        loss = wrong**2 if settings["criterion"] == "gini" else -np.log1p(-wrong)
        return np.average(loss, weights=weights)

    assert impurity(ours) == pytest.approx(impurity(theirs), rel=1e-9)


@pytest.mark.parametrize("settings", [{}, {"max_depth": 5, "min_samples_leaf": 20}])
def test_a_whole_tree_is_one_that_scikit_learn_grows_with_some_seed(settings):
    """Its seed settles ties between features. A deep tree has too many, unless on one feature."""
    subsets = SUBSETS if settings else SUBSETS[:5]
    trees = [DecisionTreeClassifier(random_state=seed, **settings) for seed in range(30)]
    shares = prepare_shortcut(trees[0], X[FIT], Y[FIT], X[HELD]).predict(subsets)
    for subset, ours in zip(subsets, shares, strict=True):
        fits = (tree.fit(X[FIT, subset], Y[FIT]) for tree in trees)
        assert any(np.allclose(ours, fit.predict_proba(X[HELD, subset])[:, 1]) for fit in fits)


def test_a_subsets_forest_is_the_same_whichever_others_grow_beside_it():
    forests = prepare_shortcut(RandomForestClassifier(5, random_state=0), X[FIT], Y[FIT], X[HELD])
    alone = [forests.predict([subset])[0] for subset in SUBSETS]
    np.testing.assert_array_equal(forests.predict(SUBSETS), alone)


@pytest.mark.parametrize("settings", [{}, {"max_features": 0.7, "max_depth": 4}])
def test_a_forest_is_as_near_to_scikit_learns_as_another_seed_is(settings):
    forests = [RandomForestClassifier(20, random_state=seed, **settings) for seed in range(8)]
    ours = [
        prepare_shortcut(forest, X[FIT], Y[FIT], X[HELD]).predict([SUBSETS[-1]])[0]
        for forest in forests
    ]
    theirs = np.array(
        [forest.fit(X[FIT], Y[FIT]).predict_proba(X[HELD])[:, 1] for forest in forests]
    )
    across = np.abs(np.roll(ours, 1, axis=0) - theirs).mean()
    within = np.abs(np.roll(theirs, 1, axis=0) - theirs).mean()
    assert across == pytest.approx(within, rel=0.15)


@pytest.mark.usefixtures("shortcut_at_any_size")
@pytest.mark.parametrize("labels", [Y, np.where(Y, "fraud", "legit")])
@pytest.mark.parametrize("settings", [{}, {"C": 0.01, "class_weight": "balanced"}])
def test_a_logistic_search_gives_scikit_learns_scores(labels, settings):
    model = make_pipeline(StandardScaler(), LogisticRegression(**settings))
    selector = ExhaustiveSelector(model, cv=2).fit(X, labels)
    for subset in SUBSETS[::3]:
        expected = cross_val_score(model, X[:, subset], Y, cv=2, scoring="f1").mean()
        assert selector.scores_[subset] == pytest.approx(expected)


@pytest.mark.usefixtures("shortcut_at_any_size")
@pytest.mark.parametrize("scoring", ["recall", "roc_auc"])
def test_named_classes_and_a_scaler_that_gives_frames(scoring):
    tree = DecisionTreeClassifier(max_depth=2)
    model = make_pipeline(StandardScaler(), tree).set_output(transform="pandas")
    selector = ExhaustiveSelector(model, cv=2, scoring=scoring).fit(
        X[:, :1], np.where(Y, "fraud", "ok")
    )
    assert selector.best_score_ == pytest.approx(
        cross_val_score(tree, X[:, :1], Y, cv=2, scoring=scoring).mean()
    )


@pytest.mark.parametrize("scoring", FAST_METRICS)
def test_the_fast_metrics_are_the_scorers(scoring):
    tree = DecisionTreeClassifier(max_depth=5, random_state=0).fit(X[FIT], Y[FIT])
    quick = FAST_METRICS[scoring](tree.predict_proba(X[HELD])[:, 1], Y[HELD] == 1, 0.5)
    assert quick == pytest.approx(scorer_for(tree, scoring, Y)(tree, X[HELD], Y[HELD]))


@pytest.mark.usefixtures("shortcut_at_any_size")
def test_the_best_subsets_after_halving_have_whole_forests(monkeypatch):
    search = ExhaustiveSelector(RandomForestClassifier(50, max_depth=4, random_state=0), cv=2)
    whole = clone(search).fit(X, Y)
    monkeypatch.setattr(subset_scorer, "_HALVING_ROUNDS", ((0.1, 3),))
    halved = search.fit(X, Y)
    assert halved.scores_ != whole.scores_
    assert all(halved.scores_[subset] == whole.scores_[subset] for subset in halved.best_subsets_)
    assert halved.best_score_ == max(halved.scores_.values()) > whole.best_score_ - 0.01


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(ccp_alpha=0.1),
        DecisionTreeClassifier(min_samples_leaf=0.1),
        RandomForestClassifier(class_weight="balanced"),
        LogisticRegression(solver="liblinear"),
        make_pipeline(Normalizer(), LogisticRegression()),
    ],
)
def test_settings_that_no_shortcut_follows_get_none(estimator):
    assert find_shortcut(estimator) is None


@pytest.mark.usefixtures("shortcut_at_any_size")
def test_blanks_and_bad_parameters_reach_the_estimator():
    tree = DecisionTreeClassifier(random_state=0)
    blank = np.where(X > 2, np.nan, X)[:, :2]
    expected = cross_val_score(tree, blank, Y, cv=2, scoring="f1").mean()
    assert ExhaustiveSelector(tree, cv=2).fit(blank, Y).scores_[0, 1] == expected
    with pytest.raises(ValueError, match="criterion"):
        ExhaustiveSelector(DecisionTreeClassifier(criterion="guess")).fit(X, Y)
