"""Known frauds of a terminal or merchant, less those that the card itself explains.

A fraud far above the card's usual amount points at the card. One of an ordinary amount points at
the place where it was made.
"""

from fraudsieve.arrays import Flags, Matrix
from fraudsieve.features.families import known_fraud, usual_amount
from fraudsieve.features.families.by_name import feature_values
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.interface import Histories, History


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    plain = known_fraud.features(noun, windows, kind=" at ordinary amounts")
    return [feature._replace(name=f"ordinary_{feature.name}") for feature in plain]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    history.excuse(_points_at_the_card, windows[-1])
    known_fraud.fill(history, windows, out, excusing=True)


def _points_at_the_card(cards: Histories, frauds: int, window: int) -> Flags:
    """Each fraud is held against what was usual for its card at the time."""
    values = feature_values(usual_amount, cards.pieces, (0, window), frauds)
    return values["amount_to_usual"] > usual_amount.UNUSUAL
