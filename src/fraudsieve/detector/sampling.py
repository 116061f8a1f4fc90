"""The payments that are worth fitting on: every fraud, and a share of the rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fraudsieve.arrays import Floats, Ints
from fraudsieve.features.plan import Plan
from fraudsieve.features.table import FeatureTable
from fraudsieve.models.boosted import genuine_share
from fraudsieve.models.methods import TrainingSet
from fraudsieve.payments.training_labels import TrainingLabels

_QUICK_CELLS = 30_000_000  # rows x features that are quick enough to fit however few the frauds


@dataclass(frozen=True)
class Sample:
    """One sample for every fit, so that all see the same share of the genuine payments."""

    labels: TrainingLabels
    table: FeatureTable
    genuine_share: float
    draws: Floats
    """For each row, a number from 0 to 1 that rounds its weight to a number of copies."""

    @classmethod
    def of(cls, labels: TrainingLabels, plan: Plan, seed: int) -> Self:
        """Draw the sample, and compute its features."""
        fraud = labels.is_fraud[labels.rows]
        share = genuine_share(fraud, per_fraud=10, at_least=_QUICK_CELLS // plan.width)
        draws = np.random.default_rng(seed).random(len(fraud))
        is_kept = fraud | (draws < share * labels.sampling_weight(labels.rows))
        (table,) = FeatureTable.together(plan, labels.log, [labels.rows[is_kept]])
        return cls(labels, table, share, draws[is_kept])

    def training_set(self, plan: Plan, rows: Ints, labels_by: int | None) -> TrainingSet:
        """Take the sampled ones of these rows, each as many times as its weight says."""
        picks = np.flatnonzero(np.isin(self.table.rows, rows, kind="table"))
        fraud, weight = self.labels.known(self.table.rows[picks], labels_by)
        expected = weight * np.where(fraud, 1, self.genuine_share)
        copies = np.ceil(expected - self.draws[picks]).astype(np.int64)
        is_taken = copies > 0
        matrix = self.table.among(picks[is_taken]).under(plan).take()
        if copies.max() > 1:
            matrix = np.repeat(matrix, copies[is_taken], axis=0)
        return TrainingSet(matrix, np.repeat(fraud, copies))
