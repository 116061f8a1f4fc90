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
from fraudsieve.models.network import HIDDEN_WIDTHS, Network
from fraudsieve.models.predictor import Predictor
from fraudsieve.models.recall_rule import RecallRule
from fraudsieve.targets import fraud_label


class _BinaryClassifier(ClassifierMixin, BaseEstimator):
    """A predictor under scikit-learn's contract, for any two labels."""

    classes_: NDArray[Any]
    predictor_: Predictor

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Numbers, with no missing values.
        y : array-like of shape (n_samples,)
            Two classes. The fraud is the one called "fraud", else the greater one.

        Returns
        -------
        self
        """
        matrix, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        n_classes = len(self.classes_)
        if n_classes != 2:
            described = "one class" if n_classes == 1 else f"{n_classes} classes"
            raise ValueError(f"Only binary classification is supported; y has {described}.")
        self.predictor_ = self._fit_predictor(matrix, labels == fraud_label(self.classes_))
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Give each row a score that ranks it, and is above 0 for the second of `classes_`."""
        matrix = self._validate_rows(X)
        margin = self.predictor_.predict(matrix)
        return margin if self._fraud_is_second() else -margin

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict each row's class."""
        is_second = self.decision_function(X) > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def _fit_predictor(self, matrix: Floats, fraud: Flags) -> Predictor:
        raise NotImplementedError

    def _validate_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def _fraud_is_second(self) -> bool:
        return bool(fraud_label(self.classes_) == self.classes_[1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


class RecallRuleClassifier(_BinaryClassifier):
    """Classify by five nearest neighbours and LDA, joined by a linear regression.

    With K and L for the labels from KNN and LDA, r for the regression's output and m for its mean
    over the training rows, the answer is:

    ============ ======= ===== =======
    `reading`    r < m   r = m r > m
    ============ ======= ===== =======
    "prose"      K and L K     K or L
    "pseudocode" no      no    K and L
    ============ ======= ===== =======

    As in the paper, the features are not scaled.

    Parameters
    ----------
    reading : {"prose", "pseudocode"}, default="prose"
        Which of the paper's two descriptions of the rule to follow.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The two classes, sorted. The fraud is the one called "fraud", else the greater one.
    predictor_ : RecallRule
        The fitted model, as plain arrays.

    Examples
    --------
    >>> X = [[x] for x in range(20)]
    >>> y = [0] * 14 + [1] * 6
    >>> RecallRuleClassifier().fit(X, y).predict([[3], [18]])
    array([0, 1])
    """

    predictor_: RecallRule

    def __init__(self, reading: str = "prose") -> None:
        self.reading = reading

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict each row's class. This is quicker than `decision_function`."""
        matrix = self._validate_rows(X)
        is_fraud = self.predictor_.says_fraud(matrix)
        is_second = is_fraud if self._fraud_is_second() else ~is_fraud
        return np.asarray(self.classes_[is_second.astype(int)])

    def _fit_predictor(self, matrix: Floats, fraud: Flags) -> RecallRule:
        check_choice("reading", self.reading, ("prose", "pseudocode"))
        return RecallRule.fit(matrix, fraud, prose=self.reading == "prose")


class DeepClassifier(_BinaryClassifier):
    """Classify by dense ReLU layers with batch normalisation, trained by plain SGD.

    Fitting standardises the features, and needs JAX from the `deep` extra. Predicting does not
    need JAX.

    Parameters
    ----------
    widths : sequence of int, default=(128, 64, 32, 16)
        How many units each hidden layer has.
    learning_rate : float, default=0.001
        The size of each step of gradient descent.
    batch_size : int, default=256
        How many rows each step sees.
    epochs : int, default=100
        How many passes are made over the rows.
    random_state : int, RandomState or None, default=0
        The seed for the first weights and the order of the rows.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The two classes, sorted. The fraud is the one called "fraud", else the greater one.
    predictor_ : Network
        The fitted model, as plain arrays.

    Examples
    --------
    >>> X = [[x] for x in range(20)]
    >>> y = [0] * 14 + [1] * 6
    >>> DeepClassifier(widths=[8], learning_rate=0.1).fit(X, y).predict([[3], [18]])
    array([0, 1])
    """

    def __init__(
        self,
        widths: Sequence[int] = HIDDEN_WIDTHS,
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
        """Estimate each row's chance of being in each of `classes_`."""
        margin = self.decision_function(X)
        return np.asarray(expit(np.column_stack([-margin, margin])))

    def _fit_predictor(self, matrix: Floats, fraud: Flags) -> Network:
        from fraudsieve.models.network_training import train_network  # imports JAX

        check_range("widths", min(self.widths, default=0), 1)
        check_range("learning_rate", self.learning_rate, 0)
        check_range("batch_size", self.batch_size, 2)
        check_range("epochs", self.epochs, 1)
        return train_network(
            matrix,
            fraud,
            widths=self.widths,
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            epochs=self.epochs,
            seed=check_random_state(self.random_state).randint(2**31 - 1),
        )
