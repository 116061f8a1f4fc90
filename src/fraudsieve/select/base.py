"""What the two searches share: scikit-learn's contract, and keeping the best subsets."""

import re
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, is_classifier
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import ClassifierTags, Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from fraudsieve.arrays import Flags
from fraudsieve.errors import InputError, check_range
from fraudsieve.select.progress import SearchProgress
from fraudsieve.select.scoring import needs_fraud_label
from fraudsieve.select.shortcuts import final_estimator
from fraudsieve.select.subset_scorer import Subset, SubsetScorer


class SubsetSearch(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """A search among subsets of the columns. Of subsets that score alike, the smaller wins."""

    estimator: Any
    cv: Any
    scoring: Any
    min_features: int
    max_features: int | None
    n_jobs: int | None
    verbose: bool

    scores_: dict[Subset, float]
    best_subsets_: list[Subset]
    best_score_: float

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for the best subset of the columns.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            The rows. They may have blanks, text and categories if the estimator takes those.
        y : array-like of shape (n_samples,)
            The classes. The fraud is the one called "fraud", else the greater one.
        groups : array-like of shape (n_samples,), default=None
            The rows' groups, for a `cv` that needs them.

        Returns
        -------
        self
        """
        if _is_mixed_frame(X):
            matrix, labels = validate_data(self, X, np.asarray(y), skip_check_array=True)
        else:  # whether blanks will do is for the estimator to say
            matrix, labels = validate_data(self, X, y, ensure_all_finite=False)
        sizes = self._subset_sizes()
        splitter = check_cv(self.cv, labels, classifier=is_classifier(self.estimator))
        self._check_params(sizes)
        scorer = SubsetScorer(
            self.estimator,
            matrix,
            labels,
            folds=splitter.split(matrix, labels, groups),
            scoring=self.scoring,
            n_jobs=self.n_jobs,
            progress=SearchProgress(self._max_scored(sizes), verbose=self.verbose),
        )
        uses_threads = self.n_jobs not in (None, 1)
        with threadpool_limits(1 if uses_threads else None):
            self._search(scorer, sizes)
            self.best_subsets_ = scorer.best_subsets()
        self.scores_ = scorer.scores
        self.best_score_ = self.scores_[self.best_subsets_[0]]
        if np.isnan(self.best_score_):
            raise InputError(f"The scoring {self.scoring!r} gave no number for any subset.")
        return self

    def _subset_sizes(self) -> range:
        largest = self.n_features_in_
        if self.max_features is not None:
            largest = min(self.max_features, largest)
        check_range("max_features", largest, 1)
        check_range("min_features", self.min_features, 1, largest)
        return range(self.min_features, largest + 1)

    def _check_params(self, sizes: range) -> None:
        """Refuse parameters with which this search cannot run."""
        raise NotImplementedError

    def _max_scored(self, sizes: range) -> int:
        """Count the subsets that the search scores at most."""
        raise NotImplementedError

    def _search(self, scorer: SubsetScorer, sizes: range) -> None:
        """Give the scorer the subsets to try."""
        raise NotImplementedError

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self, "best_subsets_")
        return np.isin(np.arange(self.n_features_in_), self.best_subsets_[0])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(final_estimator(self.estimator)).input_tags.allow_nan
        tags.target_tags.required = True
        if needs_fraud_label(self.scoring):
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _is_mixed_frame(X: Any) -> bool:
    """Tell whether X is a data frame that has columns other than numbers."""
    if not hasattr(X, "columns"):
        return False
    return not all(re.search("(?i)float|int|bool", str(dtype)) for dtype in X.dtypes)
