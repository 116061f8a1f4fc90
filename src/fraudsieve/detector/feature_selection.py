"""`train --select`: a search that judges subsets by quick fits of the chosen method."""

import logging
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.errors import InputError
from fraudsieve.evaluation.results import Selection
from fraudsieve.models import boosted
from fraudsieve.models.methods import Job, Method, TrainingSet
from fraudsieve.models.predictor import Inputs
from fraudsieve.select import ExhaustiveSelector, GeneticSelector
from fraudsieve.select.base import SubsetSearch

EXHAUSTIVE_FEATURES = 10
_FRAUDS, _GENUINE = 1000, 4000  # the most rows of each class in one fit, or one judgement
_BLANK = -1e30  # below every feature's values, for trees that take no blanks

logger = logging.getLogger(__name__)


def select(
    search: str,
    method: Method,
    job: Job,
    earlier: TrainingSet,
    later: TrainingSet,
    names: list[str],
) -> tuple[Ints, Selection]:
    """The best columns when fitted on `earlier` and judged on `later`, and how they were found."""
    earlier, later = _few(earlier, job.seed), _few(later, job.seed)
    matrix, fraud = np.vstack([earlier.matrix, later.matrix]), np.append(earlier.fraud, later.fraud)
    spread = Inputs.of(earlier.matrix, np.arange(len(names)), scaled=True).spread
    searched = np.flatnonzero(np.isfinite(spread))  # the features that vary
    if len(searched) == 0:
        raise InputError("No feature varies in the rows to fit on, so there is none to select.")
    estimator = method.stand_in(job.seed) if method.stand_in else _Rough(method, job)
    cv = [np.split(np.arange(len(fraud)), [len(earlier.fraud)])]
    selector: SubsetSearch
    if search == "exhaustive":
        gains = boosted.cross_fit(*earlier, folds=3, seed=job.seed)[1][searched]
        searched = np.sort(searched[np.argsort(-gains, kind="stable")[:EXHAUSTIVE_FEATURES]])
        logger.info("Trying every subset of %s", ", ".join(names[i] for i in searched))
        selector = ExhaustiveSelector(estimator, cv=cv, scoring="best_f1")
    else:
        logger.info("Breeding subsets of %d features", len(searched))
        selector = GeneticSelector(estimator, cv=cv, random_state=job.seed)
    matrix = Inputs.of(earlier.matrix, searched, scaled=method.scaled)(matrix)
    selector.fit(
        np.nan_to_num(matrix.clip(_BLANK, -_BLANK), nan=_BLANK) if method.stand_in else matrix,
        fraud,
    )

    chosen = searched[selector.get_support()]
    by_size = [
        max(score for subset, score in selector.scores_.items() if len(subset) == size)
        for size in sorted(set(map(len, selector.scores_)))
    ]
    return chosen, Selection(
        search,
        searched=[names[i] for i in searched],
        chosen=[names[i] for i in chosen],
        subsets=len(selector.scores_),
        best_scores=getattr(selector, "history_", by_size),
    )


def _few(rows: TrainingSet, seed: int) -> TrainingSet:
    rng = np.random.default_rng(seed)
    limits = ((rows.fraud, _FRAUDS), (~rows.fraud, _GENUINE))
    taken = np.concatenate([rng.permutation(np.flatnonzero(kind))[:most] for kind, most in limits])
    return rows.take(rng.permutation(taken))


class _Rough(ClassifierMixin, BaseEstimator):
    def __init__(self, method: Method, job: Job) -> None:
        self.method, self.job = method, job

    def fit(self, X: Matrix, y: Flags) -> Self:
        self.classes_ = np.array([False, True])
        self.predictor_ = self.method.fit(
            TrainingSet(np.ascontiguousarray(X), y), self.job._replace(rough=True)
        )
        return self

    def decision_function(self, X: Matrix) -> Floats:
        return self.predictor_.predict(np.ascontiguousarray(X))

    def __sklearn_clone__(self) -> "_Rough":
        return _Rough(self.method, self.job)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
