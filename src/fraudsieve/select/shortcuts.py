"""Which estimators have a quicker way to predict on many subsets than one fit for each."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn import preprocessing
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_class_weight

from fraudsieve.arrays import Flags, Floats
from fraudsieve.select.forest_shortcut import ForestShortcut
from fraudsieve.select.logistic_shortcut import LogisticShortcut
from fraudsieve.targets import fraud_label


class Shortcut(Protocol):
    """Predicts one fold's held-out rows as an estimator would, from any subset of the features."""

    cutoff: float
    """The score above which the estimator says fraud."""

    def predict(self, subsets: Sequence[Sequence[int]], tree_share: float = 1) -> Floats:
        """Score each held-out row for each subset. A forest grows `tree_share` of its trees."""


class ShortcutSpec(NamedTuple):
    """The shortcut for one class of estimators, and when it applies."""

    build: Callable[[Any, Floats, Flags, Floats, Floats], Shortcut]
    """Takes the estimator, training rows, their classes, held-out rows and the class weights."""
    supported_params: set[str]
    """All other parameters must have their defaults."""
    is_exact: bool
    """If not, rounding may lead the estimator elsewhere, and it fits the best subsets itself."""


_COMMON_PARAMS = {"random_state", "n_jobs", "verbose"}
_TREE_PARAMS = _COMMON_PARAMS | {"criterion", "max_depth", "max_features"}
_SHORTCUTS = {
    DecisionTreeClassifier: ShortcutSpec(
        ForestShortcut, _TREE_PARAMS | {"class_weight", "min_samples_leaf"}, is_exact=True
    ),
    RandomForestClassifier: ShortcutSpec(
        ForestShortcut, _TREE_PARAMS | {"n_estimators", "bootstrap"}, is_exact=True
    ),
    LogisticRegression: ShortcutSpec(
        LogisticShortcut, _COMMON_PARAMS | {"C", "tol", "max_iter", "class_weight"}, is_exact=False
    ),
}
# These treat each column alone, so one fit on all the columns serves every subset.
_COLUMN_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)


def final_estimator(estimator: Any) -> Any:
    """Return a pipeline's last step, or any other estimator itself."""
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def find_shortcut(estimator: Any) -> ShortcutSpec | None:
    """Return the shortcut that follows this estimator and all its parameters, if there is one."""
    classifier = final_estimator(estimator)
    spec = _SHORTCUTS.get(type(classifier))
    if spec is None:
        return None
    if any(type(step) not in _COLUMN_SCALERS for step in _earlier_steps(estimator)):
        return None
    if isinstance(getattr(classifier, "min_samples_leaf", 1), float):  # a share of the rows
        return None
    return spec if _changed_params(classifier) <= spec.supported_params else None


def prepare_shortcut(
    estimator: Any, matrix: Floats, labels: NDArray[Any], held_out: Floats
) -> Shortcut:
    """Set up an estimator's shortcut on one fold, which must have two classes and no blanks."""
    spec = find_shortcut(estimator)
    if spec is None:
        raise ValueError(f"{estimator!r} has no shortcut.")
    for step in _earlier_steps(estimator):
        scaler = clone(step).fit(matrix)
        matrix = np.asarray(scaler.transform(matrix))
        held_out = np.asarray(scaler.transform(held_out))

    classifier = final_estimator(estimator)
    classes = np.unique(labels)
    fraud_is_first = fraud_label(classes) == classes[0]
    class_weights = np.ones(2)
    if classifier.class_weight:
        class_weights = compute_class_weight(classifier.class_weight, classes=classes, y=labels)
    if fraud_is_first:
        class_weights = class_weights[::-1]

    fraud = labels == fraud_label(classes)
    shortcut = spec.build(classifier, matrix, fraud, held_out, class_weights)
    if fraud_is_first:  # scikit-learn gives a tie to the first class
        shortcut.cutoff = float(np.nextafter(shortcut.cutoff, -1))
    return shortcut


def _earlier_steps(estimator: Any) -> list[Any]:
    if isinstance(estimator, Pipeline):
        return [step for _, step in estimator.steps[:-1]]
    return []


def _changed_params(estimator: Any) -> set[str]:
    defaults = type(estimator)().get_params()
    return {
        name
        for name, value in estimator.get_params().items()
        if type(value) is not type(defaults[name]) or value != defaults[name]
    }
