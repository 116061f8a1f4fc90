import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import Pipeline, make_pipeline
from mlxtend.feature_selection import ExhaustiveFeatureSelector
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fraudsieve.balance import BCBSMOTE, TomekLinks
from fraudsieve.models import DeepClassifier, RecallRuleClassifier
from fraudsieve.select import ExhaustiveSelector, GeneticSelector, progress

TREE = DecisionTreeClassifier(random_state=0)
ONE_FOLD = [(np.arange(2), np.arange(2))]


class Idle(BaseEstimator):
    def fit(self, X, y):
        return self


def planted_search(width=40, planted=frozenset({3, 11, 12, 25, 38}), **settings):
    """Each column holds its own position, so that the scorer sees which subset it is given."""

    def closeness(_, X, y):
        return -len(set(X[0]) ^ planted)

    selector = GeneticSelector(Idle(), cv=ONE_FOLD, scoring=closeness, n_jobs=1, **settings)
    return selector.fit(np.tile(np.arange(width), (2, 1)), [0, 1])


@parametrize_with_checks(
    [
        ExhaustiveSelector(TREE, cv=2, max_features=1, n_jobs=1),
        GeneticSelector(TREE, cv=2, population=3, generations=2, n_jobs=1),
    ]
)
def test_scikit_learns_contract(estimator, check):
    check(estimator)


def test_exhaustive_scores_are_mlxtends():
    matrix, labels = make_classification(400, 6, random_state=0)
    settings = {"min_features": 2, "max_features": 4, "scoring": "f1", "cv": 3}
    theirs = ExhaustiveFeatureSelector(TREE, print_progress=False, **settings).fit(matrix, labels)
    ours = ExhaustiveSelector(TREE, **settings).fit(matrix, labels)
    expected = {tried["feature_idx"]: tried["avg_score"] for tried in theirs.subsets_.values()}
    assert ours.scores_ == pytest.approx(expected)
    assert tuple(ours.get_support(indices=True)) == theirs.best_idx_


def test_forty_features_are_refused_with_the_count_and_the_remedy():
    with pytest.raises(ValueError, match=r"1,099,511,627,775 subsets.*max_features.*Genetic"):
        ExhaustiveSelector(TREE).fit(np.eye(40), [0, 1] * 20)


def test_groups_reach_the_splitter_and_progress_gives_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REPORTS", 0)
    selector = ExhaustiveSelector(TREE, cv=GroupKFold(2), scoring="accuracy", verbose=True)
    selector.fit(np.eye(8)[:, :2], [0, 1] * 4, groups=np.arange(8) // 4)
    assert "2 of 3 subsets, up to" in capsys.readouterr().err


@pytest.mark.parametrize("selection", ["tournament", "roulette", "rank", "fittest"])
def test_the_genetic_search_beats_random_search_with_as_many_fits(selection):
    for seed in range(3):
        bred = planted_search(selection=selection, random_state=seed)
        random = planted_search(population=len(bred.scores_), generations=1, random_state=seed)
        assert bred.best_score_ > random.best_score_
        assert bred.history_ == sorted(bred.history_)


def test_the_genetic_search_finds_planted_features_in_data():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(1500, 25))
    labels = matrix[:, [2, 9, 20]].sum(axis=1) + 0.3 * rng.normal(size=1500) > 2
    selector = GeneticSelector(LinearDiscriminantAnalysis(), cv=2, max_features=3)
    assert selector.fit(matrix, labels).get_support(indices=True).tolist() == [2, 9, 20]
    assert len(set(selector.best_subsets_)) == 5


def test_at_most_five_of_300_features_the_same_both_times():
    first = planted_search(width=300, max_features=5)
    second = planted_search(width=300, max_features=5)
    assert first.scores_ == second.scores_
    assert set(map(len, first.scores_)) <= {1, 2, 3, 4, 5}


@pytest.mark.parametrize("library", [np, pd, pl])
@pytest.mark.parametrize(
    "steps",
    [
        [TomekLinks(), ExhaustiveSelector(TREE, cv=2), RecallRuleClassifier()],
        [
            BCBSMOTE(),
            GeneticSelector(TREE, cv=2, population=4),
            DeepClassifier((8,), learning_rate=0.1),
        ],
    ],
)
def test_all_of_them_work_in_a_pipeline_and_a_grid_search(library, steps):
    matrix, labels = make_classification(
        300, 3, n_redundant=0, weights=[0.7], class_sep=2, random_state=0
    )
    table = matrix if library is np else library.DataFrame(dict(zip("abc", matrix.T, strict=True)))
    pipeline = Pipeline(list(zip(("balance", "select", "model"), steps, strict=True)))
    search = GridSearchCV(pipeline, {"select__min_features": [2, 3]}, cv=2, error_score="raise")
    assert search.fit(table, labels).score(table, labels) > 0.9


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("kind", [ExhaustiveSelector, GeneticSelector])
def test_categories_blanks_and_named_classes_reach_the_estimator(library, kind):
    rng = np.random.default_rng(0)
    shop = rng.choice(["a", "b", "c", "d"], 200)
    frame = library.DataFrame(
        {"noise": np.where(shop == "d", np.nan, rng.random(200)), "shop": shop.tolist()}
    )
    estimator = make_pipeline(
        OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), TREE
    )
    selector = kind(estimator, cv=2).fit(frame, np.where(shop == "a", "fraud", "legit"))
    assert (selector.get_feature_names_out().tolist(), selector.best_score_) == (["shop"], 1)
    assert selector.transform(frame).shape == (200, 1)
