"""What the alerts would be at other thresholds, and in each part of the payments."""

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.held_out import HeldOut

_STOPS = 70  # by the number of alerts, and as many again by the frauds caught


class Stop(msgspec.Struct, frozen=True):
    setting: float
    """For --review-cost if that is the policy's goal, else for --min-score."""
    alerts: int
    caught: int
    money: float
    """The amounts of the frauds that are caught."""


class Segment(msgspec.Struct, frozen=True):
    name: str
    payments: int
    frauds: int
    alerts: int
    caught: int


def sweep(rows: HeldOut, policy: Policy) -> list[Stop]:
    """From few alerts to many, with the policy's own setting among round ones. Blocks stay."""
    own = policy.review_cost or policy.threshold
    key = rows.score * rows.amount if policy.review_cost else rows.score
    if policy.block_threshold is not None:
        key = np.where(rows.score >= policy.block_threshold, np.inf, key)
    order = np.argsort(-key)
    key, fraud = key[order], rows.fraud[order]
    of_frauds = key[fraud][np.linspace(0, fraud.sum() - 1, _STOPS).astype(int)]
    of_all = key[np.geomspace(1, len(key), _STOPS).astype(int) - 1]
    rounded = {float(f"{value:.3g}") for value in (*of_frauds, *of_all)}
    limit = np.inf if policy.review_cost else 1
    settings = sorted({own or 0, *(s for s in rounded if 0 < s < limit)}, reverse=True)
    alerts = np.searchsorted(-key, np.negative(settings), "left" if policy.review_cost else "right")
    caught, money = (np.append(0, np.cumsum(v)) for v in (fraud, fraud * rows.amount[order]))
    stops: dict[int, Stop] = {}
    for setting, count in zip(settings, alerts.tolist(), strict=True):
        if setting == own or (count and count not in stops):
            stops[count] = Stop(setting, count, int(caught[count]), round(float(money[count]), 2))
    return list(stops.values())


def segments(names: list[str], codes: Ints, fraud: Flags, alert: Flags) -> list[Segment]:
    """For each name that some row's code stands for."""
    counts = (np.bincount(codes, f, len(names)) for f in (None, fraud, alert, fraud & alert))
    parts = (Segment(name, *map(int, own)) for name, *own in zip(names, *counts, strict=True))
    return [part for part in parts if part.payments]
