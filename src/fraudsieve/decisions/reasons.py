"""An alert's reasons in plain words, from the features that raised its score most."""

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.features.feature import Feature

MAX_REASONS = 3
_WORTH_SAYING = 0.1  # of the strongest reason


class Explainer:
    """For a model that takes these `columns` of the features."""

    def __init__(self, features: list[Feature], columns: Ints) -> None:
        self.features = features
        topics = np.unique([features[i].topic for i in columns], return_inverse=True)[1]
        order = np.argsort(topics, kind="stable")
        self.columns, self.starts = columns[order], np.unique(topics[order], return_index=True)[1]
        self.members = [part.tolist() for part in np.split(self.columns, self.starts[1:])]

    def __call__(self, matrix: Matrix, contributions: Floats) -> list[str]:
        """For each row, its strongest topics, each in the words of its strongest feature."""
        weights = np.add.reduceat(contributions[:, self.columns], self.starts, axis=1)
        strongest = np.argsort(-weights, axis=1, kind="stable")[:, :MAX_REASONS].tolist()

        def reasons(row: int) -> str:
            first, *rest = strongest[row]
            weight, moved = weights[row].tolist(), contributions[row].tolist()
            floor = max(_WORTH_SAYING * weight[first], 0)
            topics = [first, *(topic for topic in rest if weight[topic] > floor)]
            speakers = (max(self.members[topic], key=moved.__getitem__) for topic in topics)
            said = (self.features[i].say(float(matrix[row, i])) for i in speakers)
            return "; ".join(dict.fromkeys(said))

        return [reasons(row) for row in range(len(matrix))]
