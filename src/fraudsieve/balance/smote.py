"""SMOTE: new frauds on the lines between real ones, in standardised space."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from imblearn import over_sampling
from numpy.random import RandomState
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from fraudsieve.arrays import Floats, Ints
from fraudsieve.balance.base import MixedTypeSampler, Resampled
from fraudsieve.balance.distance_space import DistanceSpace
from fraudsieve.errors import InputError, check_range


class SMOTE(MixedTypeSampler):
    """Add frauds between neighbouring real ones, by imbalanced-learn's SMOTE.

    A new row has the categories and the blanks of its nearest real fraud.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        How many rows each class is to have, as in imbalanced-learn. By default all the same.
    k_neighbors : int, default=5
        How many nearest frauds a fraud may be joined to. Fewer, if there are not so many.
    categorical_features : list of int or str, default=None
        Positions or names of numeric columns that are categories. Text columns always are.
    random_state : int, RandomState or None, default=0
        The seed for the new rows.

    Attributes
    ----------
    sampling_strategy_ : dict
        How many rows were added to each class.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [3.0], [4.0], [7.0], [7.5], [9.0], [10.5]]
    >>> y = [0, 0, 0, 0, 0, 0, 1, 1, 1]
    >>> X_resampled, y_resampled = SMOTE().fit_resample(X, y)
    >>> y_resampled
    [0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]
    """

    _sampling_type = "over-sampling"

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        k_neighbors: int = 5,
        categorical_features: Sequence[int | str] | None = None,
        random_state: int | RandomState | None = 0,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.k_neighbors = k_neighbors
        self.categorical_features = categorical_features
        self.random_state = random_state

    def _fit_resample(self, X: NDArray[Any], y: NDArray[Any]) -> Resampled:
        check_range("k_neighbors", self.k_neighbors, 1)
        space = DistanceSpace(X, y, self.is_category_, scale=True)
        random = check_random_state(self.random_state)
        rows = [X]
        labels = [y]
        for label, count in self.sampling_strategy_.items():
            if count == 0:
                continue
            members = np.flatnonzero(y == label)
            if len(members) < 2:
                raise InputError(
                    f"New rows are made between two real ones, and class {label} has one."
                )
            points = self._new_points(space, y, members, count, random)
            rows.append(space.to_rows(points, members, self.is_whole_))
            labels.append(np.full(count, label, y.dtype))
        return np.concatenate(rows), np.concatenate(labels)

    def _new_points(
        self, space: DistanceSpace, y: NDArray[Any], members: Ints, count: int, random: RandomState
    ) -> Floats:
        """Make `count` new points for the class that has these members."""
        label = y[members[0]]
        smote = over_sampling.SMOTE(
            sampling_strategy={label: len(members) + count},
            k_neighbors=min(self.k_neighbors, len(members) - 1),
            random_state=random,
        )
        points, _ = smote.fit_resample(space.points, y)
        return np.asarray(points[len(y) :])
