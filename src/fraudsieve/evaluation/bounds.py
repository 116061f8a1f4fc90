"""Lower confidence bounds for recall and precision, when frauds come in clusters."""

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints

# A promise is judged on later payments, which vary too. A 93% bound on the true share holds nine
# times in ten on a later sample that is three times as large.
CONFIDENCE = 0.93


def running_square_sum(cluster: Codes) -> Floats:
    """Sum, after each row, the squared sizes that the clusters have reached."""
    order = np.argsort(cluster, kind="stable")
    seen = np.empty(len(cluster))
    seen[order] = np.arange(len(cluster)) - np.searchsorted(cluster[order], cluster[order])
    return np.cumsum(2 * seen + 1)


def recall_bounds(cluster: Codes) -> Floats:
    """Bound the recall when the first 1, 2, ... frauds, in falling order of score, are caught."""
    count = len(cluster)
    sizes = np.bincount(cluster).astype(np.float64)
    recall = np.arange(1, count + 1) / count
    # The variance of a ratio between clusters: the sum of (caught - recall x size) squared.
    crossed = np.cumsum(sizes[cluster])
    squared = (sizes**2).sum()
    variance = (running_square_sum(cluster) - 2 * recall * crossed + recall**2 * squared) / count**2
    measured = recall * (1 - recall) / np.maximum(variance, 1e-12)
    # A few misses cannot show how misses cluster, so lean on whole clusters until there are more.
    whole = count**2 / squared
    trust = (1 - recall) * whole / ((1 - recall) * whole + 2)
    return _lower(recall, 1 / (trust / np.clip(measured, whole, count) + (1 - trust) / whole))


def precision_bounds(fraud: Flags, cluster: Codes, cuts: Ints) -> Floats:
    """Bound the precision when the rows up to each cut, in falling order of score, are alerts."""
    alerts = cuts + 1
    hits = np.cumsum(fraud)[cuts]
    precision = hits / alerts
    crowding = running_square_sum(cluster[fraud])[np.maximum(hits, 1) - 1] / np.maximum(hits, 1)
    return _lower(precision, alerts / ((1 - precision) * crowding + precision))


def _lower(share: Floats, trials: Floats) -> Floats:
    """Compute the Clopper-Pearson bound for a share seen in this many independent trials."""
    from scipy.special import betaincinv  # slow to import, and scoring does without it

    hits = np.maximum(share * trials, 1e-9)
    return np.asarray(betaincinv(hits, trials - hits + 1, 1 - CONFIDENCE))
