"""Scorers that know which class is the fraud, and fast forms of the usual ones.

A fast metric works on a classifier's bare output, without scikit-learn's checks.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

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

FastMetric = Callable[[Floats, Flags, float], float]
"""Takes scores, the true classes, and the score above which the classifier says fraud."""

_RANKING_METHODS = ("decision_function", "predict_proba")


class _AlertCounts(NamedTuple):
    hits: int
    alerts: int
    frauds: int
    rows: int


class _FraudRanks(NamedTuple):
    """For each fraud, how many rows have a score at least as high as its own, or higher."""

    frauds_as_high: Ints
    genuine_as_high: Ints
    genuine_higher: Ints


def _count_alerts(score: Floats, fraud: Flags, cutoff: float) -> _AlertCounts:
    alert = score > cutoff
    return _AlertCounts(
        hits=int(np.count_nonzero(alert & fraud)),
        alerts=int(np.count_nonzero(alert)),
        frauds=int(np.count_nonzero(fraud)),
        rows=len(fraud),
    )


def _rank_frauds(score: Floats, fraud: Flags) -> _FraudRanks:
    frauds = np.sort(-score[fraud])
    genuine = np.sort(-score[~fraud])
    return _FraudRanks(
        frauds_as_high=np.searchsorted(frauds, frauds, "right"),
        genuine_as_high=np.searchsorted(genuine, frauds, "right"),
        genuine_higher=np.searchsorted(genuine, frauds, "left"),
    )


def _f1(score: Floats, fraud: Flags, cutoff: float) -> float:
    counts = _count_alerts(score, fraud, cutoff)
    return 2 * counts.hits / (counts.alerts + counts.frauds)


def _precision(score: Floats, fraud: Flags, cutoff: float) -> float:
    counts = _count_alerts(score, fraud, cutoff)
    return counts.hits / max(counts.alerts, 1)


def _recall(score: Floats, fraud: Flags, cutoff: float) -> float:
    counts = _count_alerts(score, fraud, cutoff)
    return counts.hits / counts.frauds


def _accuracy(score: Floats, fraud: Flags, cutoff: float) -> float:
    counts = _count_alerts(score, fraud, cutoff)
    errors = counts.alerts + counts.frauds - 2 * counts.hits
    return 1 - errors / counts.rows


def _balanced_accuracy(score: Floats, fraud: Flags, cutoff: float) -> float:
    counts = _count_alerts(score, fraud, cutoff)
    false_positive_rate = (counts.alerts - counts.hits) / (counts.rows - counts.frauds)
    return (counts.hits / counts.frauds + 1 - false_positive_rate) / 2


def _average_precision(score: Floats, fraud: Flags, _cutoff: float) -> float:
    ranks = _rank_frauds(score, fraud)
    alerts = ranks.frauds_as_high + ranks.genuine_as_high
    return float(np.mean(ranks.frauds_as_high / alerts))


def _roc_auc(score: Floats, fraud: Flags, _cutoff: float) -> float:
    ranks = _rank_frauds(score, fraud)
    n_genuine = len(fraud) - len(ranks.frauds_as_high)
    genuine_ahead = np.mean(ranks.genuine_as_high + ranks.genuine_higher) / 2  # a tie counts half
    return float(1 - genuine_ahead / n_genuine)


def _best_f1(score: Floats, fraud: Flags, _cutoff: float = 0) -> float:
    ranks = _rank_frauds(score, fraud)
    hits = ranks.frauds_as_high
    alerts = hits + ranks.genuine_as_high
    return float(np.max(2 * hits / (alerts + len(hits)), initial=0))


def _best_f1_score(labels: NDArray[Any], score: Floats, pos_label: Any) -> float:
    return _best_f1(score, labels == pos_label)


FAST_METRICS: dict[str, FastMetric] = {
    "f1": _f1,
    "precision": _precision,
    "recall": _recall,
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "average_precision": _average_precision,
    "roc_auc": _roc_auc,
    "best_f1": _best_f1,
}

_FRAUD_SCORERS = {
    "f1": partial(make_scorer, f1_score),
    "precision": partial(make_scorer, precision_score),
    "recall": partial(make_scorer, recall_score),
    "average_precision": partial(
        make_scorer, average_precision_score, response_method=_RANKING_METHODS
    ),
    "best_f1": partial(make_scorer, _best_f1_score, response_method=_RANKING_METHODS),
}


def needs_fraud_label(scoring: Any) -> bool:
    """Tell whether a scorer must be told which of two classes is the fraud."""
    return isinstance(scoring, str) and scoring in _FRAUD_SCORERS


def scorer_for(estimator: Any, scoring: Any, labels: NDArray[Any]) -> Any:
    """Make scikit-learn's scorer, with the fraud as its positive class."""
    if needs_fraud_label(scoring):
        classes = np.unique(labels)
        if len(classes) == 2:
            return _FRAUD_SCORERS[scoring](pos_label=fraud_label(classes))
    return check_scoring(estimator, scoring)


def fast_metric_for(scoring: Any) -> FastMetric | None:
    """Return the fast form of a scorer for two classes, if it has one."""
    if scoring is None:  # a classifier's own score
        return _accuracy
    return FAST_METRICS.get(scoring) if isinstance(scoring, str) else None
