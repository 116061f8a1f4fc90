"""What every fitted model is to the rest of the package, whichever method made it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.models.linear import Linear
from fraudsieve.models.neighbours import Neighbours
from fraudsieve.models.network import Network
from fraudsieve.models.recall_rule import RecallRule
from fraudsieve.models.trees import Forest, Trees


class Predictor(Protocol):
    def predict(self, matrix: NDArray[Any]) -> Floats:
        """Each row's margin: higher is more like fraud."""

    def contributions(self, matrix: NDArray[Any]) -> Floats:
        """How far each feature raised each row's margin."""

    def is_sound(self, width: int) -> bool:
        """Whether the arrays fit each other and this many features. Kernels do not check."""


KINDS: dict[str, Any] = {
    "boosted_trees": Trees,
    "forest": Forest,
    "linear": Linear,
    "neighbours": Neighbours,
    "recall_rule": RecallRule,
    "network": Network,
}
"""The predictors that can be saved, under their names in a model's file: named tuples of arrays."""


class Inputs(NamedTuple):
    """Which features a predictor takes and, unless the other arrays are empty, on what scale.

    The scale is asinh((x - median) / spread), which tames long tails, with 0 for a blank.
    """

    columns: Ints
    median: Floats
    spread: Floats

    @classmethod
    def of(cls, matrix: Matrix, columns: Ints, *, scaled: bool) -> "Inputs":
        median, spread = np.zeros((2, len(columns) * scaled))
        for i, values in enumerate(matrix.T[columns] if scaled else ()):
            filled = values[np.isfinite(values)].astype(np.float64)
            if len(filled):
                median[i] = np.median(filled)
                spread[i] = np.abs(filled - median[i]).mean()
        return cls(columns, median, np.where(spread > 0, spread, np.inf))

    def __call__(self, matrix: Matrix) -> Matrix:
        taken = (
            matrix if len(self.columns) == matrix.shape[1] else matrix.take(self.columns, axis=1)
        )
        if len(self.median) == 0:
            return taken
        centred = np.nan_to_num(taken - self.median, posinf=0, neginf=0)
        return np.arcsinh(centred / self.spread).astype(np.float32)


class Fitted(NamedTuple):
    """A predictor that takes a plan's whole matrix."""

    inputs: Inputs
    core: Predictor

    def predict(self, matrix: Matrix) -> Floats:
        return self.core.predict(self.inputs(matrix))

    def contributions(self, matrix: Matrix) -> Floats:
        """NaN for the features that it does not take."""
        moved = np.full(matrix.shape, np.nan)
        moved[:, self.inputs.columns] = self.core.contributions(self.inputs(matrix))
        return moved

    def is_sound(self, width: int) -> bool:
        columns = self.inputs.columns
        return bool(np.isin(columns, range(width)).all()) and self.core.is_sound(len(columns))
