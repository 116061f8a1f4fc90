"""Scoring subsets over the folds: by a shortcut where there is one, else by one fit for each."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from fraudsieve.durations import SECOND, spell
from fraudsieve.kernels import batches
from fraudsieve.select.scoring import measure_for, scorer_for
from fraudsieve.select.shortcuts import find_shortcut, last_step, prepare_shortcut
from fraudsieve.targets import fraud_label

Subset = tuple[int, ...]

FINALISTS = 5
_WORTH_A_SHORTCUT = 1_000_000  # rows x fits: below this, compiling takes longer than it saves
_HEATS = ((0.1, 256), (0.3, 64))  # a share of a forest's trees, and how many subsets go on
_RACING_TREES = 50
_CELLS = 20_000_000  # subsets x held-out rows in one thread's task
_SECONDS_BETWEEN_REPORTS = 5

logger = logging.getLogger(__name__)


class SubsetScorer:
    """Gives each subset its mean score over the folds, and reports the time left."""

    def __init__(self, search: Any, X: Any, y: NDArray[Any], folds: Iterable[Any], most: int):
        self.search, self.X, self.y, self.folds, self.most = search, X, y, list(folds), most
        self.scorer = scorer_for(search.estimator, search.scoring, y)
        self.jobs = effective_n_jobs(search.n_jobs)
        self.trees = getattr(last_step(search.estimator), "n_estimators", 1)
        self.scores: dict[Subset, float] = {}
        self.estimated: set[Subset] = set()
        self.start = self.reported = time.monotonic()
        self.kind = find_shortcut(search.estimator)
        self.shortcuts = [
            (prepare_shortcut(search.estimator, X[fit], y[fit], X[held]), y[held] == self.fraud)
            for fit, held in (self.folds if self._has_shortcut() else ())
        ]

    def score(self, subsets: Iterable[Subset]) -> None:
        """Many forests race: all grow a few trees, and only the leaders grow the rest."""
        fresh = [subset for subset in dict.fromkeys(subsets) if subset not in self.scores]
        if not (self.shortcuts and self.kind):
            self._fit_each(fresh)
            return
        for effort, kept in _HEATS if self.trees >= _RACING_TREES else ():
            if len(fresh) > 2 * kept:
                self._predict_all(fresh, effort)
                self.estimated.update(fresh)
                fresh = self.ranked(fresh)[:kept]
        self._predict_all(fresh)
        (self.estimated.difference_update if self.kind.is_exact else self.estimated.update)(fresh)

    def finalists(self) -> list[Subset]:
        """The best subsets, best first, once none of their scores is an estimate."""
        while doubtful := self.estimated.intersection(best := self.ranked(self.scores)[:FINALISTS]):
            confirm = self._predict_all if self.kind and self.kind.is_exact else self._fit_each
            confirm(sorted(doubtful))
            self.estimated -= doubtful
        return best

    def ranked(self, subsets: Iterable[Subset]) -> list[Subset]:
        """Best first."""
        scores = self.scores
        return sorted(subsets, key=lambda s: (np.fmin(-scores[s], np.inf), len(s), s))

    def _has_shortcut(self) -> bool:
        X, y = self.X, self.y
        if self.kind is None or not isinstance(X, np.ndarray) or len(classes := np.unique(y)) != 2:
            return False
        self.fraud, self.measure = fraud_label(classes), measure_for(self.search.scoring)
        if len(y) * len(self.folds) * self.most * self.trees < _WORTH_A_SHORTCUT:
            return False
        parts = [y[rows] == self.fraud for fold in self.folds for rows in fold]
        if not self.measure or not all(part.any() and not part.all() for part in parts):
            return False
        # One tiny fit lets the estimator itself refuse bad parameters.
        rows = np.unique(y, return_index=True)[1]
        clone(self.search.estimator).fit(np.zeros((2, X.shape[1])), y[rows])
        return bool(-1e38 < X.min() <= X.max() < 1e38)

    def _predict_all(self, subsets: list[Subset], effort: float = 1) -> None:
        def work(some: list[Subset]) -> Sequence[float]:
            assert self.measure is not None
            by_fold = [
                [self.measure(line, fraud, way.cutoff) for line in way.predict(some, effort)]
                for way, fraud in self.shortcuts
            ]
            return list(np.mean(by_fold, axis=0).tolist())

        # Subsets that agree on the first features go together, and so share the most.
        subsets = sorted(subsets)
        held = max(len(fraud) for _, fraud in self.shortcuts)
        size = min(np.clip(-(-len(subsets) // (3 * self.jobs)), 1, 64), max(_CELLS // held, 1))
        self._run(work, [subsets[part] for part in batches(len(subsets), size)])

    def _fit_each(self, subsets: list[Subset]) -> None:
        def work(some: list[Subset]) -> Sequence[float]:
            X, y = _safe_indexing(self.X, list(some[0]), axis=1), self.y
            take, scores = partial(_safe_indexing, X), []
            for fit, held in self.folds:
                fitted = clone(self.search.estimator).fit(take(fit), y[fit])
                scores.append(self.scorer(fitted, take(held), y[held]))
            return [float(np.mean(scores))]

        self._run(work, [[subset] for subset in subsets])

    def _run(self, work: Callable[[list[Subset]], Sequence[float]], tasks: list[Any]) -> None:
        pool = ThreadPoolExecutor(self.jobs)
        try:
            for subsets, scores in zip(tasks, pool.map(work, tasks), strict=True):
                self.scores.update(zip(subsets, scores, strict=True))
                self._report()
        finally:
            pool.shutdown(cancel_futures=True)

    def _report(self) -> None:
        now, done = time.monotonic(), len(self.scores)
        if now - self.reported >= _SECONDS_BETWEEN_REPORTS:
            self.reported = now
            left = spell(round((now - self.start) / done * (self.most - done)) * SECOND)
            message = f"  {done:,} of {self.most:,} subsets, "
            message += f"up to {left} left" if done < self.most else "now checking the leaders"
            logger.info(message)
            if self.search.verbose:
                print(message, file=sys.stderr)
