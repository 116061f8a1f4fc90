"""Oversamplers that make new frauds on the lines between real ones, in standardised space."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from imblearn import over_sampling
from imblearn.utils import check_sampling_strategy
from numpy.typing import NDArray
from sklearn.cluster import Birch
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from fraudsieve.arrays import Floats, Ints
from fraudsieve.balance.distance_space import MixedSampler, Space
from fraudsieve.balance.tomek import in_links
from fraudsieve.errors import InputError, check_range

Resampled = tuple[NDArray[Any], NDArray[Any]]


class SMOTE(MixedSampler):
    """imbalanced-learn's SMOTE. A new row has the categories and blanks of its nearest real fraud.

    Parameters
    ----------
    sampling_strategy
        How many rows each class is to have, as in imbalanced-learn. By default all the same.
    k_neighbors
        How many nearest frauds a fraud may be joined to. Fewer, if there are not so many.
    categorical_features
        Positions or names of numeric columns that are categories. Text columns always are.
    """

    _sampling_type = "over-sampling"
    _parameter_constraints: dict[str, Any] = {}  # noqa: RUF012

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: int = 5,
        categorical_features: Sequence[int | str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.k_neighbors = k_neighbors
        self.categorical_features = categorical_features
        self.random_state = random_state

    def _fit_resample(self, X: NDArray[Any], y: NDArray[Any]) -> Resampled:
        check_range("k_neighbors", self.k_neighbors, 1)
        space, random = (
            Space(X, y, self.is_category_, scale=True),
            check_random_state(self.random_state),
        )
        rows, labels = [X], [y]
        for label, count in self.sampling_strategy_.items():
            members = np.flatnonzero(y == label)
            if count and len(members) < 2:
                raise InputError(
                    f"New rows are made between two real ones, and class {label} has one."
                )
            if count:
                points = self._make(space, y, members, count, random)
                rows.append(space.as_rows(points, members, self.is_whole_))
                labels.append(np.full(count, label, y.dtype))
        return np.concatenate(rows), np.concatenate(labels)

    def _make(
        self,
        space: Space,
        y: NDArray[Any],
        members: Ints,
        count: int,
        random: np.random.RandomState,
    ) -> Floats:
        """`count` new points for the class of these rows."""
        wanted = {y[members[0]]: len(members) + count}
        neighbours = min(self.k_neighbors, len(members) - 1)
        smote = over_sampling.SMOTE(
            sampling_strategy=wanted, k_neighbors=neighbours, random_state=random
        )
        return np.asarray(smote.fit_resample(space.points, y)[0][len(y) :])


class BCBSMOTE(SMOTE):
    """Borderline-SMOTE within BIRCH clusters of the frauds, which share the new rows by size.

    A fraud is a seed when at least half, but not all, of its `m_neighbors` nearest rows are
    genuine. A cluster with no seed, or with one member, leaves its share to the others. If that
    leaves none, all frauds are seeds of one cluster. After fitting, `seeds_` holds their positions.

    Parameters
    ----------
    n_clusters
        The most clusters that BIRCH may make.

    The other parameters are those of `SMOTE`.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: int = 5,
        m_neighbors: int = 5,
        n_clusters: int = 5,
        categorical_features: Sequence[int | str] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy,
            k_neighbors=k_neighbors,
            categorical_features=categorical_features,
            random_state=random_state,
        )
        self.m_neighbors = m_neighbors
        self.n_clusters = n_clusters

    def _make(
        self,
        space: Space,
        y: NDArray[Any],
        members: Ints,
        count: int,
        random: np.random.RandomState,
    ) -> Floats:
        check_range("m_neighbors", self.m_neighbors, 1)
        around = space.neighbours(members, min(self.m_neighbors, len(y) - 1))
        genuine = (y[around] != y[members[0]]).mean(axis=1)
        is_seed = (genuine >= 0.5) & (genuine < 1)
        cluster = self._cluster(space.points[members])
        groups = [
            (members[cluster == c], members[(cluster == c) & is_seed]) for c in np.unique(cluster)
        ]
        groups = [(kin, seeds) for kin, seeds in groups if len(kin) > 1 and len(seeds)]
        groups = groups or [(members, members)]
        self.seeds_ = np.sort(np.concatenate([seeds for _, seeds in groups]))

        sizes = np.cumsum([0, *(len(kin) for kin, _ in groups)])
        points = []
        for (kin, seeds), quota in zip(groups, np.diff(sizes * count // sizes[-1]), strict=True):
            partners = space.neighbours(seeds, min(self.k_neighbors, len(kin) - 1), among=kin)
            seed, partner = (random.randint(size, size=quota) for size in partners.shape)
            start, end = space.points[seeds[seed]], space.points[partners[seed, partner]]
            points.append(start + random.uniform(size=(quota, 1)) * (end - start))
        return np.concatenate(points)

    def _cluster(self, points: Floats) -> Ints:
        # A fixed radius would give one subcluster for each row when there are many columns.
        radius = max(0.6 * np.sqrt(points.var(axis=0).sum()), 1e-9)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer will do
            return np.asarray(
                Birch(threshold=radius, n_clusters=self.n_clusters).fit_predict(points)
            )


class TomekBCBSMOTE(BCBSMOTE):
    """Drop the genuine member of each Tomek link, then do as `BCBSMOTE` does."""

    def _fit_resample(self, X: NDArray[Any], y: NDArray[Any]) -> Resampled:
        space = Space(X, y, self.is_category_, scale=True)
        kept = np.flatnonzero(space.is_rare | ~in_links(space, y))
        if np.unique(y[kept]).size < np.unique(y).size:
            kept = np.arange(len(y))
        self.sampling_strategy_ = check_sampling_strategy(
            self.sampling_strategy, y[kept], self._sampling_type
        )
        resampled = super()._fit_resample(X[kept], y[kept])
        if len(resampled[1]) > len(kept):
            self.seeds_ = kept[self.seeds_]
        return resampled
