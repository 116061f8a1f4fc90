"""Tomek links: rows of different classes that are each other's nearest neighbour."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags
from fraudsieve.balance.distance_space import MixedSampler, Space


class TomekLinks(MixedSampler):
    """Drop the genuine member of each Tomek link.

    Every link has a fraud in it, so only the frauds' neighbours, and theirs, are looked for.

    Parameters
    ----------
    sampling_strategy
        The classes to drop rows from, as in imbalanced-learn. By default all but the rarest.
    scale
        Whether to standardise the columns first. imbalanced-learn's does not.
    categorical_features
        Positions or names of numeric columns that are categories. Text columns always are.

    >>> TomekLinks().fit_resample([[0], [1], [5], [6], [9]], [0, 0, 0, 1, 0])[0]
    [[0], [1], [6], [9]]
    """

    _sampling_type = "clean-sampling"
    _parameter_constraints: dict[str, Any] = {}  # noqa: RUF012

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

    def _fit_resample(self, X: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        linked = in_links(Space(X, y, self.is_category_, scale=self.scale), y)
        self.sample_indices_ = np.flatnonzero(~(linked & np.isin(y, list(self.sampling_strategy_))))
        return X[self.sample_indices_], y[self.sample_indices_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.sampler_tags.sample_indices = True
        return tags


def in_links(space: Space, y: NDArray[Any]) -> Flags:
    rare = np.flatnonzero(space.is_rare)
    nearest = space.neighbours(rare, 1)[:, 0]
    rare, nearest = rare[y[rare] != y[nearest]], nearest[y[rare] != y[nearest]]
    linked = np.zeros(len(y), np.bool_)
    if len(rare):
        mutual = space.neighbours(nearest, 1)[:, 0] == rare
        linked[rare[mutual]] = linked[nearest[mutual]] = True
    return linked
