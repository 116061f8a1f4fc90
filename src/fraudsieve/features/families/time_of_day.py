"""The time of day against the entity's usual one, which is the mean on a 24-hour clock face."""

import numpy as np

from fraudsieve.arrays import Floats, Matrix
from fraudsieve.durations import DAY, HOUR, spell
from fraudsieve.features.families.circular_stats import STEPS, angles
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.schema.schema import Schema

_HOURS_FROM_USUAL = 0  # the only column
_HOURS_PER_RADIAN = 12 / np.pi


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the column. There is one window."""
    return [
        Feature(
            name="hours_from_usual",
            title=f"time of day against the {noun}'s usual",
            sentence=f"time of day is {{}} from this {noun}'s usual",
            show=lambda hours: spell(hours * HOUR),
            zero=f"made at this {noun}'s usual time of day",
            blank=f"no usual time of day is known for this {noun}",
            topic="hour",
        )
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    """List the two axes of each payment's point on the clock face."""
    assert payments.time is not None
    radians = payments.time % DAY * (2 * np.pi / DAY)
    return [np.cos(radians) * STEPS, np.sin(radians) * STEPS]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's feature into its row of `out`."""
    radians = angles(history.timeline, history.totals(series), windows[0]).from_usual
    out[history.timeline.out_row, _HOURS_FROM_USUAL] = radians * _HOURS_PER_RADIAN
