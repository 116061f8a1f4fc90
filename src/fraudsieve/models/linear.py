"""A weighted sum of the features: logistic regression, LDA or plain regression."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats
from fraudsieve.models.soundness import is_array


class LinearModel(NamedTuple):
    """A predictor whose margin is a weighted sum of the features."""

    weights: Floats
    """One for each feature, and then the intercept."""

    @classmethod
    def from_sklearn(cls, estimator: Any) -> "LinearModel":
        """Take the coefficients of a fitted linear estimator."""
        return cls(np.append(estimator.coef_, estimator.intercept_).astype(np.float64))

    def predict(self, matrix: NDArray[Any]) -> Floats:
        """Compute each row's margin."""
        return np.asarray(self.contributions(matrix).sum(axis=1) + self.weights[-1])

    def contributions(self, matrix: NDArray[Any]) -> Floats:
        """Multiply each feature by its weight."""
        return np.asarray(matrix * self.weights[:-1])

    def is_sound(self, width: int) -> bool:
        """Tell whether there is a finite weight for each of this many features."""
        if not is_array(self.weights, np.float64, (width + 1,)):
            return False
        return bool(np.isfinite(self.weights).all())


def fit_lda(matrix: NDArray[Any], fraud: Flags) -> LinearModel:
    """Fit LDA or, where nothing varies within a class, take the plane midway between the two."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # slow to import

    frauds = matrix[fraud]
    genuine = matrix[~fraud]
    if (frauds != frauds[0]).any() or (genuine != genuine[0]).any():
        lda = LinearDiscriminantAnalysis().fit(matrix.astype(np.float64), fraud)
        return LinearModel.from_sklearn(lda)
    weights = frauds[0] - genuine[0]
    if weights.any():
        intercept = -(weights @ (frauds[0] + genuine[0]) / 2)
    else:  # all rows are alike, so only the classes' sizes are left to go by
        intercept = np.log(len(frauds) / len(genuine))
    return LinearModel(np.append(weights, intercept).astype(np.float64))
