"""Scored and labelled rows, made anonymous: all that figures and thresholds are computed from."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import DAY


class HeldOut(NamedTuple):
    score: Floats
    fraud: Flags
    amount: Floats
    """Without its sign; 0 where there is none."""
    day: Floats
    """Days since the first row; 0 where there is no time."""
    cluster: Codes
    """Frauds with the same number are one attack, and so are caught or missed together."""

    @property
    def days(self) -> float:
        """How long the rows took to come, with one more step so that whole dates count fully."""
        moments = np.unique(self.day)
        steps = np.diff(moments)
        return float(moments[-1] + np.median(steps)) if len(steps) else 1.0


def hold_out(
    score: Floats, fraud: Flags, amount: Floats | None, time: Ints | None, entities: Iterable[Codes]
) -> HeldOut:
    nothing = np.zeros(len(score))
    return HeldOut(
        score,
        fraud,
        nothing if amount is None else np.nan_to_num(np.abs(amount)),
        nothing if time is None else (time - time.min()) / DAY,
        _clusters(fraud, entities),
    )


def _clusters(fraud: Flags, entities: Iterable[Codes]) -> Codes:
    """Give each fraud to whichever of its entities is the most clearly under attack.

    That is the one with the most other frauds, weighted by its fraud rate, so that a large
    merchant does not gather frauds that have nothing else in common.
    """
    cluster = np.arange(len(fraud))
    strongest = np.full(len(fraud), 0.2)
    for number, codes in enumerate(entities, start=1):
        dense = codes.astype(np.int64) + 1
        frauds, rows = np.bincount(dense, fraud)[dense], np.bincount(dense)[dense]
        strength = (frauds - 1) * (frauds / rows) ** 2
        better = fraud & (codes >= 0) & (strength > strongest)
        cluster[better], strongest[better] = number * len(fraud) + dense[better], strength[better]
    _, first_row, dense = np.unique(cluster, return_index=True, return_inverse=True)
    return first_row[dense].astype(np.int32)
