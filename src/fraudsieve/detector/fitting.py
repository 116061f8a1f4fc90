"""From a matrix of features to a fitted predictor: balance, select, fit."""

import logging
from dataclasses import dataclass

import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.errors import InputError
from fraudsieve.evaluation.results import Classes, FitSummary, Selection
from fraudsieve.features.plan import Plan
from fraudsieve.models.boosted import thin
from fraudsieve.models.methods import GENUINE_ROWS, Job, Method, TrainingSet
from fraudsieve.models.predictor import Fitted, Inputs
from fraudsieve.settings import Recipe

_SELECTION_SHARE = 0.3  # of the frauds to fit on: the last of them judge the subsets

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learner:
    recipe: Recipe
    method: Method
    plan: Plan
    seed: int

    def learn(self, rows: TrainingSet, later: TrainingSet) -> tuple[Fitted, FitSummary]:
        """`later` only tells the method when to stop. It is never resampled or selected on."""
        rows = self._thinned(rows)
        columns, selection = self._select(rows)
        balanced = self._balanced(rows)
        inputs = Inputs.of(rows.matrix, columns, scaled=self.method.scaled)
        job = Job(
            self.seed, self.recipe.reading, later=TrainingSet(inputs(later.matrix), later.fraud)
        )
        core = self.method.fit(TrainingSet(inputs(balanced.matrix), balanced.fraud), job)
        before, after = (
            Classes(int(r.fraud.sum()), int((~r.fraud).sum())) for r in (rows, balanced)
        )
        learnt = FitSummary(self.recipe.name, self.recipe.balance, before, after, selection)
        return Fitted(inputs, core), learnt

    def learn_again(self, rows: TrainingSet, earlier: Fitted) -> Fitted:
        """On other rows, with the columns and the size of an earlier fit."""
        rows = self._thinned(rows)
        inputs = Inputs.of(rows.matrix, earlier.inputs.columns, scaled=self.method.scaled)
        balanced = self._balanced(rows)
        job = Job(self.seed, self.recipe.reading, like=earlier.core)
        return Fitted(
            inputs, self.method.fit(TrainingSet(inputs(balanced.matrix), balanced.fraud), job)
        )

    def _thinned(self, rows: TrainingSet) -> TrainingSet:
        most = self.method.genuine_rows
        if most is None and self.recipe.balance != "none":
            most = GENUINE_ROWS
        return rows.take(thin(rows.fraud, self.seed, per_fraud=10, at_least=most)) if most else rows

    def _balanced(self, rows: TrainingSet) -> TrainingSet:
        if self.recipe.balance == "none":
            return rows
        from fraudsieve.balance import SAMPLERS  # slow to import, and the default does without

        logger.info("Balancing with %s", self.recipe.balance)
        categories = [
            i
            for i, row_feature in enumerate(self.plan.row_features)
            if row_feature.kind == "category"
        ]
        sampler = SAMPLERS[self.recipe.balance](categories, self.seed)
        matrix = np.where(np.isinf(rows.matrix), np.nan, rows.matrix)
        matrix, labels = sampler.fit_resample(matrix, rows.fraud.astype(np.int8))
        return TrainingSet(np.ascontiguousarray(matrix), labels == 1)

    def _select(self, rows: TrainingSet) -> tuple[Ints, Selection | None]:
        """Subsets are judged within the rows to fit on, so that promises rest on unseen rows."""
        if self.recipe.select == "none":
            return np.arange(rows.matrix.shape[1]), None
        from fraudsieve.detector.feature_selection import select

        frauds = np.flatnonzero(rows.fraud)
        cut = frauds[int(len(frauds) * (1 - _SELECTION_SHARE))]
        earlier, later = rows.take(slice(cut)), rows.take(slice(cut, None))
        if earlier.fraud.all() or later.fraud.all():
            raise InputError("--select needs both classes early and late in the log. Omit it.")
        names = [feature.name for feature in self.plan.features()]
        job = Job(self.seed, self.recipe.reading)
        return select(self.recipe.select, self.method, job, self._balanced(earlier), later, names)
