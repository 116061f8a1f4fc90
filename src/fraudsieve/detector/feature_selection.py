"""Selecting a detector's features, by a search that scores subsets with quick fits."""

import logging
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.errors import InputError
from fraudsieve.evaluation.results import Selection
from fraudsieve.models import boosted
from fraudsieve.models.methods import FitContext, Method, TrainingSet
from fraudsieve.models.predictor import InputTransform, Predictor
from fraudsieve.select import ExhaustiveSelector, GeneticSelector
from fraudsieve.select.base import SubsetSearch

EXHAUSTIVE_FEATURES = 10
_MAX_FRAUDS = 1000  # among the training rows of a search, and again among its held-out rows
_MAX_GENUINE = 4000
_BLANK = -1e30  # below every feature's values, for shortcuts that take no blanks

logger = logging.getLogger(__name__)


def select_features(
    search: str,
    method: Method,
    context: FitContext,
    *,
    training: TrainingSet,
    held_out: TrainingSet,
    names: list[str],
) -> tuple[Ints, Selection]:
    """Find the columns on which the method scores best, and describe the search."""
    training = _sample(training, context.seed)
    held_out = _sample(held_out, context.seed)
    candidates = _varying_columns(training.matrix)
    if len(candidates) == 0:
        raise InputError("No feature varies in the rows to fit on, so there is none to select.")

    if method.search_estimator:
        estimator = method.search_estimator(context.seed)
    else:
        estimator = _QuickFitClassifier(method, context)
    fraud = np.append(training.fraud, held_out.fraud)
    one_fold = [np.split(np.arange(len(fraud)), [len(training.fraud)])]
    selector: SubsetSearch
    if search == "exhaustive":
        candidates = _most_useful(candidates, training, context.seed)
        logger.info("Trying every subset of %s", ", ".join(names[i] for i in candidates))
        selector = ExhaustiveSelector(estimator, cv=one_fold, scoring="best_f1")
    else:
        logger.info("Breeding subsets of %d features", len(candidates))
        selector = GeneticSelector(estimator, cv=one_fold, random_state=context.seed)

    inputs = InputTransform.fit(training.matrix, candidates, scaled=method.scaled)
    matrix = inputs.transform(np.vstack([training.matrix, held_out.matrix]))
    if method.search_estimator:
        matrix = np.nan_to_num(matrix.clip(_BLANK, -_BLANK), nan=_BLANK)
    selector.fit(matrix, fraud)

    chosen = candidates[selector.get_support()]
    return chosen, Selection(
        search,
        searched=[names[i] for i in candidates],
        chosen=[names[i] for i in chosen],
        subsets=len(selector.scores_),
        best_scores=_best_scores(selector),
    )


def _sample(rows: TrainingSet, seed: int) -> TrainingSet:
    """Draw a limited number of rows from each class, in random order."""
    rng = np.random.default_rng(seed)
    frauds = rng.permutation(np.flatnonzero(rows.fraud))[:_MAX_FRAUDS]
    genuine = rng.permutation(np.flatnonzero(~rows.fraud))[:_MAX_GENUINE]
    return rows.take(rng.permutation(np.append(frauds, genuine)))


def _varying_columns(matrix: Matrix) -> Ints:
    spread = InputTransform.fit(matrix, np.arange(matrix.shape[1]), scaled=True).spread
    return np.flatnonzero(np.isfinite(spread))


def _most_useful(columns: Ints, rows: TrainingSet, seed: int) -> Ints:
    """Keep the few columns from which small boosted models gain most."""
    _, gains = boosted.cross_fit(rows.matrix, rows.fraud, folds=3, seed=seed)
    best_first = np.argsort(-gains[columns], kind="stable")
    return np.sort(columns[best_first[:EXHAUSTIVE_FEATURES]])


def _best_scores(selector: SubsetSearch) -> list[float]:
    """List the best score after each generation, or else for each size of subset."""
    if isinstance(selector, GeneticSelector):
        return selector.history_
    sizes = sorted({len(subset) for subset in selector.scores_})
    return [
        max(score for subset, score in selector.scores_.items() if len(subset) == size)
        for size in sizes
    ]


class _QuickFitClassifier(ClassifierMixin, BaseEstimator):
    """A method's quick fit, as a classifier that the selectors can score."""

    classes_: Flags
    predictor_: Predictor

    def __init__(self, method: Method, context: FitContext) -> None:
        self.method = method
        self.context = context

    def fit(self, X: Matrix, y: Flags) -> Self:
        self.classes_ = np.array([False, True])
        rows = TrainingSet(np.ascontiguousarray(X), y)
        self.predictor_ = self.method.fit(rows, self.context._replace(quick=True))
        return self

    def decision_function(self, X: Matrix) -> Floats:
        return self.predictor_.predict(np.ascontiguousarray(X))

    def __sklearn_clone__(self) -> "_QuickFitClassifier":
        # scikit-learn would take the two named tuples for lists of estimators.
        return _QuickFitClassifier(self.method, self.context)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
