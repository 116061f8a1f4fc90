import numpy as np
import pytest

from fraudsieve.models import boosted
from fraudsieve.models.tree_conversion import from_lightgbm


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(9000, 5)).round(1).astype(np.float32)
    fraud = matrix[:, 0] + matrix[:, 1] ** 2 + rng.normal(size=9000) > 3
    matrix[fraud & (rng.random(9000) < 0.3), 2] = np.nan
    booster = boosted._train(matrix, fraud, boosted._params(fraud, seed=0), n_trees=40)
    matrix[::9, 0] = np.nan  # a blank where training had none
    return booster, from_lightgbm(booster, 40), matrix


def test_the_walker_agrees_with_lightgbm(fitted):
    booster, trees, matrix = fitted
    np.testing.assert_allclose(trees.predict(matrix), booster.predict(matrix, raw_score=True))


def test_contributions_add_up_to_the_margin_and_name_the_causes(fitted):
    _, trees, matrix = fitted
    contributions = trees.contributions(matrix)
    start = trees.value[trees.roots].sum()
    np.testing.assert_allclose(start + contributions.sum(axis=1), trees.predict(matrix), atol=1e-9)
    assert set(np.abs(contributions).sum(axis=0).argsort()[:2]) == {3, 4}


def test_trees_that_would_leave_their_arrays_are_unsound(fitted):
    trees = fitted[1]
    assert trees.is_sound(width=5)
    assert not trees.is_sound(width=1)
    assert not trees._replace(left=trees.left + 1).is_sound(width=5)
