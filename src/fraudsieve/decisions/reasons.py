"""An alert's reasons: the topics that raised its score most, and their wording."""

import numpy as np

from fraudsieve.arrays import Floats, Ints, Matrix
from fraudsieve.decisions.decisions import Reasons
from fraudsieve.features.feature import Feature

MAX_REASONS = 3
_WORTH_SAYING = 0.1  # of the strongest reason


class Explainer:
    """Finds and words the reasons of a model that takes these `columns` of the features."""

    def __init__(self, features: list[Feature], columns: Ints) -> None:
        self._features = features
        _, topic = np.unique([features[column].topic for column in columns], return_inverse=True)
        by_topic = np.argsort(topic, kind="stable")
        self._columns = columns[by_topic]
        self._topic = topic[by_topic]
        _, self._topic_starts = np.unique(self._topic, return_index=True)

    def reasons(self, payments: Ints, matrix: Matrix, contributions: Floats) -> Reasons:
        """Find each payment's strongest topics, each represented by its strongest feature."""
        contributions = contributions[:, self._columns]
        by_topic = np.add.reduceat(contributions, self._topic_starts, axis=1)
        strongest = np.argsort(-by_topic, axis=1, kind="stable")[:, :MAX_REASONS]
        weights = np.take_along_axis(by_topic, strongest, axis=1)
        is_worth_saying = weights > np.maximum(_WORTH_SAYING * weights[:, :1], 0)
        is_worth_saying[:, 0] = True

        row, rank = is_worth_saying.nonzero()
        is_of_topic = self._topic == strongest[row, rank, np.newaxis]
        feature = self._columns[np.where(is_of_topic, contributions[row], -np.inf).argmax(axis=1)]
        return Reasons(payments[row], feature, matrix[row, feature], weights[row, rank])

    def sentences(self, reasons: Reasons) -> dict[int, str]:
        """Word the reasons of each payment that has some, as one text."""
        clauses: dict[int, list[str]] = {}
        entries = zip(
            reasons.payment.tolist(), reasons.feature.tolist(), reasons.value.tolist(), strict=True
        )
        for payment, feature, value in entries:
            clauses.setdefault(payment, []).append(self._features[feature].say(value))
        return {payment: "; ".join(dict.fromkeys(texts)) for payment, texts in clauses.items()}
