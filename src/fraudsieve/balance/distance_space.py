"""The space in which the samplers measure distances, and the way back from it to real rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.nearest import nearest

_MAX_BRUTE_FORCE_QUERIES = 1500  # for more, building a k-d tree pays


class DistanceSpace:
    """Rows as points. A blank stands at its column's median, and a category at its fraud rate.

    One axis for each category column, not one for each value, keeps memory bounded.

    Attributes
    ----------
    points
        One for each row, centred and, with `scale`, standardised.
    is_minority
        Whether each row is outside the largest class.
    """

    def __init__(
        self, rows: NDArray[Any], y: NDArray[Any], is_category: Flags, *, scale: bool
    ) -> None:
        classes, counts = np.unique(y, return_counts=True)
        self.is_minority: Flags = y != classes[counts.argmax()]
        self._rows = rows
        self._is_category = is_category

        points = _encode(rows, is_category, self.is_minority)
        self._is_blank = np.isnan(points)
        if self._is_blank.any():
            for i in np.flatnonzero(self._is_blank.any(axis=0)).tolist():
                is_blank = self._is_blank[:, i]
                points[is_blank, i] = 0 if is_blank.all() else np.median(points[~is_blank, i])

        self._mean = points.mean(axis=0)
        points -= self._mean
        self._deviation = np.ones(rows.shape[1])
        if scale:
            deviation = np.sqrt(np.einsum("ij,ij->j", points, points) / len(rows))
            self._deviation = np.where(deviation > 0, deviation, 1)
            points /= self._deviation
        self.points = points

    def neighbours(self, rows: Ints, count: int, among: Ints | None = None) -> Ints:
        """Find the nearest other rows of each of these, in the shape (len(rows), count)."""
        queries = self.points[rows]
        if among is None:
            neighbours = _nearest(self.points, queries, count + 1)
        else:
            neighbours = among[_nearest(self.points[among], queries, count + 1)]
        # A row is not always its own first neighbour: it may have exact copies.
        itself_last = np.argsort(neighbours == rows[:, None], axis=1, kind="stable")
        return np.take_along_axis(neighbours, itself_last[:, :count], axis=1)

    def to_rows(self, points: Floats, donors: Ints, is_whole: Flags) -> NDArray[Any]:
        """Make new rows at these points, with the categories and blanks of the nearest donor."""
        values = points * self._deviation + self._mean
        rows = values.astype(self._rows.dtype)
        rows[:, is_whole] = values[:, is_whole].round().astype(np.int64)
        if len(points) and (self._is_category.any() or self._is_blank[donors].any()):
            donor = donors[_nearest(self.points[donors], points, 1)[:, 0]]
            is_copied = self._is_category | self._is_blank[donor]
            rows = np.where(is_copied, self._rows[donor], rows)
        return np.asarray(rows)


def _encode(rows: NDArray[Any], is_category: Flags, is_minority: Flags) -> Floats:
    """Copy the rows as numbers, with each category replaced by its fraud rate."""
    if not is_category.any():
        return np.array(rows, np.float64, order="C")
    points = np.empty(rows.shape)
    for i, column in enumerate(rows.T):
        points[:, i] = _fraud_rates(column, is_minority) if is_category[i] else column
    return points


def _fraud_rates(column: NDArray[Any], is_minority: Flags) -> Floats:
    """Give each row its category's rate, smoothed by one more fraud at the overall rate."""
    if column.dtype == object:
        column = column.astype(str)
    _, codes = np.unique(column, return_inverse=True)
    rows_per_fraud = 1 / max(is_minority.mean(), 1e-9)
    rates = (np.bincount(codes, is_minority) + 1) / (np.bincount(codes) + rows_per_fraud)
    return np.asarray(rates[codes])


def _nearest(points: Floats, queries: Floats, count: int) -> Ints:
    if len(queries) > _MAX_BRUTE_FORCE_QUERIES:
        return nearest(points, queries, count)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points)
    return np.asarray(search.kneighbors(queries, return_distance=False))
