"""Lower confidence bounds for recall and precision, when frauds come in clusters."""

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints

# A promise is judged on later payments, which vary too. A 93% bound on the true share holds nine
# times in ten on a later sample that is three times as large.
CONFIDENCE = 0.93


def running_square_sum(cluster: Codes, weight: Floats) -> Floats:
    """Sum, after each row, the squared weights that the clusters have reached."""
    order = np.argsort(cluster, kind="stable")
    before = np.cumsum(weight[order]) - weight[order]
    seen = np.empty(len(cluster))
    seen[order] = before - before[np.searchsorted(cluster[order], cluster[order])]
    return np.cumsum((2 * seen + weight) * weight)


def recall_bounds(cluster: Codes, weight: Floats) -> Floats:
    """Bound the recall when the first 1, 2, ... frauds, in falling order of score, are caught.

    A fraud that stands for twenty is still one observation.
    """
    total = weight.sum()
    sizes = np.bincount(cluster, weight)
    recall = np.minimum(np.cumsum(weight) / total, 1)
    # The variance of a ratio between clusters: the sum of (caught - recall x size) squared.
    crossed = np.cumsum(weight * sizes[cluster])
    squared = (sizes**2).sum()
    caught_squared = running_square_sum(cluster, weight)
    variance = (caught_squared - 2 * recall * crossed + recall**2 * squared) / total**2
    measured = recall * (1 - recall) / np.maximum(variance, 1e-12)
    # A few misses cannot show how misses cluster, so lean on whole clusters until there are more.
    whole = total**2 / squared
    trust = (1 - recall) * whole / ((1 - recall) * whole + 2)
    measured = np.clip(measured, whole, len(cluster))
    return _lower(recall, 1 / (trust / measured + (1 - trust) / whole))


def precision_bounds(fraud: Flags, cluster: Codes, weight: Floats, cuts: Ints) -> Floats:
    """Bound the precision when the rows up to each cut, in falling order of score, are alerts."""
    alerts = np.cumsum(weight)[cuts]
    hits = np.cumsum(weight * fraud)[cuts]
    precision = np.minimum(hits / alerts, 1)
    last_fraud = np.cumsum(fraud)[cuts] - 1
    fraud_crowding = running_square_sum(cluster[fraud], weight[fraud])[last_fraud] / hits
    # Any alert might have been genuine, and would then count with its draw's weight.
    is_sampled = weight > 1
    squares = weight.copy()
    sampled_squares = running_square_sum(cluster[is_sampled], weight[is_sampled])
    squares[is_sampled] = np.diff(sampled_squares, prepend=0)
    genuine_crowding = np.cumsum(squares)[cuts] / alerts
    crowding = (1 - precision) * fraud_crowding + precision * genuine_crowding
    return _lower(precision, alerts / crowding)


def _lower(share: Floats, trials: Floats) -> Floats:
    """Compute the Clopper-Pearson bound for a share seen in this many independent trials."""
    from scipy.special import betaincinv  # slow to import, and scoring does without it

    hits = np.maximum(share * trials, 1e-9)
    return np.asarray(betaincinv(hits, trials - hits + 1, 1 - CONFIDENCE))
