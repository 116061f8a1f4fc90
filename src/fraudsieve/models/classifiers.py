"""The papers' own classifiers, under scikit-learn's contract."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fraudsieve.arrays import Flags, Floats
from fraudsieve.errors import check_choice, check_range
from fraudsieve.models.network import WIDTHS, Network
from fraudsieve.models.predictor import Predictor
from fraudsieve.models.recall_rule import RecallRule
from fraudsieve.targets import fraud_label


class _Classifier(ClassifierMixin, BaseEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on X of shape (rows, features), with no missing values, and y of two classes.

        The fraud is the class called "fraud", else the greater one.
        """
        matrix, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        if (count := len(self.classes_)) != 2:
            found = "one class" if count == 1 else f"{count} classes"
            raise ValueError(f"Only binary classification is supported; y has {found}.")
        self.predictor_ = self._learn(matrix, labels == fraud_label(self.classes_))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """A score for each row that ranks them, and is above 0 for the second of `classes_`."""
        check_is_fitted(self)
        margin = self.predictor_.predict(validate_data(self, X, dtype=np.float64, reset=False))
        return margin if fraud_label(self.classes_) == self.classes_[1] else -margin

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def _learn(self, matrix: Floats, fraud: Flags) -> Predictor:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class RecallRuleClassifier(_Classifier):
    """Five nearest neighbours (K) and LDA (L), joined by a regression's output r and its mean m.

    ============ ======= ===== =======
    `reading`    r < m   r = m r > m
    ============ ======= ===== =======
    "prose"      K and L K     K or L
    "pseudocode" no      no    K and L
    ============ ======= ===== =======

    As in the paper, the features are not scaled.

    >>> X, y = [[x] for x in range(20)], [0] * 14 + [1] * 6
    >>> RecallRuleClassifier().fit(X, y).predict([[3], [18]])
    array([0, 1])
    """

    def __init__(self, reading: str = "prose") -> None:
        self.reading = reading

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        assert isinstance(self.predictor_, RecallRule)
        fraud = self.predictor_.answers(validate_data(self, X, dtype=np.float64, reset=False))
        is_second = fraud == (fraud_label(self.classes_) == self.classes_[1])
        return np.asarray(self.classes_[is_second.astype(int)])

    def _learn(self, matrix: Floats, fraud: Flags) -> RecallRule:
        check_choice("reading", self.reading, ("prose", "pseudocode"))
        return RecallRule.of(matrix, fraud, prose=self.reading == "prose")


class DeepClassifier(_Classifier):
    """Dense ReLU layers of these `widths` with batch normalisation, trained by plain SGD.

    Fitting needs JAX, from the `deep` extra, and standardises the features. Predicting does not
    need JAX.
    """

    def __init__(
        self,
        widths: Sequence[int] = WIDTHS,
        *,
        learning_rate: float = 0.001,
        batch_size: int = 256,
        epochs: int = 100,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.widths = widths
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.epochs = epochs
        self.random_state = random_state

    def predict_proba(self, X: ArrayLike) -> Floats:
        margin = self.decision_function(X)
        return np.asarray(expit(np.column_stack([-margin, margin])))

    def _learn(self, matrix: Floats, fraud: Flags) -> Network:
        from fraudsieve.models.network_training import train

        check_range("widths", min(self.widths, default=0), 1)
        check_range("learning_rate", self.learning_rate, 0)
        check_range("batch_size", self.batch_size, 2)
        check_range("epochs", self.epochs, 1)
        settings = self.get_params()
        seed = check_random_state(settings.pop("random_state")).randint(2**31 - 1)
        return train(matrix, fraud, seed=seed, **settings)
