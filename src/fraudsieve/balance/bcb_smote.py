"""BCB-SMOTE: Borderline-SMOTE within BIRCH clusters of the frauds."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState
from numpy.typing import NDArray
from sklearn.cluster import Birch
from sklearn.exceptions import ConvergenceWarning

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.balance.base import Resampled
from fraudsieve.balance.distance_space import DistanceSpace
from fraudsieve.balance.smote import SMOTE
from fraudsieve.balance.tomek import is_in_link
from fraudsieve.errors import check_range


class _FraudCluster(NamedTuple):
    members: Ints
    seeds: Ints


class BCBSMOTE(SMOTE):
    """Add frauds by Borderline-SMOTE within BIRCH clusters, which share the new rows by size.

    A fraud is a seed when at least half, but not all, of its `m_neighbors` nearest rows are
    genuine. A cluster with no seed, or with one member, leaves its share to the others. If that
    leaves none, all frauds are seeds of one cluster.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        How many rows each class is to have, as in imbalanced-learn. By default all the same.
    k_neighbors : int, default=5
        How many nearest frauds a fraud may be joined to. Fewer, if there are not so many.
    m_neighbors : int, default=5
        How many nearest rows decide whether a fraud is a seed.
    n_clusters : int, default=5
        The most clusters that BIRCH may make.
    categorical_features : list of int or str, default=None
        Positions or names of numeric columns that are categories. Text columns always are.
    random_state : int, RandomState or None, default=0
        The seed for the new rows.

    Attributes
    ----------
    sampling_strategy_ : dict
        How many rows were added to each class.
    seeds_ : ndarray
        The positions in X of the frauds from which new rows were made.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [7.0], [7.5], [9.0], [10.5]]
    >>> y = [0, 0, 0, 0, 0, 0, 1, 1, 1]
    >>> X_resampled, y_resampled = BCBSMOTE().fit_resample(X, y)
    >>> y_resampled
    [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    """

    seeds_: Ints

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: int = 5,
        m_neighbors: int = 5,
        n_clusters: int = 5,
        categorical_features: Sequence[int | str] | None = None,
        random_state: int | RandomState | None = 0,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            k_neighbors=k_neighbors,
            categorical_features=categorical_features,
            random_state=random_state,
        )
        self.m_neighbors = m_neighbors
        self.n_clusters = n_clusters

    def _new_points(
        self, space: DistanceSpace, y: NDArray[Any], members: Ints, count: int, random: RandomState
    ) -> Floats:
        check_range("m_neighbors", self.m_neighbors, 1)
        clusters = self._clusters_with_seeds(space, y, members)
        self.seeds_ = np.sort(np.concatenate([cluster.seeds for cluster in clusters]))

        cumulative_size = np.cumsum([len(cluster.members) for cluster in clusters])
        quotas = np.diff(cumulative_size * count // cumulative_size[-1], prepend=0)
        points = [
            self._interpolate(space, cluster, quota, random)
            for cluster, quota in zip(clusters, quotas, strict=True)
        ]
        return np.concatenate(points)

    def _clusters_with_seeds(
        self, space: DistanceSpace, y: NDArray[Any], members: Ints
    ) -> list[_FraudCluster]:
        is_seed = self._is_borderline(space, y, members)
        cluster_labels = self._cluster_labels(space.points[members])
        clusters = []
        for label in np.unique(cluster_labels):
            is_inside = cluster_labels == label
            cluster = _FraudCluster(members[is_inside], seeds=members[is_inside & is_seed])
            if len(cluster.members) > 1 and len(cluster.seeds) > 0:
                clusters.append(cluster)
        return clusters or [_FraudCluster(members, seeds=members)]

    def _is_borderline(self, space: DistanceSpace, y: NDArray[Any], members: Ints) -> Flags:
        neighbours = space.neighbours(members, min(self.m_neighbors, len(y) - 1))
        genuine_share = (y[neighbours] != y[members[0]]).mean(axis=1)
        return np.asarray((genuine_share >= 0.5) & (genuine_share < 1))

    def _cluster_labels(self, points: Floats) -> Ints:
        # A fixed radius would give one subcluster for each row when there are many columns.
        radius = max(0.6 * np.sqrt(points.var(axis=0).sum()), 1e-9)
        birch = Birch(threshold=radius, n_clusters=self.n_clusters)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer will do
            return np.asarray(birch.fit_predict(points))

    def _interpolate(
        self, space: DistanceSpace, cluster: _FraudCluster, count: int, random: RandomState
    ) -> Floats:
        """Make points between random seeds and their near neighbours in the cluster."""
        n_neighbours = min(self.k_neighbors, len(cluster.members) - 1)
        neighbours = space.neighbours(cluster.seeds, n_neighbours, among=cluster.members)
        seed = random.randint(len(cluster.seeds), size=count)
        neighbour = random.randint(n_neighbours, size=count)
        start = space.points[cluster.seeds[seed]]
        end = space.points[neighbours[seed, neighbour]]
        return start + random.uniform(size=(count, 1)) * (end - start)


class TomekBCBSMOTE(BCBSMOTE):
    """Drop the genuine member of each Tomek link, and then add frauds as `BCBSMOTE` does.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        How many rows each class is to have, as in imbalanced-learn. By default all the same.
    k_neighbors : int, default=5
        How many nearest frauds a fraud may be joined to. Fewer, if there are not so many.
    m_neighbors : int, default=5
        How many nearest rows decide whether a fraud is a seed.
    n_clusters : int, default=5
        The most clusters that BIRCH may make.
    categorical_features : list of int or str, default=None
        Positions or names of numeric columns that are categories. Text columns always are.
    random_state : int, RandomState or None, default=0
        The seed for the new rows.

    Attributes
    ----------
    sampling_strategy_ : dict
        How many rows were added to each class.
    seeds_ : ndarray
        The positions in X of the frauds from which new rows were made.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [7.0], [7.5], [9.0], [10.5]]
    >>> y = [0, 0, 0, 0, 0, 0, 1, 1, 1]
    >>> X_resampled, y_resampled = TomekBCBSMOTE().fit_resample(X, y)
    >>> y_resampled
    [0, 0, 0, 0, 0, 1, 1, 1, 1, 1]
    """

    def _fit_resample(self, X: NDArray[Any], y: NDArray[Any]) -> Resampled:
        space = DistanceSpace(X, y, self.is_category_, scale=True)
        kept = np.flatnonzero(space.is_minority | ~is_in_link(space, y))
        if np.unique(y[kept]).size < np.unique(y).size:  # a whole class would go
            kept = np.arange(len(y))
        self._set_sampling_strategy(y[kept])
        rows, labels = super()._fit_resample(X[kept], y[kept])
        if len(labels) > len(kept):
            self.seeds_ = kept[self.seeds_]
        return rows, labels
