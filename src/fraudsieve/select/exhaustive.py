"""Trying every subset of the features."""

from itertools import chain, combinations
from math import comb
from typing import Any

from fraudsieve.errors import InputError
from fraudsieve.select.base import SubsetSearch
from fraudsieve.select.subset_scorer import SubsetScorer


class ExhaustiveSelector(SubsetSearch):
    """Keep the best of all subsets with `min_features` to `max_features` columns.

    `cv` and `scoring` are scikit-learn's. More than `max_subsets` subsets are refused at once.
    Progress and the time left go to the `fraudsieve` logger and, with `verbose`, to standard error.

    Attributes
    ----------
    scores_
        The score of each subset that was tried, by its tuple of column positions.
    best_score_, best_subsets_
        The winner's score, and the five best subsets.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[i % 3, i % 2, i % 5] for i in range(30)], [i % 2 for i in range(30)]
    >>> ExhaustiveSelector(DecisionTreeClassifier()).fit(X, y).get_support().tolist()
    [False, True, False]
    """

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        scoring: Any = "f1",
        min_features: int = 1,
        max_features: int | None = None,
        max_subsets: int = 100_000,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.min_features = min_features
        self.max_features = max_features
        self.max_subsets = max_subsets
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _most_tried(self, sizes: range) -> int:
        count = sum(comb(self.n_features_in_, size) for size in sizes)
        if count > self.max_subsets:
            written = f"{count:,}" if count < 10**18 else f"over 10^{int(count.bit_length() * 0.3)}"
            raise InputError(
                f"{self.n_features_in_} features make {written} subsets, and max_subsets is "
                f"{self.max_subsets:,}. Lower max_features, or use GeneticSelector."
            )
        return count

    def _search(self, scorer: SubsetScorer, sizes: range) -> None:
        scorer.score(
            chain.from_iterable(combinations(range(self.n_features_in_), n) for n in sizes)
        )
