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
from fraudsieve.select.scoring import OF_FRAUD
from fraudsieve.select.shortcuts import last_step
from fraudsieve.select.subset_scorer import SubsetScorer


class SubsetSearch(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """A search among subsets of the columns. Of subsets that score alike, the smaller wins."""

    estimator: Any
    cv: Any
    scoring: Any
    min_features: int
    max_features: int | None
    n_jobs: int | None
    verbose: bool

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search on X of shape (rows, features). `groups` goes to `cv`."""
        if hasattr(X, "columns") and not all(
            re.search("(?i)float|int|bool", str(t)) for t in X.dtypes
        ):
            matrix, labels = validate_data(self, X, np.asarray(y), skip_check_array=True)
        else:  # whether blanks will do is for the estimator to say
            matrix, labels = validate_data(self, X, y, ensure_all_finite=False)
        width = self.n_features_in_
        most = width if self.max_features is None else min(self.max_features, width)
        check_range("max_features", most, 1)
        check_range("min_features", self.min_features, 1, most)
        sizes = range(self.min_features, most + 1)
        folds = check_cv(self.cv, labels, classifier=is_classifier(self.estimator))
        scorer = SubsetScorer(
            self, matrix, labels, folds.split(matrix, labels, groups), self._most_tried(sizes)
        )
        with threadpool_limits(1 if self.n_jobs not in (None, 1) else None):
            self._search(scorer, sizes)
            self.best_subsets_ = scorer.finalists()
        self.scores_ = scorer.scores
        self.best_score_ = self.scores_[self.best_subsets_[0]]
        if np.isnan(self.best_score_):
            raise InputError(f"The scoring {self.scoring!r} gave no number for any subset.")
        return self

    def _most_tried(self, sizes: range) -> int:
        raise NotImplementedError

    def _search(self, scorer: SubsetScorer, sizes: range) -> None:
        raise NotImplementedError

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self, "best_subsets_")
        return np.isin(np.arange(self.n_features_in_), self.best_subsets_[0])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(last_step(self.estimator)).input_tags.allow_nan
        tags.target_tags.required = True
        if self.scoring in tuple(OF_FRAUD):
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
