"""The time of day against the entity's usual hours."""

import numpy as np

from fraudsieve.arrays import Floats, Matrix
from fraudsieve.durations import DAY, HOUR, spell
from fraudsieve.features.families.circular_stats import STEPS, angles
from fraudsieve.features.feature import Feature, last
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.schema.schema import Schema


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    return [
        Feature(
            "hours_from_usual",
            f"time of day against the {noun}'s usual",
            f"time of day is {{}} from this {noun}'s usual",
            lambda hours: spell(hours * HOUR),
            f"no other payment for this {noun} in {last(windows[0])}",
            topic="hour",
        )
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    assert payments.time is not None
    turn = payments.time % DAY * (2 * np.pi / DAY)
    return [np.cos(turn) * STEPS, np.sin(turn) * STEPS]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    radians = angles(history.timeline, history.totals(series), windows[0])
    out[history.timeline.slot, 0] = radians[:, 0] * (12 / np.pi)
