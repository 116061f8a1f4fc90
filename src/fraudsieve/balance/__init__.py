"""Samplers under imbalanced-learn's contract, which also take categories and missing values."""

from collections.abc import Callable, Sequence
from functools import partial

from imblearn.base import BaseSampler

from fraudsieve.balance.bcb_smote import BCBSMOTE, TomekBCBSMOTE
from fraudsieve.balance.smote import SMOTE
from fraudsieve.balance.tomek import TomekLinks

__all__ = ["BCBSMOTE", "SMOTE", "TomekBCBSMOTE", "TomekLinks"]


def _oversampler(sampler: type[SMOTE], categories: Sequence[int], seed: int) -> SMOTE:
    return sampler(categorical_features=categories, random_state=seed)


def _tomek_links(categories: Sequence[int], _seed: int) -> TomekLinks:
    return TomekLinks(categorical_features=categories, scale=True)


SAMPLERS: dict[str, Callable[[Sequence[int], int], BaseSampler]] = {
    "smote": partial(_oversampler, SMOTE),
    "tomek": _tomek_links,
    "bcb-smote": partial(_oversampler, BCBSMOTE),
    "tomek-bcb-smote": partial(_oversampler, TomekBCBSMOTE),
}
"""The samplers that a detector offers, each made from the categories' positions and a seed."""
