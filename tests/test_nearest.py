import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from fraudsieve.models.neighbours import Neighbours
from fraudsieve.nearest import nearest

TABLES = {"seed": st.integers(0, 999), "rows": st.integers(6, 2000), "width": st.integers(1, 12)}


def tied_points(seed, rows, width):
    points = np.random.default_rng(seed).integers(-8, 8, (rows + 40, width)) * 1.0
    return points[40:], points[:40]


@given(**TABLES)
def test_the_tree_finds_points_as_near_as_a_full_search_does(seed, rows, width):
    points, queries = tied_points(seed, rows, width)
    distances = cdist(queries, points)
    to_neighbours = np.take_along_axis(distances, nearest(points, queries, 6), axis=1)
    np.testing.assert_array_equal(to_neighbours, np.sort(distances)[:, :6])


@given(**TABLES, every=st.sampled_from([2, 5, 300]))
def test_votes_are_those_of_a_full_search_that_gives_ties_to_the_genuine(seed, rows, width, every):
    points, queries = tied_points(seed, rows, width)
    fraud = np.arange(rows) % every == 0
    order = np.argsort(cdist(queries, points, "sqeuclidean") + fraud / 2)[:, :5]
    assert Neighbours.fit(points, fraud).votes(queries).tolist() == fraud[order].sum(1).tolist()
