"""What every fitted model is to the rest of the package, whichever method made it."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.models.linear import LinearModel
from fraudsieve.models.neighbours import Neighbours
from fraudsieve.models.network import Network
from fraudsieve.models.recall_rule import RecallRule
from fraudsieve.models.soundness import is_array
from fraudsieve.models.trees import Forest, TreeEnsemble


class Predictor(Protocol):
    """A fitted model, which takes a matrix with one column for each of its inputs."""

    def predict(self, matrix: NDArray[Any]) -> Floats:
        """Compute each row's margin, which is higher for rows more like fraud."""

    def contributions(self, matrix: NDArray[Any]) -> Floats:
        """Compute how far each feature raised each row's margin."""

    def is_sound(self, width: int) -> bool:
        """Tell whether the arrays fit each other and this many features, without ever raising.

        The kernels check nothing, so a model from a file must pass this before it is used.
        """


PREDICTOR_TYPES: dict[str, Any] = {
    "boosted_trees": TreeEnsemble,
    "forest": Forest,
    "linear": LinearModel,
    "neighbours": Neighbours,
    "recall_rule": RecallRule,
    "network": Network,
}
"""The predictors that can be saved, by their names in a model's file.

Each is a named tuple of arrays, whose field names are saved too.
"""


class InputTransform(NamedTuple):
    """Which features a predictor takes and, unless the other arrays are empty, on what scale.

    The scale is asinh((x - median) / spread), which tames long tails, with 0 for a blank.
    """

    columns: Ints
    """In rising order."""
    median: Floats
    spread: Floats
    """The mean distance from the median, or infinity for a feature that does not vary."""

    @classmethod
    def fit(cls, matrix: Matrix, columns: Ints, *, scaled: bool) -> "InputTransform":
        """Choose these columns and, if they are to be `scaled`, measure each one."""
        if not scaled:
            return cls(columns, median=np.empty(0), spread=np.empty(0))
        median = np.zeros(len(columns))
        spread = np.zeros(len(columns))
        for i, values in enumerate(matrix.T[columns]):
            finite = values[np.isfinite(values)].astype(np.float64)
            if len(finite):
                median[i] = np.median(finite)
                spread[i] = np.abs(finite - median[i]).mean()
        return cls(columns, median, np.where(spread > 0, spread, np.inf))

    def transform(self, matrix: Matrix) -> Matrix:
        """Take the predictor's columns from the matrix of all features, and scale them."""
        if len(self.columns) != matrix.shape[1]:
            matrix = matrix.take(self.columns, axis=1)
        if len(self.median) == 0:
            return matrix
        centred = np.nan_to_num(matrix - self.median, posinf=0, neginf=0)
        return np.arcsinh(centred / self.spread).astype(np.float32)

    def is_sound(self, width: int) -> bool:
        """Tell whether these are distinct columns among this many, with a scale for all or none."""
        if not is_array(self.columns, np.int64, (None,)) or len(self.columns) == 0:
            return False
        return bool(
            np.isin(self.columns, range(width)).all()
            and (np.diff(self.columns) > 0).all()
            and is_array(self.median, np.float64, (None,))
            and len(self.median) in (0, len(self.columns))
            and is_array(self.spread, np.float64, self.median.shape)
            and np.isfinite(self.median).all()
            and (self.spread > 0).all()
        )


class FittedModel(NamedTuple):
    """A predictor with its inputs, which takes the matrix of all features."""

    inputs: InputTransform
    predictor: Predictor

    def predict(self, matrix: Matrix) -> Floats:
        """Compute each row's margin, which is higher for rows more like fraud."""
        return self.predictor.predict(self.inputs.transform(matrix))

    def contributions(self, matrix: Matrix) -> Floats:
        """Compute how far each feature raised each row's margin, with NaN for unused features."""
        used = self.predictor.contributions(self.inputs.transform(matrix))
        contributions = np.full(matrix.shape, np.nan)
        contributions[:, self.inputs.columns] = used
        return contributions

    def is_sound(self, width: int) -> bool:
        """Tell whether it can safely score a matrix of this many features, without ever raising."""
        return self.inputs.is_sound(width) and self.predictor.is_sound(len(self.inputs.columns))
