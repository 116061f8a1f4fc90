"""The settings of one run of a paper's protocol."""

from typing import Any, NamedTuple

from fraudsieve.models.baselines import baseline

QUICK_TREES = 10
_TREES = 100


class RunSettings(NamedTuple):
    """Whether a run is shortened, and its seed."""

    quick: bool
    seed: int

    def classifier(self, name: str, **forest_settings: Any) -> Any:
        """Make one of the baseline classifiers. A quick run has smaller forests."""
        trees = QUICK_TREES if self.quick else _TREES
        return baseline(name, self.seed, n_estimators=trees, **forest_settings)
