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

from fraudsieve.arrays import Floats
from fraudsieve.select.forest_shortcut import Forests
from fraudsieve.select.logistic_shortcut import Logistic
from fraudsieve.targets import fraud_label


class Shortcut(Protocol):
    cutoff: float
    """The estimator says fraud above this."""

    def predict(self, subsets: Sequence[Sequence[int]], effort: float = 1) -> Floats:
        """A score for each subset and held-out row."""


class Kind(NamedTuple):
    make: Callable[..., Shortcut]
    free: set[str]
    """The parameters that it follows. All others must have their defaults."""
    is_exact: bool
    """Else rounding may lead the estimator itself elsewhere, and finalists are fitted with it."""


_ANY = {"random_state", "n_jobs", "verbose"}
_TREES = _ANY | {"criterion", "max_depth", "max_features"}
_KINDS = {
    DecisionTreeClassifier: Kind(Forests, _TREES | {"class_weight", "min_samples_leaf"}, True),
    RandomForestClassifier: Kind(Forests, _TREES | {"n_estimators", "bootstrap"}, True),
    LogisticRegression: Kind(Logistic, _ANY | {"C", "tol", "max_iter", "class_weight"}, False),
}
_BY_COLUMN = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)


def last_step(estimator: Any) -> Any:
    return estimator[-1] if isinstance(estimator, Pipeline) else estimator


def find_shortcut(estimator: Any) -> Kind | None:
    """Scalers may come first, since they treat each column alone."""
    last = last_step(estimator)
    kind = _KINDS.get(type(last))
    if kind is None or any(type(step) not in _BY_COLUMN for step in _scalers(estimator)):
        return None
    defaults = type(last)().get_params()
    changed = {name for name, value in last.get_params().items() if _differs(value, defaults[name])}
    is_share = isinstance(getattr(last, "min_samples_leaf", 1), float)
    return kind if changed <= kind.free and not is_share else None


def prepare_shortcut(
    estimator: Any, matrix: Floats, labels: NDArray[Any], held: Floats
) -> Shortcut:
    """For an estimator that has a `kind_of`, two classes in `labels`, and no blanks."""
    kind, last, classes = find_shortcut(estimator), last_step(estimator), np.unique(labels)
    assert kind is not None
    for step in _scalers(estimator):
        scaler = clone(step).fit(matrix)
        matrix, held = np.asarray(scaler.transform(matrix)), np.asarray(scaler.transform(held))
    weights = np.ones(2)
    if last.class_weight:
        weights = compute_class_weight(last.class_weight, classes=classes, y=labels)
    is_first = fraud_label(classes) == classes[0]
    fraud = labels == fraud_label(classes)
    made = kind.make(last, matrix, fraud, held, weights[::-1] if is_first else weights)
    if is_first:  # scikit-learn gives a tie to the first class
        made.cutoff = float(np.nextafter(made.cutoff, -1))
    return made


def _scalers(estimator: Any) -> list[Any]:
    return [step for _, step in estimator.steps[:-1]] if isinstance(estimator, Pipeline) else []


def _differs(value: Any, default: Any) -> bool:
    return type(value) is not type(default) or bool(value != default)
