"""Trying every subset of the features."""

from itertools import chain, combinations
from math import comb
from typing import Any

from fraudsieve.errors import InputError
from fraudsieve.select.base import SubsetSearch
from fraudsieve.select.subset_scorer import SubsetScorer


class ExhaustiveSelector(SubsetSearch):
    """Select features by cross-validating every subset of the allowed sizes.

    Parameters
    ----------
    estimator : estimator
        What is fitted on each subset. It may be a pipeline.
    cv : int, splitter or iterable of (train, test) positions, default=5
        The folds, as in scikit-learn.
    scoring : str or callable, default="f1"
        A scorer of scikit-learn's, or "best_f1" for the F1 at the best threshold.
    min_features : int, default=1
        The fewest columns in a subset.
    max_features : int, default=None
        The most columns in a subset. None allows all.
    max_subsets : int, default=100_000
        A search of more subsets than this is refused before it starts.
    n_jobs : int, default=-1
        How many threads score subsets. -1 means one for each core.
    verbose : bool, default=False
        Whether to print progress to standard error. It always goes to the `fraudsieve` logger.

    Attributes
    ----------
    scores_ : dict
        The score of each subset that was tried, by its tuple of column positions.
    best_subsets_ : list of tuple
        The five best subsets, best first. Of subsets that score alike, the smaller wins.
    best_score_ : float
        The score of the best subset.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = [[i % 3, i % 2, i % 5] for i in range(30)]
    >>> y = [i % 2 for i in range(30)]
    >>> selector = ExhaustiveSelector(DecisionTreeClassifier(random_state=0)).fit(X, y)
    >>> selector.get_support().tolist()
    [False, True, False]
    >>> selector.best_score_
    1.0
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

    def _check_params(self, sizes: range) -> None:
        count = self._max_scored(sizes)
        if count > self.max_subsets:
            raise InputError(
                f"{self.n_features_in_} features make {_spell_count(count)} subsets, and "
                f"max_subsets is {self.max_subsets:,}. Lower max_features, or use GeneticSelector."
            )

    def _max_scored(self, sizes: range) -> int:
        return sum(comb(self.n_features_in_, size) for size in sizes)

    def _search(self, scorer: SubsetScorer, sizes: range) -> None:
        features = range(self.n_features_in_)
        scorer.score(chain.from_iterable(combinations(features, size) for size in sizes))


def _spell_count(count: int) -> str:
    if count < 10**18:
        return f"{count:,}"
    digits = int(count.bit_length() * 0.3)  # a little under log10(2) for each bit
    return f"over 10^{digits}"
