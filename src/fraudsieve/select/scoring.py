"""The usual scorers, from a classifier's bare output and without scikit-learn's checks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import (
    average_precision_score,
    check_scoring,
    f1_score,
    make_scorer,
    precision_score,
    recall_score,
)

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.targets import fraud_label

Measure = Callable[[Floats, Flags, float], float]
"""From scores, the true classes, and the score above which the classifier says fraud."""

_RANKING = {"response_method": ("decision_function", "predict_proba")}


def _of_counts(formula: Callable[[int, int, int, int], float]) -> Measure:
    def measure(score: Floats, fraud: Flags, cutoff: float) -> float:
        alert = score > cutoff
        hits, alerts, frauds = (int(np.count_nonzero(f)) for f in (alert & fraud, alert, fraud))
        return formula(hits, alerts, frauds, len(fraud))

    return measure


def _ranks(score: Floats, fraud: Flags) -> tuple[Ints, Ints, Ints]:
    """For each fraud: the frauds and the genuine rows that reach its score, and those above."""
    frauds, genuine = np.sort(-score[fraud]), np.sort(-score[~fraud])
    return (
        np.searchsorted(frauds, frauds, "right"),
        np.searchsorted(genuine, frauds, "right"),
        np.searchsorted(genuine, frauds, "left"),
    )


def _average_precision(score: Floats, fraud: Flags, _: float) -> float:
    hits, misses, _above = _ranks(score, fraud)
    return float(np.mean(hits / (hits + misses)))


def _roc_auc(score: Floats, fraud: Flags, _: float) -> float:
    hits, reached, above = _ranks(score, fraud)
    return float(1 - np.mean(reached + above) / 2 / (len(fraud) - len(hits)))


def _best_f1(score: Floats, fraud: Flags, _: float = 0) -> float:
    hits, misses, _above = _ranks(score, fraud)
    return float(np.max(2 * hits / (hits + misses + len(hits)), initial=0))


def _best_f1_score(labels: NDArray[Any], score: Floats, pos_label: Any) -> float:
    return _best_f1(score, labels == pos_label)


MEASURES: dict[str, Measure] = {
    "f1": _of_counts(lambda hits, alerts, frauds, _: 2 * hits / (alerts + frauds)),
    "precision": _of_counts(lambda hits, alerts, _, __: hits / max(alerts, 1)),
    "recall": _of_counts(lambda hits, _, frauds, __: hits / frauds),
    "accuracy": _of_counts(lambda hits, alerts, frauds, n: 1 - (alerts + frauds - 2 * hits) / n),
    "balanced_accuracy": _of_counts(
        lambda hits, alerts, frauds, n: (hits / frauds + 1 - (alerts - hits) / (n - frauds)) / 2
    ),
    "average_precision": _average_precision,
    "roc_auc": _roc_auc,
    "best_f1": _best_f1,
}

OF_FRAUD = {
    "f1": partial(make_scorer, f1_score),
    "precision": partial(make_scorer, precision_score),
    "recall": partial(make_scorer, recall_score),
    "average_precision": partial(make_scorer, average_precision_score, **_RANKING),
    "best_f1": partial(make_scorer, _best_f1_score, **_RANKING),
}
"""Scorers that must be told which class is the fraud."""


def scorer_for(estimator: Any, scoring: Any, labels: NDArray[Any]) -> Any:
    if scoring in tuple(OF_FRAUD) and len(classes := np.unique(labels)) == 2:
        return OF_FRAUD[scoring](pos_label=fraud_label(classes))
    return check_scoring(estimator, scoring)


def measure_for(scoring: Any) -> Measure | None:
    """The quick form of a scorer for two classes, if it has one."""
    return MEASURES.get(scoring or "accuracy") if isinstance(scoring, str | None) else None
