"""One family's features by name, for code that needs a few of them outside a model's matrix."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Matrix
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.interface import History
from fraudsieve.features.history.timeline import unanswered


class FamilyModule(Protocol):
    """The module of a family, such as `velocity`."""

    def features(self, noun: str, windows: tuple[int, ...]) -> list[Feature]: ...

    def fill(self, history: History, windows: tuple[int, ...], out: Matrix) -> None: ...


def feature_values(
    family: FamilyModule, pieces: Iterable[History], windows: tuple[int, ...], count: int
) -> dict[str, NDArray[np.float32]]:
    """Compute one family's features, and return them by name.

    Parameters
    ----------
    family
        The family's module, such as `velocity`.
    pieces
        The histories of the payments' entities.
    windows
        The family's windows, from the shortest to the longest.
    count
        The number of payments that the pieces were set up for.

    Returns
    -------
    dict
        For each name, such as `count_1d`, one value a payment. A blank entity gets NaN.
    """
    names = _names(family.features, windows)
    matrix = unanswered(count, len(names))
    for history in pieces:
        family.fill(history, windows, matrix)
    return dict(zip(names, matrix[:count].T, strict=True))


@cache
def _names(
    features: Callable[[str, tuple[int, ...]], list[Feature]], windows: tuple[int, ...]
) -> tuple[str, ...]:
    return tuple(feature.name for feature in features("entity", windows))
