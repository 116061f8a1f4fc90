"""The space in which the samplers measure distances, and the way back from it to real rows."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from imblearn.base import BaseSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_consistent_length, validate_data

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.errors import check_choice
from fraudsieve.nearest import nearest

_WORTH_A_TREE = 1500  # queries: fewer are quicker held against every row


class MixedSampler(BaseSampler):
    """A sampler that takes text, categories and blanks besides numbers."""

    categorical_features: Sequence[int | str] | None

    def fit_resample(self, X: Any, y: Any, **params: Any) -> Any:
        """Resample X of shape (rows, features) and y. The rows come back as the kind they were."""
        y = y.to_numpy() if isinstance(y, pl.Series) else y
        if not isinstance(X, pl.DataFrame):
            return super().fit_resample(X, y, **params)
        # imbalanced-learn takes every frame for a pandas one.
        rows, labels, _ = self._check_X_y(X, y)
        self.sampling_strategy_ = check_sampling_strategy(
            self.sampling_strategy, labels, self._sampling_type
        )
        rows, labels = self._fit_resample(rows, labels)
        columns = zip(X.schema.items(), rows.T, strict=True)
        return pl.DataFrame(
            [pl.Series(n, c.tolist(), dtype, strict=False) for (n, dtype), c in columns]
        ), labels

    def _check_X_y(self, X: Any, y: Any, accept_sparse: None = None) -> tuple[Any, Any, bool]:
        labels, one_hot = check_target_type(y, indicate_one_vs_all=True)
        is_frame = hasattr(X, "columns")
        dtypes = [str(dtype).lower() for dtype in X.dtypes] if is_frame else []
        if is_frame and not all("float" in dtype for dtype in dtypes):  # each cell keeps its type
            validate_data(self, X, skip_check_array=True)
            is_polars = isinstance(X, pl.DataFrame)
            rows = np.array(X.rows(), object) if is_polars else X.to_numpy(object, na_value=np.nan)
            check_consistent_length(rows, labels)
        else:
            rules = {"dtype": None, "accept_sparse": is_frame, "ensure_all_finite": "allow-nan"}
            rows, labels = validate_data(self, X, labels, **rules)
            rows = rows.toarray() if hasattr(rows, "toarray") else rows  # sparse pandas columns
        dtypes = dtypes or [
            "text"
            if rows.dtype == object and any(isinstance(c, str) for c in column)
            else rows.dtype.name
            for column in rows.T
        ]
        self.is_whole_ = np.array([dtype.startswith(("int", "uint")) for dtype in dtypes])
        numeric = "float|int" if is_frame else "float|int|object"
        self.is_category_ = np.array([not re.search(numeric, dtype) for dtype in dtypes])
        names = list(getattr(self, "feature_names_in_", ()))
        for given in () if self.categorical_features is None else self.categorical_features:
            if isinstance(given, str):
                check_choice("categorical_features", given, names)
            self.is_category_[names.index(given) if isinstance(given, str) else given] = True
        return rows, labels, one_hot

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = False, True
        return tags


class Space:
    """Rows as points. A blank stands at its column's median, and a category at its fraud rate.

    One axis for each category column, not one for each value, keeps memory bounded.
    """

    def __init__(
        self, rows: NDArray[Any], y: NDArray[Any], is_category: Flags, *, scale: bool
    ) -> None:
        self.rows, self.is_category = rows, is_category
        classes, counts = np.unique(y, return_counts=True)
        self.is_rare: Flags = y != classes[counts.argmax()]
        if is_category.any():
            self.points = np.empty(rows.shape)
            for i, column in enumerate(rows.T):
                self.points[:, i] = self._rates(column) if is_category[i] else column
        else:
            self.points = np.array(rows, np.float64, order="C")
        self.blank = np.isnan(self.points)
        for i in np.flatnonzero(self.blank.any(axis=0)).tolist() if self.blank.any() else ():
            filled = self.points[~self.blank[:, i], i]
            self.points[self.blank[:, i], i] = np.median(filled) if len(filled) else 0
        self.centre, self.spread = self.points.mean(axis=0), np.ones(rows.shape[1])
        self.points -= self.centre
        if scale:
            spread = np.sqrt(np.einsum("ij,ij->j", self.points, self.points) / len(rows))
            self.spread = np.where(spread > 0, spread, 1)
            self.points /= self.spread

    def neighbours(self, of: Ints, count: int, among: Ints | None = None) -> Ints:
        """The nearest other rows of each of these, in the shape (len(of), count)."""
        found = _nearest(
            self.points if among is None else self.points[among], self.points[of], count + 1
        )
        found = found if among is None else among[found]
        # A row is not always its own first neighbour: it may have exact copies.
        itself_last = np.argsort(found == of[:, None], axis=1, kind="stable")
        return np.take_along_axis(found, itself_last[:, :count], axis=1)

    def as_rows(self, points: Floats, kin: Ints, is_whole: Flags) -> NDArray[Any]:
        """New rows at these points, with the categories and blanks of the nearest row of `kin`."""
        exact = points * self.spread + self.centre
        rows = exact.astype(self.rows.dtype)
        rows[:, is_whole] = exact[:, is_whole].round().astype(np.int64)
        if len(points) and (self.is_category.any() or self.blank[kin].any()):
            donors = kin[_nearest(self.points[kin], points, 1)[:, 0]]
            rows = np.where(self.is_category | self.blank[donors], self.rows[donors], rows)
        return np.asarray(rows)

    def _rates(self, column: NDArray[Any]) -> Floats:
        codes = np.unique(
            column.astype(str) if column.dtype == object else column, return_inverse=True
        )[1]
        prior = 1 / max(self.is_rare.mean(), 1e-9)  # rows that hold one fraud
        return np.asarray(
            ((np.bincount(codes, self.is_rare) + 1) / (np.bincount(codes) + prior))[codes]
        )


def _nearest(points: Floats, queries: Floats, count: int) -> Ints:
    if len(queries) > _WORTH_A_TREE:
        return nearest(points, queries, count)
    search = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points)
    return np.asarray(search.kneighbors(queries, return_distance=False))
