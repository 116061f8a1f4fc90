"""From a matrix of features to a fitted predictor: undersample, select, balance, fit."""

import logging
from dataclasses import dataclass

import numpy as np

from fraudsieve.arrays import Ints
from fraudsieve.errors import InputError
from fraudsieve.evaluation.results import Classes, FitSummary, Selection
from fraudsieve.features.plan import Plan
from fraudsieve.messages import Option
from fraudsieve.models.boosted import undersample
from fraudsieve.models.methods import GENUINE_ROWS, METHODS, FitContext, Method, TrainingSet
from fraudsieve.models.predictor import FittedModel, InputTransform
from fraudsieve.settings import Recipe

_SELECTION_SHARE = 0.3  # of the training frauds: subsets are scored on the last of them

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learner:
    """Fits a method on a plan's features, with the sampler and the selector of a recipe."""

    recipe: Recipe
    method: Method
    plan: Plan
    seed: int

    @property
    def is_quick(self) -> bool:
        """Whether it is worth fitting at one more origin."""
        is_plain = self.recipe.balance == "none" and self.recipe.select == "none"
        return is_plain and self.method is METHODS["boosted"]

    def fit(self, rows: TrainingSet, later: TrainingSet) -> tuple[FittedModel, FitSummary]:
        """Fit on `rows`. The `later` rows serve only for early stopping."""
        rows = self._undersample(rows)
        columns, selection = self._select(rows)
        balanced = self._balance(rows)
        inputs = InputTransform.fit(rows.matrix, columns, scaled=self.method.scaled)
        context = FitContext(self.seed, self.recipe.reading, validation=_transform(later, inputs))
        predictor = self.method.fit(_transform(balanced, inputs), context)
        return FittedModel(inputs, predictor), self._summary(rows, balanced, selection)

    def refit(
        self,
        rows: TrainingSet,
        earlier: FittedModel,
        selection: Selection | None,
        *,
        is_rough: bool,
    ) -> tuple[FittedModel, FitSummary]:
        """Fit on other rows, with the selected columns and the size of an earlier fit."""
        rows = self._undersample(rows)
        balanced = self._balance(rows)
        inputs = InputTransform.fit(rows.matrix, earlier.inputs.columns, scaled=self.method.scaled)
        context = FitContext(
            self.seed, self.recipe.reading, previous=earlier.predictor, is_rough=is_rough
        )
        predictor = self.method.fit(_transform(balanced, inputs), context)
        return FittedModel(inputs, predictor), self._summary(rows, balanced, selection)

    def _summary(
        self, rows: TrainingSet, balanced: TrainingSet, selection: Selection | None
    ) -> FitSummary:
        return FitSummary(
            self.recipe.name,
            self.recipe.balance,
            before=_count_classes(rows),
            after=_count_classes(balanced),
            selection=selection,
        )

    def _undersample(self, rows: TrainingSet) -> TrainingSet:
        """Drop the genuine rows that are not worth the method's time, or the sampler's."""
        n_genuine = self.method.genuine_rows
        if n_genuine is None and self.recipe.balance == "none":
            return rows
        kept = undersample(rows.fraud, self.seed, per_fraud=10, at_least=n_genuine or GENUINE_ROWS)
        return rows.take(kept)

    def _balance(self, rows: TrainingSet) -> TrainingSet:
        if self.recipe.balance == "none":
            return rows
        from fraudsieve.balance import SAMPLERS  # slow to import, and the default does without

        logger.info("Balancing with %s", self.recipe.balance)
        categories = [
            i for i, feature in enumerate(self.plan.row_features) if feature.kind == "category"
        ]
        sampler = SAMPLERS[self.recipe.balance](categories, self.seed)
        matrix = np.where(np.isinf(rows.matrix), np.nan, rows.matrix)
        matrix, labels = sampler.fit_resample(matrix, rows.fraud.astype(np.int8))
        return TrainingSet(np.ascontiguousarray(matrix), labels == 1)

    def _select(self, rows: TrainingSet) -> tuple[Ints, Selection | None]:
        """Choose the columns within the training rows, so that figures rest on unseen rows."""
        if self.recipe.select == "none":
            return np.arange(rows.matrix.shape[1]), None
        from fraudsieve.detector.feature_selection import select_features  # slow to import

        frauds = np.flatnonzero(rows.fraud)
        cut = frauds[int(len(frauds) * (1 - _SELECTION_SHARE))]
        earlier = rows.take(slice(cut))
        later = rows.take(slice(cut, None))
        if earlier.fraud.all() or later.fraud.all():
            raise InputError(
                Option("select"), " needs both classes early and late in the log. Omit it."
            )
        return select_features(
            self.recipe.select,
            self.method,
            FitContext(self.seed, self.recipe.reading),
            training=self._balance(earlier),
            held_out=later,
            names=[feature.name for feature in self.plan.features()],
        )


def _transform(rows: TrainingSet, inputs: InputTransform) -> TrainingSet:
    return TrainingSet(inputs.transform(rows.matrix), rows.fraud)


def _count_classes(rows: TrainingSet) -> Classes:
    n_frauds = int(rows.fraud.sum())
    return Classes(frauds=n_frauds, genuine=len(rows.fraud) - n_frauds)
