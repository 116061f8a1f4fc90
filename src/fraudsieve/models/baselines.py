"""The library classifiers that the papers measure against. They can be compared, but not saved."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from fraudsieve.arrays import Floats
from fraudsieve.kernels import CORES
from fraudsieve.models.methods import GENUINE_ROWS, FitContext, Method, TrainingSet

_CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "tree": DecisionTreeClassifier,
    "forest": ensemble.RandomForestClassifier,
    "extra trees": ensemble.ExtraTreesClassifier,
    "AdaBoost": ensemble.AdaBoostClassifier,
    "gradient boosting": ensemble.GradientBoostingClassifier,
    "LightGBM": lambda: LGBMClassifier(verbose=-1),
    "logistic": LogisticRegression,
    "LDA": LinearDiscriminantAnalysis,
    "QDA": lambda: QuadraticDiscriminantAnalysis(reg_param=1e-9, tol=0),  # columns may be collinear
    "naive Bayes": GaussianNB,
}


def baseline(name: str, seed: int, **settings: Any) -> Any:
    """Make a classifier with its library's defaults. The settings apply to the two forests."""
    classifier = _CLASSIFIERS[name]()
    if name in ("forest", "extra trees"):
        classifier.set_params(**({"n_jobs": CORES} | settings))
    if "random_state" in classifier.get_params():
        classifier.set_params(random_state=seed)
    return classifier


def as_method(name: str) -> Method:
    """Wrap a baseline as a method, so that it can be measured beside the others."""

    def fit(rows: TrainingSet, context: FitContext) -> _BaselinePredictor:
        classifier = baseline(name, context.seed)
        if name == "QDA":  # there may be more features than frauds
            classifier.set_params(solver="eigen", shrinkage=1e-3)
        return _BaselinePredictor(classifier.fit(rows.matrix.astype(np.float64), rows.fraud))

    return Method(fit, genuine_rows=10_000 if name == "gradient boosting" else GENUINE_ROWS)


class _BaselinePredictor(NamedTuple):
    """A fitted classifier as a predictor. It tames its margins by asinh, and gives no reasons."""

    classifier: Any

    def predict(self, matrix: NDArray[Any]) -> Floats:
        if hasattr(self.classifier, "decision_function"):
            return np.asarray(np.arcsinh(self.classifier.decision_function(matrix)))
        with np.errstate(divide="ignore"):
            log_odds = np.diff(self.classifier.predict_log_proba(matrix))[:, 0]
        return np.asarray(np.arcsinh(np.nan_to_num(log_odds, posinf=10, neginf=-10)))

    def contributions(self, matrix: NDArray[Any]) -> Floats:
        return np.zeros(matrix.shape)

    def is_sound(self, width: int) -> bool:
        return bool(self.classifier.n_features_in_ == width)
