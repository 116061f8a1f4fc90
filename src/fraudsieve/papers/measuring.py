"""Fitting a classifier, and measuring it by the figures that the papers report."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from sklearn import metrics
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from fraudsieve.arrays import Flags, Floats
from fraudsieve.evaluation.reproduction import Figures
from fraudsieve.kernels import in_parallel
from fraudsieve.papers.splits import LabelledMatrix
from fraudsieve.select.shortcuts import find_shortcut, prepare_shortcut
from fraudsieve.select.subset_scorer import Subset


def ignoring_convergence() -> AbstractContextManager[None]:
    """Silence logistic regression, which the papers stop at 100 steps, converged or not."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def measure(
    classifier: Any, fit: LabelledMatrix, test: LabelledMatrix, names: Sequence[str]
) -> Figures:
    """Fit the classifier, and give the named figures on the test rows, in percent."""
    fitted = clone(classifier).fit(fit.matrix, fit.fraud)
    score = fitted.decision_function(test.matrix) if "average precision" in names else None
    return _figures(test.fraud, fitted.predict(test.matrix), score, names)


def measure_subsets(
    classifier: Any,
    fit: LabelledMatrix,
    test: LabelledMatrix,
    subsets: Sequence[Subset],
    names: Sequence[str],
) -> list[Figures]:
    """Measure the classifier on each subset of the columns.

    Trees are grown as the selectors grow them, and equal subsets are fitted once.
    """
    shortcut = find_shortcut(classifier)
    trees = None
    if shortcut and shortcut.is_exact:
        trees = prepare_shortcut(classifier, fit.matrix, fit.fraud, test.matrix)

    def measure_subset(subset: Subset) -> Figures:
        if trees is None:
            return measure(classifier, fit.with_columns(subset), test.with_columns(subset), names)
        score = trees.predict([subset])[0]
        return _figures(test.fraud, score > trees.cutoff, score, names)

    distinct = list(dict.fromkeys(subsets))
    figures = dict(zip(distinct, in_parallel(measure_subset, distinct), strict=True))
    return [figures[subset] for subset in subsets]


def _figures(fraud: Flags, predicted: Flags, score: Floats | None, names: Sequence[str]) -> Figures:
    formulas = {
        "accuracy": lambda: metrics.accuracy_score(fraud, predicted),
        "precision": lambda: metrics.precision_score(fraud, predicted, zero_division=0),
        "recall": lambda: metrics.recall_score(fraud, predicted),
        "F1": lambda: metrics.f1_score(fraud, predicted),
        "AUPR of hard labels": lambda: metrics.average_precision_score(fraud, predicted),
        "average precision": lambda: metrics.average_precision_score(fraud, score),
    }
    return [100 * float(formulas[name]()) for name in names]
