"""How far and how fast a payer has moved, along the surface of the globe."""

import numpy as np

from fraudsieve.arrays import Floats, Matrix
from fraudsieve.durations import HOUR, MINUTE
from fraudsieve.features.families.circular_stats import STEPS, angles
from fraudsieve.features.feature import Feature
from fraudsieve.features.history.interface import History, Numbers
from fraudsieve.schema.schema import Schema

EARTH_RADIUS_KM = 6371.0

# The columns, in the order of `features`.
_KM_FROM_USUAL, _KM_FROM_PREVIOUS, _KM_PER_HOUR = range(3)

_SHORTEST_TRIP = MINUTE  # so that a few metres in a second make no great speed


def features(noun: str, windows: tuple[int, ...]) -> list[Feature]:
    """Describe the columns. There is one window."""
    no_place = f"place cannot be compared with earlier ones for this {noun}"
    same_place = f"made at this {noun}'s previous place"
    return [
        Feature(
            name="km_from_usual",
            title=f"distance from the {noun}'s usual area",
            sentence=f"{{}} km from this {noun}'s usual area",
            zero=f"made in this {noun}'s usual area",
            blank=no_place,
        ),
        Feature(
            name="km_from_previous",
            title=f"distance from the {noun}'s previous place",
            sentence=f"{{}} km from this {noun}'s previous place",
            zero=same_place,
            blank=no_place,
        ),
        Feature(
            name="km_per_hour",
            title=f"speed from the {noun}'s previous place",
            sentence=f"this {noun} moved at {{}} km/h or more from its previous place",
            zero=same_place,
            blank=no_place,
        ),
    ]


def series(payments: Numbers, schema: Schema) -> list[Floats]:
    """List the three axes of each payment's point on the globe."""
    assert schema.place is not None
    latitude, longitude = schema.place
    return [axis * STEPS for axis in on_globe(payments, latitude, longitude)]


def fill(history: History, windows: tuple[int, ...], out: Matrix) -> None:
    """Write each query's features into its row of `out`."""
    moved = angles(history.timeline, history.totals(series), windows[0])
    hours = np.maximum(moved.time_since_previous, _SHORTEST_TRIP) / HOUR
    rows = history.timeline.out_row
    out[rows, _KM_FROM_USUAL] = moved.from_usual * EARTH_RADIUS_KM
    out[rows, _KM_FROM_PREVIOUS] = moved.from_previous * EARTH_RADIUS_KM
    out[rows, _KM_PER_HOUR] = moved.from_previous / hours * EARTH_RADIUS_KM


def on_globe(payments: Numbers, latitude: str, longitude: str) -> list[Floats]:
    """Turn two columns of degrees into the three axes of unit vectors.

    A point is NaN on every axis if a coordinate is blank or out of range.
    """
    north = np.radians(payments.numbers(latitude))
    east = np.radians(payments.numbers(longitude))
    is_valid = (np.abs(north) <= np.pi / 2) & (np.abs(east) <= 2 * np.pi)
    north = np.where(is_valid, north, np.nan)
    east = np.where(is_valid, east, np.nan)
    return [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
