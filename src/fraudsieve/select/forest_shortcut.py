"""What scikit-learn's tree or forest would predict on each subset, up to its random seed."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fraudsieve.arrays import Flags, Floats
from fraudsieve.select.sorted_features import sort_features
from fraudsieve.select.split_search import TreeParams
from fraudsieve.select.tree_growth import GrowthBuffers, SubsetMasks, grow_trees


class ForestShortcut:
    """Grows the forests of one fold. A single tree is a forest of one, with no bootstrap."""

    cutoff = 0.5

    def __init__(
        self, estimator: Any, matrix: Floats, fraud: Flags, held_out: Floats, class_weights: Floats
    ) -> None:
        genuine_weight, fraud_weight = class_weights
        self.params = TreeParams(
            entropy=estimator.criterion != "gini",
            fraud_weight=float(fraud_weight / genuine_weight),
            min_samples_leaf=int(estimator.min_samples_leaf),
            max_depth=int(estimator.max_depth or len(fraud)),
            bootstrap=bool(getattr(estimator, "bootstrap", False)),
        )
        self.max_features = estimator.max_features
        self.fraud = fraud
        self.features = sort_features(
            matrix.astype(np.float32, copy=False),
            fraud,
            merge_runs=self.params.min_samples_leaf == 1,
        )
        self.held_out = np.ascontiguousarray(held_out.T, np.float32)
        n_trees = getattr(estimator, "n_estimators", 1)
        self.seeds = check_random_state(estimator.random_state).randint(2**31 - 1, size=n_trees)

    def predict(self, subsets: Sequence[Sequence[int]], tree_share: float = 1) -> Floats:
        """Return each subset's share of votes for fraud, for each held-out row."""
        n_features, n_held_out = self.held_out.shape
        has_feature = np.zeros((len(subsets), n_features), bool)
        for mask, subset in zip(has_feature, subsets, strict=True):
            mask[list(subset)] = True
        max_features = [self._features_per_node(len(subset)) for subset in subsets]
        masks = SubsetMasks(has_feature, np.array(max_features))

        n_trees = int(np.ceil(tree_share * len(self.seeds)))
        buffers = GrowthBuffers.allocate(self.features, n_held_out, len(subsets))
        votes = np.zeros((len(subsets), n_held_out))
        for seed in self.seeds[:n_trees].tolist():
            grow_trees(
                self.features, self.fraud, self.held_out, masks, self.params, seed, buffers, votes
            )
        if n_trees > 1:
            votes /= n_trees
        return votes

    def _features_per_node(self, n_features: int) -> int:
        """Read `max_features` as scikit-learn does."""
        if self.max_features is None:
            return n_features
        if isinstance(self.max_features, Integral):
            return int(self.max_features)
        if self.max_features == "sqrt":
            return max(1, int(np.sqrt(n_features)))
        if self.max_features == "log2":
            return max(1, int(np.log2(n_features)))
        return max(1, int(self.max_features * n_features))
