"""Tomek links: rows of different classes that are each other's nearest neighbour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Ints
from fraudsieve.balance.base import MixedTypeSampler, Resampled
from fraudsieve.balance.distance_space import DistanceSpace


class TomekLinks(MixedTypeSampler):
    """Drop the genuine member of each Tomek link.

    Parameters
    ----------
    sampling_strategy : str, list or callable, default="auto"
        The classes to drop rows from, as in imbalanced-learn. By default all but the rarest.
    scale : bool, default=False
        Whether to standardise the columns first. imbalanced-learn's sampler does not.
    categorical_features : list of int or str, default=None
        Positions or names of numeric columns that are categories. Text columns always are.

    Attributes
    ----------
    sample_indices_ : ndarray
        The positions of the rows that were kept.

    Examples
    --------
    >>> X_resampled, y_resampled = TomekLinks().fit_resample([[0], [1], [5], [6]], [0, 0, 0, 1])
    >>> X_resampled
    [[0], [1], [6]]
    """

    _sampling_type = "clean-sampling"

    sample_indices_: Ints

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        scale: bool = False,
        categorical_features: Sequence[int | str] | None = None,
    ) -> None:
        self.sampling_strategy = sampling_strategy
        self.scale = scale
        self.categorical_features = categorical_features

    def _fit_resample(self, X: NDArray[Any], y: NDArray[Any]) -> Resampled:
        space = DistanceSpace(X, y, self.is_category_, scale=self.scale)
        is_dropped = is_in_link(space, y) & np.isin(y, list(self.sampling_strategy_))
        self.sample_indices_ = np.flatnonzero(~is_dropped)
        return X[self.sample_indices_], y[self.sample_indices_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def is_in_link(space: DistanceSpace, y: NDArray[Any]) -> Flags:
    """Tell for each row whether it is in a Tomek link.

    Every link has a minority row in it, so only their neighbours, and theirs, are searched for.
    """
    minority = np.flatnonzero(space.is_minority)
    nearest = space.neighbours(minority, 1)[:, 0]
    classes_differ = y[minority] != y[nearest]
    minority = minority[classes_differ]
    nearest = nearest[classes_differ]
    is_linked = np.zeros(len(y), np.bool_)
    if len(minority):
        is_mutual = space.neighbours(nearest, 1)[:, 0] == minority
        is_linked[minority[is_mutual]] = True
        is_linked[nearest[is_mutual]] = True
    return is_linked
