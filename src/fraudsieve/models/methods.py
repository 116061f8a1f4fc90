"""The methods by which a detector can be trained. Each turns labelled rows into a predictor."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Ints, Matrix
from fraudsieve.kernels import CORES
from fraudsieve.models import boosted, tree_conversion
from fraudsieve.models.linear import LinearModel, fit_lda
from fraudsieve.models.neighbours import Neighbours
from fraudsieve.models.network import HIDDEN_WIDTHS
from fraudsieve.models.predictor import Predictor
from fraudsieve.models.recall_rule import RecallRule
from fraudsieve.models.trees import TreeEnsemble

GENUINE_ROWS = 50_000


class TrainingSet(NamedTuple):
    """Rows of features, and whether each is a fraud."""

    matrix: Matrix
    fraud: Flags

    def take(self, rows: Ints | slice) -> "TrainingSet":
        """Keep only these rows."""
        return TrainingSet(self.matrix[rows], self.fraud[rows])


class FitContext(NamedTuple):
    """What a method may use besides its training rows."""

    seed: int
    reading: str = "prose"
    """Which of the paper's two rules the recall rule follows."""
    validation: TrainingSet | None = None
    """Rows for early stopping."""
    previous: Predictor | None = None
    """A fit that stopped early, whose size a refit takes over."""
    is_rough: bool = True
    """Whether the fit serves only to measure and tune, and so may take longer steps."""
    quick: bool = False
    """Whether a small fit will do, as it does for scoring a subset of the features."""


class Method(NamedTuple):
    """A way to fit a predictor, and what it needs of its rows."""

    fit: Callable[[TrainingSet, FitContext], Predictor]
    scaled: bool = True
    """Whether it needs the features on one scale, and without blanks."""
    genuine_rows: int | None = GENUINE_ROWS
    """How many are worth its time, where that is more than ten for each fraud. None for all."""
    keeps_rows: bool = False
    """Whether the predictor holds its training rows."""
    search_estimator: Callable[[int], Any] | None = None
    """Makes, from a seed, a like estimator for which the selectors have a shortcut."""


# Libraries are imported where they are used: they are slow to import, and scoring needs none.


def _forest_estimator(seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(max_depth=60, n_jobs=CORES, random_state=seed)


def _tree_estimator(seed: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    # Pure leaves would leave only two scores to rank by.
    return DecisionTreeClassifier(min_samples_leaf=10, random_state=seed)


def _logistic_estimator(_seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(max_iter=1000)


def _fit_boosted(rows: TrainingSet, context: FitContext) -> Predictor:
    validation = context.validation
    if validation is not None:
        return boosted.fit_with_early_stopping(
            rows.matrix, rows.fraud, context.seed, validation.matrix, validation.fraud
        )
    if isinstance(context.previous, TreeEnsemble):
        n_trees = len(context.previous.roots)
        return boosted.fit(
            rows.matrix, rows.fraud, context.seed, n_trees, is_rough=context.is_rough
        )
    return boosted.fit_quickly(rows.matrix, rows.fraud, context.seed)


def _fit_forest(rows: TrainingSet, context: FitContext) -> Predictor:
    forest = _forest_estimator(context.seed).fit(rows.matrix, rows.fraud)
    return tree_conversion.from_sklearn(forest.estimators_)


def _fit_tree(rows: TrainingSet, context: FitContext) -> Predictor:
    tree = _tree_estimator(context.seed).fit(rows.matrix, rows.fraud)
    return tree_conversion.from_sklearn([tree])


def _fit_logistic(rows: TrainingSet, context: FitContext) -> Predictor:
    logistic = _logistic_estimator(context.seed).set_params(solver="newton-cholesky")
    return LinearModel.from_sklearn(logistic.fit(rows.matrix.astype(np.float64), rows.fraud))


def _fit_knn(rows: TrainingSet, _context: FitContext) -> Predictor:
    return Neighbours.fit(rows.matrix, rows.fraud)


def _fit_lda(rows: TrainingSet, _context: FitContext) -> Predictor:
    return fit_lda(rows.matrix, rows.fraud)


def _fit_recall_rule(rows: TrainingSet, context: FitContext) -> Predictor:
    return RecallRule.fit(rows.matrix, rows.fraud, prose=context.reading == "prose")


def _fit_deep(rows: TrainingSet, context: FitContext) -> Predictor:
    from fraudsieve.models.network_training import train_network  # imports JAX

    return train_network(
        rows.matrix,
        rows.fraud,
        widths=HIDDEN_WIDTHS,
        learning_rate=0.05 if context.quick else 0.001,
        batch_size=256,
        epochs=2 if context.quick else 100,
        seed=context.seed,
    )


METHODS = {
    "boosted": Method(_fit_boosted, scaled=False, genuine_rows=None),
    "forest": Method(_fit_forest, scaled=False, search_estimator=_forest_estimator),
    "tree": Method(_fit_tree, scaled=False, search_estimator=_tree_estimator),
    "logistic": Method(_fit_logistic, search_estimator=_logistic_estimator),
    "knn": Method(_fit_knn, keeps_rows=True),
    "lda": Method(_fit_lda),
    "recall-rule": Method(_fit_recall_rule, keeps_rows=True),
    "deep": Method(_fit_deep),
}
