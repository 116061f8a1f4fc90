import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn import over_sampling, under_sampling
from imblearn.utils.estimator_checks import estimator_checks_generator
from sklearn.datasets import make_classification

from fraudsieve import InputError
from fraudsieve.balance import BCBSMOTE, SMOTE, TomekBCBSMOTE, TomekLinks

OVERSAMPLERS = [SMOTE, BCBSMOTE, TomekBCBSMOTE]


@pytest.fixture(scope="module")
def table():
    return make_classification(2000, 5, weights=[0.92], flip_y=0.05, random_state=0)


CHECKS = [
    check for kind in (*OVERSAMPLERS, TomekLinks) for check in estimator_checks_generator(kind())
]


@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_imbalanced_learns_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("strategy", ["auto", "all"])
def test_tomek_links_are_imbalanced_learns(table, strategy):
    ours, _ = TomekLinks(sampling_strategy=strategy).fit_resample(*table)
    theirs, _ = under_sampling.TomekLinks(sampling_strategy=strategy).fit_resample(*table)
    assert len(ours) < 2000
    np.testing.assert_array_equal(ours, theirs)


def test_smote_is_imbalanced_learns_on_standardised_columns(table):
    matrix = (table[0] - table[0].mean(axis=0)) / table[0].std(axis=0)
    theirs = over_sampling.SMOTE(random_state=0).fit_resample(matrix, table[1])[0]
    np.testing.assert_allclose(SMOTE().fit_resample(matrix, table[1])[0], theirs, atol=1e-9)


def test_only_frauds_with_three_or_four_genuine_neighbours_of_five_are_seeds():
    # Islands of six rows, far apart: a fraud's five neighbours are the rest of its island.
    genuine = np.repeat(np.arange(7), 6)
    labels = (np.tile(np.arange(6), 7) >= genuine).astype(int)
    matrix = (100.0 * genuine + np.random.default_rng(0).random(42))[:, None]
    sampler = BCBSMOTE(n_clusters=1, sampling_strategy={1: 40})
    sampler.fit_resample(matrix, labels)
    assert sampler.seeds_.tolist() == np.flatnonzero(labels & np.isin(genuine, [3, 4])).tolist()


def test_clusters_share_the_quota_by_size_and_nothing_is_made_between_them():
    rng = np.random.default_rng(0)
    centres = np.repeat([0.0, 50, 0, 50], [300, 100, 90, 30])
    matrix = rng.normal(centres[:, None], size=(520, 2))
    labels = np.repeat([0, 1], [400, 120])
    made = BCBSMOTE(n_clusters=2).fit_resample(matrix, labels)[0][520:, 0]
    assert ((made < 10).sum(), (made > 40).sum()) == (210, 70)


def test_tomek_then_bcb_smote_drops_the_links_and_evens_the_classes(table):
    kept = TomekLinks(scale=True).fit_resample(*table)[1]
    assert np.bincount(TomekBCBSMOTE().fit_resample(*table)[1]).tolist() == [(kept == 0).sum()] * 2


@pytest.mark.parametrize("kind", OVERSAMPLERS)
@pytest.mark.parametrize("library", [pd, pl])
def test_new_rows_hold_real_categories_and_only_real_patterns_of_blanks(table, kind, library):
    matrix, labels = table
    shop = np.where(labels == 1, "s", "g") + (np.arange(2000) % 7).astype(str)
    size = np.where(np.arange(2000) % 7 == 0, np.nan, matrix[:, 1])
    frame = library.DataFrame({"x": matrix[:, 0], "shop": shop.tolist(), "size": size})
    made = np.asarray(kind().fit_resample(frame, labels)[0])[2000:]
    assert set(made[:, 1]) <= set(shop[labels == 1])
    assert np.isnan(made[:, 2].astype(float)).tolist() == (made[:, 1] == "s0").tolist()
    assert np.isfinite(made[:, 0].astype(float)).all()


@pytest.mark.parametrize("kind", OVERSAMPLERS)
def test_15000_categories_take_little_memory(kind):
    rng = np.random.default_rng(0)
    matrix = np.column_stack([np.arange(30_000) % 15_000, rng.normal(size=30_000)])
    labels = (rng.random(30_000) < 0.01).astype(int)
    tracemalloc.start()
    rows, new_labels = kind(categorical_features=[0]).fit_resample(matrix, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert set(rows[new_labels == 1, 0]) == set(matrix[labels == 1, 0])


@pytest.mark.parametrize("kind", OVERSAMPLERS)
def test_few_or_identical_frauds(table, kind):
    matrix = table[0].copy()
    first = np.arange(2000)
    assert np.isfinite(kind().fit_resample(matrix, (first < 3) * 1)[0]).all()
    matrix[:4] = matrix[0]
    rows, labels = kind().fit_resample(matrix, (first < 4) * 1)
    assert np.allclose(rows[labels == 1], matrix[0])
    with pytest.raises(InputError, match="has one"):
        kind().fit_resample(matrix, (first < 1) * 1)


@pytest.mark.parametrize("library", [pd, pl])
def test_whole_numbers_are_rounded_and_long_ones_keep_their_digits(table, library):
    matrix, labels = table
    ids = 4000123456789010001 + np.arange(2000)
    frame = library.DataFrame(
        {"id": ids, "flag": np.arange(2000) % 2} | dict(zip("abcde", matrix.T, strict=True))
    )
    rows, new_labels = SMOTE(categorical_features=["id"]).fit_resample(frame, labels)
    assert list(rows.dtypes) == list(frame.dtypes)
    assert set(rows["id"].to_list()) == set(ids.tolist())
    flags = rows["flag"].to_numpy()
    assert flags[new_labels == 1].mean() == pytest.approx(
        flags[:2000][labels == 1].mean(), abs=0.05
    )


def test_nullable_columns_and_arrays_of_objects(table):
    matrix, labels = table
    frame = pd.DataFrame(
        {"x": matrix[:, 0], "n": pd.array([1, 5, None, 9] * 500), "shop": ["a", "b"] * 1000}
    )
    assert SMOTE().fit_resample(frame, labels)[0].dtypes.equals(frame.dtypes)
    assert set(SMOTE().fit_resample(frame[["x", "shop"]].to_numpy(), labels)[0][:, 1]) == {"a", "b"}
