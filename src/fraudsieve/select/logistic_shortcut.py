"""What scikit-learn's logistic regression would predict on each subset.

It takes the same L-BFGS steps on the same loss, and so stops where scikit-learn's does, converged
or not. The loss and its gradient come from one pass over the rows, which are kept in 32 bits
since reading them takes most of the time.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from fraudsieve.arrays import Flags, Floats, Ints, Matrix
from fraudsieve.kernels import summing_kernel

_BLOCK_ROWS = 512  # they stay in the nearest cache, and their likelihoods multiply safely


class LogisticShortcut:
    """Fits the logistic regressions of one fold. Their coefficients end with the intercept."""

    cutoff = 0.0

    def __init__(
        self, estimator: Any, matrix: Floats, fraud: Flags, held_out: Floats, class_weights: Floats
    ) -> None:
        self.estimator = estimator
        self.genuine = np.ascontiguousarray(matrix[~fraud].T, np.float32)
        self.frauds = np.ascontiguousarray(matrix[fraud].T, np.float32)
        self.genuine_weight, self.fraud_weight = class_weights
        self.total_weight = class_weights @ np.bincount(fraud)
        self.held_out = np.ascontiguousarray(held_out.T, np.float64)

    def predict(self, subsets: Sequence[Sequence[int]], tree_share: float = 1) -> Floats:
        """Return each subset's log-odds of fraud, for each held-out row."""
        n_features, n_held_out = self.held_out.shape
        margins = np.empty((len(subsets), n_held_out))
        for i, subset in enumerate(subsets):
            coefficients = self._fit(np.array(subset))
            weights = np.zeros(n_features)
            weights[list(subset)] = coefficients[:-1]
            margins[i] = weights @ self.held_out + coefficients[-1]
        return margins

    def _fit(self, subset: Ints) -> Floats:
        options = {
            "maxiter": self.estimator.max_iter,
            "gtol": self.estimator.tol,
            "maxls": 50,
            "ftol": 64 * np.finfo(float).eps,
        }
        start = np.zeros(len(subset) + 1)
        optimum = minimize(self._loss, start, (subset,), "L-BFGS-B", jac=True, options=options)
        return np.asarray(optimum.x)

    def _loss(self, coefficients: Floats, subset: Ints) -> tuple[float, Floats]:
        """Compute the mean log-loss with its L2 penalty, and the gradient of that."""
        gradient = coefficients / self.estimator.C
        gradient[-1] = 0  # the intercept has no penalty
        loss = gradient @ coefficients / 2
        loss += _class_loss(self.genuine, subset, coefficients, 1.0, self.genuine_weight, gradient)
        loss += _class_loss(self.frauds, subset, coefficients, -1.0, self.fraud_weight, gradient)
        return loss / self.total_weight, gradient / self.total_weight


@summing_kernel
def _class_loss(
    columns: Matrix,
    subset: Ints,
    coefficients: Floats,
    sign: float,
    weight: float,
    gradient: Floats,
) -> float:
    """Return the log-loss of one class's rows, and add its gradient to `gradient`.

    `sign` turns the log-odds of fraud into those of the wrong class, z. A row's loss is
    max(z, 0) + log(1 + exp(-|z|)), and a block takes one logarithm, of its rows' product.
    """
    loss = 0.0
    block = np.empty(_BLOCK_ROWS)  # first each row's z, and then its chance of the wrong class
    for start in range(0, columns.shape[1], _BLOCK_ROWS):
        size = min(_BLOCK_ROWS, columns.shape[1] - start)
        for i in range(size):
            block[i] = sign * coefficients[-1]
        for position, feature in enumerate(subset):
            factor = sign * coefficients[position]
            for i in range(size):
                block[i] += factor * columns[feature, np.uint64(start + i)]

        product = 1.0
        total_error = 0.0
        for i in range(size):
            wrong_log_odds = block[i]
            odds = _exp_of_minus(abs(wrong_log_odds))
            loss += wrong_log_odds if wrong_log_odds > 0 else 0.0
            product *= 1 + odds
            block[i] = (1.0 if wrong_log_odds > 0 else odds) / (1 + odds)
            total_error += block[i]
        loss += np.log(product)

        gradient[-1] += sign * weight * total_error
        for position, feature in enumerate(subset):
            total = 0.0
            for i in range(size):
                total += block[i] * columns[feature, np.uint64(start + i)]
            gradient[position] += sign * weight * total
    return weight * loss


@summing_kernel
def _exp_of_minus(x: float) -> float:
    """Compute exp(-x) to within 1e-10, since the library's exp has no vector form.

    It takes Taylor's series for exp(-x / 64), and squares that six times.
    """
    t = (x if x < 50 else 50.0) * (-1 / 64)
    value = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    for _ in range(6):
        value *= value
    return value
