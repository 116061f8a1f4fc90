"""The methods that `train --method` offers. Each turns labelled rows into a predictor."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fraudsieve.arrays import Flags, Ints, Matrix
from fraudsieve.kernels import CORES
from fraudsieve.models import boosted
from fraudsieve.models.linear import Linear
from fraudsieve.models.neighbours import Neighbours
from fraudsieve.models.network import WIDTHS
from fraudsieve.models.predictor import Predictor
from fraudsieve.models.recall_rule import RecallRule
from fraudsieve.models.trees import Forest, Trees

GENUINE_ROWS = 50_000


class TrainingSet(NamedTuple):
    matrix: Matrix
    fraud: Flags

    def take(self, rows: Ints | slice) -> "TrainingSet":
        return TrainingSet(self.matrix[rows], self.fraud[rows])


class Job(NamedTuple):
    seed: int
    reading: str = "prose"
    later: TrainingSet | None = None
    """Rows by which a method may decide when to stop."""
    like: Predictor | None = None
    """An earlier fit that did so."""
    rough: bool = False
    """A small fit on one core, to judge a subset of the features by."""


class Method(NamedTuple):
    fit: Callable[[TrainingSet, Job], Predictor]
    scaled: bool = True
    """Whether it needs the features on one scale, and without blanks."""
    genuine_rows: int | None = GENUINE_ROWS
    """How many are worth its time, where that is more than ten for each fraud. None for all."""
    keeps_rows: bool = False
    stand_in: Callable[[int], Any] | None = None
    """From a seed, an estimator for which the selectors have a shortcut. Else fits are rough."""


# Each imports its library itself: they are slow to import, and scoring does without them.


def _boosted(rows: TrainingSet, job: Job) -> Predictor:
    if job.later:
        return boosted.fit_until_no_gain(*rows, job.seed, *job.later)
    if isinstance(job.like, Trees):
        return boosted.fit(*rows, job.seed, len(job.like.roots))
    return boosted.fit_roughly(*rows, job.seed)


def _forest(seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(max_depth=60, n_jobs=CORES, random_state=seed)


def _tree(seed: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    # Pure leaves would leave only two scores to rank by.
    return DecisionTreeClassifier(min_samples_leaf=10, random_state=seed)


def _logistic(_: int, solver: str = "lbfgs") -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(solver=solver, max_iter=1000)


def _fit_logistic(rows: TrainingSet, job: Job) -> Predictor:
    exact = _logistic(job.seed, "newton-cholesky")
    return Linear.of(exact.fit(rows.matrix.astype(float), rows.fraud))


def _deep(rows: TrainingSet, job: Job) -> Predictor:
    from fraudsieve.models.network_training import train

    rate, epochs = (0.05, 2) if job.rough else (0.001, 100)
    return train(
        *rows, widths=WIDTHS, learning_rate=rate, batch_size=256, epochs=epochs, seed=job.seed
    )


METHODS = {
    "boosted": Method(_boosted, scaled=False, genuine_rows=None),
    "forest": Method(
        lambda rows, job: Forest.of(_forest(job.seed).fit(*rows).estimators_),
        scaled=False,
        stand_in=_forest,
    ),
    "tree": Method(
        lambda rows, job: Forest.of([_tree(job.seed).fit(*rows)]), scaled=False, stand_in=_tree
    ),
    "logistic": Method(_fit_logistic, stand_in=_logistic),
    "knn": Method(lambda rows, _: Neighbours.of(*rows), keeps_rows=True),
    "lda": Method(lambda rows, _: Linear.discriminant(*rows)),
    "recall-rule": Method(
        lambda rows, job: RecallRule.of(*rows, prose=job.reading == "prose"), keeps_rows=True
    ),
    "deep": Method(_deep),
}
