"""What scikit-learn's logistic regression would say on each subset.

It takes the same L-BFGS steps on the same loss, and so stops where scikit-learn's does, converged
or not. The loss and its gradient come from one pass over the rows, in vector instructions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.kernels import summing_kernel

_BLOCK = 512  # rows that stay in the nearest cache, and whose likelihoods multiply safely


class Logistic:
    """Logistic regressions on one fold."""

    cutoff = 0.0

    def __init__(
        self, estimator: Any, matrix: Floats, fraud: Flags, held: Floats, weights: Floats
    ) -> None:
        self.estimator, self.weights = estimator, weights
        self.classes = [np.ascontiguousarray(matrix[k].T, np.float64) for k in (~fraud, fraud)]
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
            margin[:] = line[:-1] @ self.held[subset] + line[-1]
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
    columns: Floats, subset: Ints, line: Floats, sign: float, weight: float, slope: Floats
) -> float:
    """The log-loss of one class's rows. Its gradient is added to `slope`."""
    loss, room = 0.0, np.empty(_BLOCK)
    for start in range(0, columns.shape[1], _BLOCK):
        size = min(_BLOCK, columns.shape[1] - start)
        for i in range(size):
            room[i] = sign * line[-1]
        for n, feature in enumerate(subset):
            values, factor = columns[feature, start:], sign * line[n]
            for i in range(size):
                room[i] += factor * values[i]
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
            values, total = columns[feature, start:], 0.0
            for i in range(size):
                total += room[i] * values[i]
            slope[n] += sign * weight * total
    return weight * loss


@summing_kernel
def _decay(x: float) -> float:
    """exp(-x) as (exp(-x / 256)) ** 256, since the library's has no vector form."""
    step, value = (x if x < 50 else 50.0) / -256, 1.0
    for order in range(10, 0, -1):
        value = 1 + value * step * (1 / order)
    for _ in range(8):
        value *= value
    return value
