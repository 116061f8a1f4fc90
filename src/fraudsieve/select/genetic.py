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

_TOURNAMENT = 3
_ATTEMPTS = 20  # at a child that has not been scored before


def _by_weight(weights: Floats, random: RandomState) -> Ints:
    return random.choice(len(weights), 2, p=weights / weights.sum())


# Each picks two parents from a population's scores, which come best first.
_SELECTIONS: dict[str, Callable[[Floats, RandomState], Ints]] = {
    "tournament": lambda scores, random: random.randint(len(scores), size=(2, _TOURNAMENT)).min(1),
    "roulette": lambda scores, random: _by_weight(scores - scores[-1] + 1e-12, random),
    "rank": lambda scores, random: _by_weight(np.arange(len(scores), 0.0, -1), random),
    "fittest": lambda _, random: random.permutation(2),
}


class GeneticSelector(SubsetSearch):
    """Breed subsets by one-point crossover and bit-flip mutation. None is scored twice.

    It takes the parameters of `ExhaustiveSelector` and has its attributes, and also `history_`:
    the best score so far after each generation.

    Parameters
    ----------
    population, generations
        How many subsets live at once, and for at most how many rounds, the first one included.
    patience
        Stop after this many generations without a better score.
    selection
        How parents are picked: "tournament" (the best of three), "roulette" (by score above the
        worst), "rank", or "fittest" (always the best two).
    crossover, mutation
        The chance that parents are crossed, and that each feature flips (1 / features if None).
    elites
        How many of the best pass on unchanged.
    """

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

    def _most_tried(self, sizes: range) -> int:
        check_choice("selection", self.selection, _SELECTIONS)
        check_range("population", self.population, 2)
        check_range("generations", self.generations, 1)
        check_range("patience", self.patience, 1)
        check_range("elites", self.elites, 0, self.population)
        check_range("crossover", self.crossover, 0, 1)
        check_range("mutation", self.mutation or 0, 0, 1)
        return self.population + (self.generations - 1) * (self.population - self.elites)

    def _search(self, scorer: SubsetScorer, sizes: range) -> None:
        random, width = check_random_state(self.random_state), self.n_features_in_
        density = (sizes[0] + sizes[-1]) / 2 / width
        living = [
            _within(sizes, random.rand(width) < density, random) for _ in range(self.population)
        ]
        self.history_: list[float] = []
        while True:
            scorer.score(living)
            living = scorer.ranked(living)
            self.history_.append(float(np.fmax.reduce(list(scorer.scores.values()))))
            stale = self.history_[-self.patience - 1 :].count(self.history_[-1]) > self.patience
            if stale or len(self.history_) == self.generations:
                return
            living = living[: self.elites] + self._children(living, scorer, sizes, random)

    def _children(
        self, parents: list[Subset], scorer: SubsetScorer, sizes: range, random: RandomState
    ) -> list[Subset]:
        features = np.arange(self.n_features_in_)
        scores = np.array([scorer.scores[parent] for parent in parents])
        scores = np.fmin.accumulate(np.nan_to_num(scores, nan=np.inf))
        rate = 1 / len(features) if self.mutation is None else self.mutation
        children: list[Subset] = []
        for _ in range(self.population - self.elites):
            for _ in range(_ATTEMPTS):
                picked = _SELECTIONS[self.selection](scores, random)
                genes, others = (np.isin(features, parents[place]) for place in picked)
                if len(features) > 1 and random.rand() < self.crossover:
                    genes = np.where(features < random.randint(1, len(features)), genes, others)
                child = _within(sizes, genes ^ (random.rand(len(features)) < rate), random)
                if child not in scorer.scores and child not in children:
                    break
            children.append(child)
        return children


def _within(sizes: range, genes: Flags, random: RandomState) -> Subset:
    """The subset, with features dropped or added at random until its size is allowed."""
    order = np.argsort(~genes + random.rand(len(genes)))
    return tuple(sorted(order[: np.clip(genes.sum(), sizes[0], sizes[-1])].tolist()))
