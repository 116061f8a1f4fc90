"""A genetic search among subsets of the features."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import RandomState
from sklearn.utils import check_random_state

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.errors import check_choice, check_range
from fraudsieve.select.base import SubsetSearch
from fraudsieve.select.subset_scorer import Subset, SubsetScorer

_TOURNAMENT_SIZE = 3
_MAX_ATTEMPTS = 20  # at a child that has not been scored before


def _tournament(scores: Floats, random: RandomState) -> Ints:
    entrants = random.randint(len(scores), size=(2, _TOURNAMENT_SIZE))
    return np.asarray(entrants.min(axis=1))


def _roulette(scores: Floats, random: RandomState) -> Ints:
    return _draw_two(scores - scores[-1] + 1e-12, random)


def _rank(scores: Floats, random: RandomState) -> Ints:
    return _draw_two(np.arange(len(scores), 0.0, -1), random)


def _fittest(_scores: Floats, random: RandomState) -> Ints:
    return random.permutation(2)


def _draw_two(weights: Floats, random: RandomState) -> Ints:
    return random.choice(len(weights), 2, p=weights / weights.sum())


# Each takes a population's scores, best first, and gives the positions of two parents.
_SELECTIONS: dict[str, Callable[[Floats, RandomState], Ints]] = {
    "tournament": _tournament,
    "roulette": _roulette,
    "rank": _rank,
    "fittest": _fittest,
}


class GeneticSelector(SubsetSearch):
    """Select features by breeding subsets, with one-point crossover and bit-flip mutation.

    No subset is scored twice.

    Parameters
    ----------
    estimator : estimator
        What is fitted on each subset. It may be a pipeline.
    cv : int, splitter or iterable of (train, test) positions, default=5
        The folds, as in scikit-learn.
    scoring : str or callable, default="average_precision"
        A scorer of scikit-learn's, or "best_f1" for the F1 at the best threshold.
    population : int, default=30
        How many subsets a generation has.
    generations : int, default=20
        The most generations, the first one included.
    patience : int, default=5
        The search stops after this many generations without a better score.
    selection : {"tournament", "roulette", "rank", "fittest"}, default="tournament"
        How parents are picked: the best of three, by score above the worst, by rank, or always
        the best two.
    crossover : float, default=0.8
        The chance that two parents are crossed.
    mutation : float, default=None
        The chance that each feature is added or dropped. None means 1 / n_features.
    elites : int, default=2
        How many of the best subsets pass on unchanged.
    min_features : int, default=1
        The fewest columns in a subset.
    max_features : int, default=None
        The most columns in a subset. None allows all.
    random_state : int, RandomState or None, default=0
        The seed of the search.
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
    history_ : list of float
        The best score so far, after each generation.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = [[i % 3, i % 2, i % 5] for i in range(30)]
    >>> y = [i % 2 for i in range(30)]
    >>> selector = GeneticSelector(DecisionTreeClassifier(random_state=0)).fit(X, y)
    >>> selector.get_support().tolist()
    [False, True, False]
    >>> selector.best_score_
    1.0
    """

    history_: list[float]

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        scoring: Any = "average_precision",
        population: int = 30,
        generations: int = 20,
        patience: int = 5,
        selection: str = "tournament",
        crossover: float = 0.8,
        mutation: float | None = None,
        elites: int = 2,
        min_features: int = 1,
        max_features: int | None = None,
        random_state: int | RandomState | None = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.scoring = scoring
        self.population = population
        self.generations = generations
        self.patience = patience
        self.selection = selection
        self.crossover = crossover
        self.mutation = mutation
        self.elites = elites
        self.min_features = min_features
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self, sizes: range) -> None:
        check_choice("selection", self.selection, _SELECTIONS)
        check_range("population", self.population, 2)
        check_range("generations", self.generations, 1)
        check_range("patience", self.patience, 1)
        check_range("elites", self.elites, 0, self.population)
        check_range("crossover", self.crossover, 0, 1)
        check_range("mutation", self.mutation or 0, 0, 1)

    def _max_scored(self, sizes: range) -> int:
        return self.population + (self.generations - 1) * (self.population - self.elites)

    def _search(self, scorer: SubsetScorer, sizes: range) -> None:
        random = check_random_state(self.random_state)
        generation = self._first_generation(sizes, random)
        self.history_ = []
        while True:
            scorer.score(generation)
            best_score = np.fmax.reduce(list(scorer.scores.values()))
            self.history_.append(float(best_score))
            if len(self.history_) == self.generations or self._has_stalled():
                return
            parents = scorer.ranked(generation)
            children = self._breed(parents, scorer.scores, sizes, random)
            generation = parents[: self.elites] + children

    def _first_generation(self, sizes: range, random: RandomState) -> list[Subset]:
        middle_size = (sizes[0] + sizes[-1]) / 2
        chance = middle_size / self.n_features_in_
        return [
            _to_subset(random.rand(self.n_features_in_) < chance, sizes, random)
            for _ in range(self.population)
        ]

    def _has_stalled(self) -> bool:
        recent = self.history_[-self.patience - 1 :]
        return len(recent) > self.patience and recent[0] == recent[-1]

    def _breed(
        self, parents: list[Subset], scores: dict[Subset, float], sizes: range, random: RandomState
    ) -> list[Subset]:
        """Make the next generation's children, from parents that come best first."""
        fitness = np.array([scores[parent] for parent in parents])
        fitness = np.fmin.accumulate(np.nan_to_num(fitness, nan=np.inf))  # NaN counts as the worst
        children: list[Subset] = []
        for _ in range(self.population - self.elites):
            for _ in range(_MAX_ATTEMPTS):
                first, second = _SELECTIONS[self.selection](fitness, random)
                genes = self._cross_and_mutate(parents[first], parents[second], random)
                child = _to_subset(genes, sizes, random)
                if child not in scores and child not in children:
                    break
            children.append(child)
        return children

    def _cross_and_mutate(self, first: Subset, second: Subset, random: RandomState) -> Flags:
        """Make a child's genes, which say for each feature whether the child has it."""
        n_features = self.n_features_in_
        features = np.arange(n_features)
        genes = np.isin(features, first)
        if n_features > 1 and random.rand() < self.crossover:
            cut = random.randint(1, n_features)
            genes[cut:] = np.isin(features[cut:], second)
        flip_chance = 1 / n_features if self.mutation is None else self.mutation
        flips: Flags = random.rand(n_features) < flip_chance
        return genes ^ flips


def _to_subset(genes: Flags, sizes: range, random: RandomState) -> Subset:
    """Turn genes into a subset, dropping or adding random features until its size is allowed."""
    present_first = np.argsort(~genes + random.rand(len(genes)))
    size = np.clip(genes.sum(), sizes[0], sizes[-1])
    return tuple(sorted(present_first[:size].tolist()))
