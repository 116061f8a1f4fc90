"""How far and how fast a card has moved."""

import numpy as np

from fraudsieve.arrays import Floats, Matrix
from fraudsieve.durations import HOUR, MINUTE
from fraudsieve.features.families.circular_stats import STEPS, angles
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.schema.schema import Schema

EARTH_RADIUS_KM = 6371.0


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    blank = f"no place to compare with this {noun}'s earlier ones"
    return [
        Feature(name, title, sentence, blank=blank)
        for name, title, sentence in (
            (
                "km_from_usual",
                f"distance from the {noun}'s usual area",
                f"{{}} km from this {noun}'s usual area",
            ),
            (
                "km_from_previous",
                f"distance from the {noun}'s previous payment",
                f"{{}} km from this {noun}'s previous payment",
            ),
            (
                "km_per_hour",
                f"speed since the {noun}'s previous payment",
                f"this {noun} moved at {{}} km/h since its previous payment",
            ),
        )
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    assert schema.place is not None
    return [axis * STEPS for axis in on_globe(payments, *schema.place)]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    usual, previous, age = angles(history.timeline, history.totals(series), windows[0]).T
    speed = previous / (np.maximum(age, MINUTE) / HOUR)
    out[history.timeline.slot] = np.column_stack([usual, previous, speed]) * EARTH_RADIUS_KM


def on_globe(payments: Numbers, latitude: str, longitude: str) -> list[Floats]:
    """Unit vectors, NaN on every axis where a coordinate is blank or out of range."""
    north, east = (np.radians(payments.numbers(name)) for name in (latitude, longitude))
    valid = (np.abs(north) <= np.pi / 2) & (np.abs(east) <= 2 * np.pi)
    north, east = np.where(valid, north, np.nan), np.where(valid, east, np.nan)
    return [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
