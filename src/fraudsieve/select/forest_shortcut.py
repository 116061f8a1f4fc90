"""What scikit-learn's tree or forest would say on each subset, up to its random seed."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fraudsieve.arrays import Flags, Floats
from fraudsieve.select.split_search import Columns, Rules
from fraudsieve.select.tree_growth import Room, Subsets, grow


class Forests:
    """Trees on one fold. A single tree is a forest of one, with no bootstrap."""

    cutoff = 0.5

    def __init__(
        self, estimator: Any, matrix: Floats, fraud: Flags, held: Floats, weights: Floats
    ) -> None:
        self.fraud, self.settings = fraud, estimator.get_params()
        self.rules = Rules(
            entropy=estimator.criterion != "gini",
            fraud_weight=float(weights[1] / weights[0]),
            least_leaf=int(estimator.min_samples_leaf),
            most_depth=int(estimator.max_depth or len(fraud)),
        )
        merged = self.rules.least_leaf == 1
        self.columns = Columns.of(matrix.astype(np.float32, copy=False), fraud, merged=merged)
        self.held = np.ascontiguousarray(held.T, np.float32)
        trees = self.settings.get("n_estimators", 1)
        self.seeds = check_random_state(estimator.random_state).randint(2**31 - 1, size=trees)

    def predict(self, subsets: Sequence[Sequence[int]], effort: float = 1) -> Floats:
        """Each subset's share of votes for each held-out row, from this share of the trees."""
        has = np.zeros((len(subsets), len(self.held)), bool)
        for line, subset in zip(has, subsets, strict=True):
            line[list(subset)] = True
        wanted = Subsets(has, np.array([self._tries(len(subset)) for subset in subsets]))
        seeds = self.seeds[: int(np.ceil(effort * len(self.seeds)))]
        room = Room.of(self.columns, self.held.shape[1], len(subsets))
        votes = np.zeros((len(subsets), self.held.shape[1]))
        bootstrap = bool(self.settings.get("bootstrap"))
        for seed in seeds.tolist():
            grow(
                self.columns,
                self.fraud,
                self.held,
                wanted,
                self.rules,
                seed,
                bootstrap,
                room,
                votes,
            )
        if len(seeds) > 1:
            votes /= len(seeds)
        return votes

    def _tries(self, size: int) -> int:
        rule = self.settings["max_features"]
        if isinstance(rule, Integral):
            return int(rule)
        named = {"sqrt": np.sqrt(size), "log2": np.log2(size), None: size}
        return max(1, int(named[rule] if rule in named else rule * size))
