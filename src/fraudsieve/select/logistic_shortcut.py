"""What scikit-learn's logistic regression would say on each subset.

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

_BLOCK = 512  # rows that stay in the nearest cache, and whose likelihoods multiply safely


class Logistic:
    """Logistic regressions on one fold."""

    cutoff = 0.0

    def __init__(
        self, estimator: Any, matrix: Floats, fraud: Flags, held: Floats, weights: Floats
    ) -> None:
        self.estimator, self.weights = estimator, weights
        self.classes = [np.ascontiguousarray(matrix[k].T, np.float32) for k in (~fraud, fraud)]
        self.total = weights @ np.bincount(fraud)
        self.held = np.ascontiguousarray(held.T, np.float64)

    def predict(self, subsets: Sequence[Sequence[int]], effort: float = 1) -> Floats:
        """Each subset's log-odds for each held-out row."""
        margins = np.empty((len(subsets), self.held.shape[1]))
        options = {"maxiter": self.estimator.max_iter, "gtol": self.estimator.tol}
        options |= {"maxls": 50, "ftol": 64 * np.finfo(float).eps}
        for margin, subset in zip(margins, map(np.array, subsets), strict=True):
            start = np.zeros(len(subset) + 1)
            line = minimize(self._loss, start, (subset,), "L-BFGS-B", jac=True, options=options).x
            margin[:] = np.bincount(subset, line[:-1], len(self.held)) @ self.held + line[-1]
        return margins

    def _loss(self, line: Floats, subset: Ints) -> tuple[float, Floats]:
        slope = line / self.estimator.C
        slope[-1] = 0
        loss = slope @ line / 2
        for columns, sign, weight in zip(self.classes, (1.0, -1.0), self.weights, strict=True):
            loss += _add_class(columns, subset, line, sign, weight, slope)
        return loss / self.total, slope / self.total


@summing_kernel
def _add_class(
    columns: Matrix, subset: Ints, line: Floats, sign: float, weight: float, slope: Floats
) -> float:
    """The log-loss of one class's rows. Its gradient is added to `slope`."""
    loss, room = 0.0, np.empty(_BLOCK)
    for start in range(0, columns.shape[1], _BLOCK):
        size = min(_BLOCK, columns.shape[1] - start)
        for i in range(size):
            room[i] = sign * line[-1]
        for n, feature in enumerate(subset):
            factor = sign * line[n]
            for i in range(size):
                room[i] += factor * columns[feature, np.uint64(start + i)]
        product, errors = 1.0, 0.0
        for i in range(size):
            wrong = room[i]  # the log-odds of the other class
            odds = _decay(abs(wrong))
            loss, product = loss + (wrong if wrong > 0 else 0.0), product * (1 + odds)
            room[i] = (1.0 if wrong > 0 else odds) / (1 + odds)
            errors += room[i]
        loss += np.log(product)
        slope[-1] += sign * weight * errors
        for n, feature in enumerate(subset):
            total = 0.0
            for i in range(size):
                total += room[i] * columns[feature, np.uint64(start + i)]
            slope[n] += sign * weight * total
    return weight * loss


@summing_kernel
def _decay(x: float) -> float:
    """exp(-x) to within 1e-10, as exp(-x / 64) ** 64, since the library's has no vector form."""
    s = (x if x < 50 else 50.0) * (-1 / 64)
    value = 1 + s * (1 + s * (1 / 2 + s * (1 / 6 + s * (1 / 24 + s * (1 / 120 + s * (1 / 720))))))
    for _ in range(6):
        value *= value
    return value
