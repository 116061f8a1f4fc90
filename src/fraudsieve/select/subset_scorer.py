"""Cross-validating subsets of the features: by a shortcut if there is one, else by a fit each."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from fraudsieve.arrays import Flags, Ints
from fraudsieve.kernels import batches
from fraudsieve.select.progress import SearchProgress
from fraudsieve.select.scoring import FastMetric, fast_metric_for, scorer_for
from fraudsieve.select.shortcuts import Shortcut, final_estimator, find_shortcut, prepare_shortcut
from fraudsieve.targets import fraud_label

Subset = tuple[int, ...]
"""The positions of some features, in rising order."""


class _HalvingRound(NamedTuple):
    tree_share: float
    n_kept: int


class _ShortcutFold(NamedTuple):
    shortcut: Shortcut
    held_out_fraud: Flags
    metric: FastMetric

    def score(self, subsets: list[Subset], tree_share: float) -> list[float]:
        return [
            self.metric(predicted, self.held_out_fraud, self.shortcut.cutoff)
            for predicted in self.shortcut.predict(subsets, tree_share)
        ]


_N_BEST = 5
_MIN_SHORTCUT_WORK = 1_000_000  # rows x fits: below this, compiling takes longer than it saves
_MAX_SHORTCUT_VALUE = 1e38  # the shortcuts work in 32 bits
_HALVING_ROUNDS = (
    _HalvingRound(tree_share=0.1, n_kept=256),
    _HalvingRound(tree_share=0.3, n_kept=64),
)
_MIN_HALVING_TREES = 50
_TASKS_PER_THREAD = 3
_MAX_TASK_SUBSETS = 64
_MAX_TASK_PREDICTIONS = 20_000_000  # subsets x held-out rows


class SubsetScorer:
    """Gives each subset of the features its mean score over the folds.

    Attributes
    ----------
    scores
        The latest score of each subset that has been scored.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: NDArray[Any],
        *,
        folds: Iterable[tuple[Ints, Ints]],
        scoring: Any,
        n_jobs: int | None,
        progress: SearchProgress,
    ) -> None:
        self.scores: dict[Subset, float] = {}
        self._estimated: set[Subset] = set()  # those whose score the estimator might not give
        self._estimator = estimator
        self._matrix = X
        self._labels = y
        self._folds = list(folds)
        self._scorer = scorer_for(estimator, scoring, y)
        self._n_threads = effective_n_jobs(n_jobs)
        self._progress = progress
        self._n_trees = getattr(final_estimator(estimator), "n_estimators", 1)

        spec = find_shortcut(estimator)
        metric = fast_metric_for(scoring)
        self._shortcut_is_exact = spec is not None and spec.is_exact
        self._shortcut_folds: list[_ShortcutFold] = []
        if spec and metric and self._data_suits_shortcut():
            self._shortcut_folds = self._prepare_shortcuts(metric)

    def score(self, subsets: Iterable[Subset]) -> None:
        """Score the subsets that have no score yet.

        Many forests are scored by successive halving: all grow a few trees, and only the best grow
        the rest.
        """
        pending = [subset for subset in dict.fromkeys(subsets) if subset not in self.scores]
        if not self._shortcut_folds:
            self._score_by_fitting(pending)
            return
        for tree_share, n_kept in _HALVING_ROUNDS:
            if self._n_trees >= _MIN_HALVING_TREES and len(pending) > 2 * n_kept:
                self._score_by_shortcut(pending, tree_share)
                self._estimated.update(pending)
                pending = self.ranked(pending)[:n_kept]
        self._score_by_shortcut(pending)
        if self._shortcut_is_exact:
            self._estimated.difference_update(pending)
        else:
            self._estimated.update(pending)

    def best_subsets(self) -> list[Subset]:
        """Return the best few subsets, best first, after replacing any estimate among them."""
        while True:
            best = self.ranked(self.scores)[:_N_BEST]
            estimated = sorted(self._estimated.intersection(best))
            if not estimated:
                return best
            if self._shortcut_is_exact:
                self._score_by_shortcut(estimated)
            else:
                self._score_by_fitting(estimated)
            self._estimated.difference_update(estimated)

    def ranked(self, subsets: Iterable[Subset]) -> list[Subset]:
        """Sort scored subsets best first. The smaller wins a tie, and NaN comes last."""

        def order(subset: Subset) -> tuple[float, int, Subset]:
            score = self.scores[subset]
            loss = math.inf if math.isnan(score) else -score
            return loss, len(subset), subset

        return sorted(subsets, key=order)

    def _data_suits_shortcut(self) -> bool:
        """Tell whether the search is large, on finite numbers, with two classes in every part."""
        matrix = self._matrix
        if not isinstance(matrix, np.ndarray):
            return False
        classes = np.unique(self._labels)
        n_fits = len(self._folds) * self._progress.max_subsets * self._n_trees
        if len(classes) != 2 or len(matrix) * n_fits < _MIN_SHORTCUT_WORK:
            return False
        fraud = self._labels == fraud_label(classes)
        parts = (fraud[rows] for fold in self._folds for rows in fold)
        if not all(part.any() and not part.all() for part in parts):
            return False
        return bool(-_MAX_SHORTCUT_VALUE < matrix.min() <= matrix.max() < _MAX_SHORTCUT_VALUE)

    def _prepare_shortcuts(self, metric: FastMetric) -> list[_ShortcutFold]:
        matrix = self._matrix
        labels = self._labels
        classes = np.unique(labels)
        # One tiny fit lets the estimator itself refuse bad parameters.
        clone(self._estimator).fit(np.zeros((2, matrix.shape[1])), classes)
        return [
            _ShortcutFold(
                prepare_shortcut(self._estimator, matrix[train], labels[train], matrix[held_out]),
                held_out_fraud=labels[held_out] == fraud_label(classes),
                metric=metric,
            )
            for train, held_out in self._folds
        ]

    def _score_by_shortcut(self, subsets: list[Subset], tree_share: float = 1) -> None:
        def mean_scores(task: list[Subset]) -> list[float]:
            by_fold = [fold.score(task, tree_share) for fold in self._shortcut_folds]
            return list(np.mean(by_fold, axis=0).tolist())

        n_held_out = max(len(fold.held_out_fraud) for fold in self._shortcut_folds)
        task_size = min(
            math.ceil(len(subsets) / (_TASKS_PER_THREAD * self._n_threads)),
            _MAX_TASK_SUBSETS,
            _MAX_TASK_PREDICTIONS // n_held_out,
        )
        # Subsets that agree on the first features go together, and so share the most nodes.
        ordered = sorted(subsets)
        tasks = [ordered[part] for part in batches(len(ordered), max(task_size, 1))]
        self._run(mean_scores, tasks)

    def _score_by_fitting(self, subsets: list[Subset]) -> None:
        def mean_scores(task: list[Subset]) -> list[float]:
            return [self._cross_validate(subset) for subset in task]

        self._run(mean_scores, [[subset] for subset in subsets])

    def _cross_validate(self, subset: Subset) -> float:
        take_rows = partial(_safe_indexing, _safe_indexing(self._matrix, list(subset), axis=1))
        scores = []
        for train, held_out in self._folds:
            fitted = clone(self._estimator).fit(take_rows(train), self._labels[train])
            scores.append(self._scorer(fitted, take_rows(held_out), self._labels[held_out]))
        return float(np.mean(scores))

    def _run(
        self, mean_scores: Callable[[list[Subset]], list[float]], tasks: list[list[Subset]]
    ) -> None:
        """Score the tasks on threads. An error or an interrupt drops those not yet started."""
        pool = ThreadPoolExecutor(self._n_threads)
        try:
            for task, scores in zip(tasks, pool.map(mean_scores, tasks), strict=True):
                self.scores.update(zip(task, scores, strict=True))
                self._progress.update(len(self.scores))
        finally:
            pool.shutdown(cancel_futures=True)
