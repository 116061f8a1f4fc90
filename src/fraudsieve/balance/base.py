"""What the samplers share: imbalanced-learn's contract, for tables with more than numbers."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from imblearn.base import BaseSampler
from imblearn.utils import check_sampling_strategy, check_target_type
from numpy.typing import NDArray
from sklearn.utils.validation import check_consistent_length, validate_data

from fraudsieve.arrays import Flags
from fraudsieve.errors import check_choice

Resampled = tuple[NDArray[Any], NDArray[Any]]
"""Rows and their classes."""


class MixedTypeSampler(BaseSampler):
    """A sampler that takes text, categories and blanks besides numbers."""

    _parameter_constraints: dict[str, Any] = {}  # noqa: RUF012

    categorical_features: Sequence[int | str] | None
    is_category_: Flags
    is_whole_: Flags
    """Whether each column holds whole numbers."""

    def fit_resample(self, X: Any, y: Any, **params: Any) -> Any:
        """Resample the rows.

        Parameters
        ----------
        X : array-like, pandas or Polars frame of shape (n_samples, n_features)
            The rows, which may have blanks, text and categories.
        y : array-like of shape (n_samples,)
            Their classes.

        Returns
        -------
        X_resampled, y_resampled
            The new rows, in the same kind of table as X, and their classes.
        """
        if isinstance(y, pl.Series):
            y = y.to_numpy()
        if not isinstance(X, pl.DataFrame):
            return super().fit_resample(X, y, **params)
        # imbalanced-learn takes every frame for a pandas one.
        rows, labels, _ = self._check_X_y(X, y)
        self._set_sampling_strategy(labels)
        rows, labels = self._fit_resample(rows, labels)
        columns = [
            pl.Series(name, values.tolist(), dtype, strict=False)
            for (name, dtype), values in zip(X.schema.items(), rows.T, strict=True)
        ]
        return pl.DataFrame(columns), labels

    def _set_sampling_strategy(self, labels: NDArray[Any]) -> None:
        self.sampling_strategy_ = check_sampling_strategy(
            self.sampling_strategy, labels, self._sampling_type
        )

    def _check_X_y(self, X: Any, y: Any, accept_sparse: None = None) -> tuple[Any, Any, bool]:
        """Turn the input into arrays, and note each column's type."""
        labels, is_one_hot = check_target_type(y, indicate_one_vs_all=True)
        if hasattr(X, "columns"):
            dtypes = [str(dtype).lower() for dtype in X.dtypes]
            if all("float" in dtype for dtype in dtypes):
                rows, labels = self._validate(X, labels, accept_sparse=True)
            else:
                validate_data(self, X, skip_check_array=True)
                rows = _as_objects(X)
                check_consistent_length(rows, labels)
        else:
            rows, labels = self._validate(X, labels, accept_sparse=False)
            dtypes = [_dtype_name(column) for column in rows.T]
        self.is_whole_ = np.array([dtype.startswith(("int", "uint")) for dtype in dtypes])
        self.is_category_ = np.array([not re.search("float|int", dtype) for dtype in dtypes])
        for position in self._declared_categories():
            self.is_category_[position] = True
        return rows, labels, is_one_hot

    def _validate(self, X: Any, labels: Any, *, accept_sparse: bool) -> tuple[Any, Any]:
        rows, labels = validate_data(
            self, X, labels, dtype=None, accept_sparse=accept_sparse, ensure_all_finite="allow-nan"
        )
        if hasattr(rows, "toarray"):  # from sparse pandas columns
            rows = rows.toarray()
        return rows, labels

    def _declared_categories(self) -> list[int]:
        """Find the positions of the columns that `categorical_features` names."""
        if self.categorical_features is None:
            return []
        names = list(getattr(self, "feature_names_in_", ()))
        positions = []
        for column in self.categorical_features:
            if isinstance(column, str):
                check_choice("categorical_features", column, names)
                positions.append(names.index(column))
            else:
                positions.append(column)
        return positions

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        tags.input_tags.allow_nan = True
        return tags


def _as_objects(frame: Any) -> NDArray[Any]:
    """Turn a frame into an array in which each cell keeps its type."""
    if isinstance(frame, pl.DataFrame):
        return np.array(frame.rows(), object)
    return np.asarray(frame.to_numpy(object, na_value=np.nan))


def _dtype_name(column: NDArray[Any]) -> str:
    """Name the type of an array's column. Objects are numbers unless one of them is text."""
    if column.dtype != object:
        return column.dtype.name
    return "text" if any(isinstance(cell, str) for cell in column) else "float"
