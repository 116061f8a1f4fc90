"""Whether one column gives most of a detector's result, as one written afterwards would."""

import msgspec
import numpy as np

from fraudsieve.arrays import Matrix
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.evaluation.ranking import Levels
from fraudsieve.features.table import FeatureTable
from fraudsieve.models.predictor import FittedModel

_GENUINE_ROWS = 50_000
_SUSPECTS = 3


class DominantColumn(msgspec.Struct, frozen=True):
    """A column without which the detector loses over half of what it gains on chance."""

    name: str
    share: float
    """Of the gain in average precision, what is lost when the column is shuffled."""


def dominant_column(
    fitted: FittedModel, test: FeatureTable, important: list[str]
) -> DominantColumn | None:
    """Shuffle the columns of the most important features in turn. The amount is above suspicion."""
    plan = test.plan
    by_column: dict[str, list[int]] = {}
    for name in important:
        place = plan.names.index(name)
        if place < len(plan.row_features) and plan.row_features[place].mirrors_blanks:
            by_column.setdefault(plan.row_features[place].columns[0], []).append(place)
    by_column.pop(test.log.schema.amount or "", None)
    if not by_column:
        return None
    frauds = np.flatnonzero(test.log.is_fraud[test.rows])
    sample = test.among(np.union1d(frauds, test.spread(_GENUINE_ROWS)))
    matrix = sample.take()
    fraud = test.log.is_fraud[sample.rows]

    outcomes = Outcomes.of(fraud, np.zeros(len(fraud)), None, [])

    def gain(features: Matrix) -> float:
        return Levels(fitted.predict(features), outcomes).average_precision() - float(fraud.mean())

    whole = gain(matrix)
    if whole < fraud.mean():  # not even twice as good as chance
        return None
    order = np.random.default_rng(0).permutation(len(matrix))
    shares = {}
    for column, places in list(by_column.items())[:_SUSPECTS]:
        shuffled = matrix.copy()
        shuffled[:, places] = matrix[:, places][order]
        shares[column] = min(1 - gain(shuffled) / whole, 1)
    worst = max(shares, key=shares.__getitem__)
    return DominantColumn(worst, shares[worst]) if shares[worst] > 0.5 else None
