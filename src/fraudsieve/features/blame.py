"""Known frauds of a terminal or merchant, less those that the card itself explains.

A fraud far above the card's usual amount points at the card. One of an ordinary amount points at
the place where it was made.
"""

from fraudsieve.arrays import Matrix
from fraudsieve.features import habit, risk
from fraudsieve.features.feature import Feature
from fraudsieve.features.history import History
from fraudsieve.features.timeline import unanswered

_HABITS = len(habit.features("", (1,)))


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    plain = risk.features(noun, windows, kind=" at ordinary amounts")
    return [feature._replace(name=f"ordinary_{feature.name}") for feature in plain]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Each fraud is held against what was usual for its card at the time."""
    frauds, cards = history.suspects(windows[-1])
    if len(frauds):
        habits = unanswered(len(frauds), _HABITS)
        habit.fill(cards, (0, windows[-1]), habits)
        history.frauds.excused[frauds] = habits[: len(frauds), 0] > habit.UNUSUAL
    risk.fill(history, windows, out, excusing=True)
