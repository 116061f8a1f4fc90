"""What the alerts would be at other thresholds, for the report's slider."""

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.outcomes import Outcomes

_STOPS = 70  # by the number of alerts, and as many again by the frauds caught


class Stop(msgspec.Struct, frozen=True):
    """One position of the slider."""

    setting: float
    """The review cost if that is the policy's goal, else the lowest score to review."""
    alerts: int
    caught: int
    money: float
    """The amounts of the frauds that are caught."""


def sweep(decisions: Decisions, outcomes: Outcomes, policy: Policy) -> list[Stop]:
    """List stops from few alerts to many: round settings, and the policy's own. Blocks stay."""
    by_cost = policy.review_cost is not None
    current = policy.review_cost or policy.threshold or 0
    risk = decisions.expected_loss if by_cost else decisions.score
    risk = np.where(decisions.is_blocked, np.inf, risk)
    order = np.argsort(-risk)
    risk = risk[order]
    frauds = outcomes.expected_frauds[order]

    limit = np.inf if by_cost else 1
    round_settings = _round_settings(risk, frauds > 0)
    round_settings = {setting for setting in round_settings if 0 < setting < limit}
    settings = sorted(round_settings | {current}, reverse=True)
    row_counts = np.searchsorted(-risk, np.negative(settings), "left" if by_cost else "right")
    alert_counts = np.append(0, np.cumsum(outcomes.weight[order]))
    caught = np.append(0, np.cumsum(frauds))
    money = np.append(0, np.cumsum(frauds * outcomes.money[order]))
    stops: dict[int, Stop] = {}
    for setting, rows in zip(settings, row_counts, strict=True):
        alerts = round(alert_counts[rows])
        if setting == current or (alerts and alerts not in stops):
            stops[alerts] = Stop(setting, alerts, round(caught[rows]), round(float(money[rows]), 2))
    return list(stops.values())


def _round_settings(falling_risk: Floats, fraud: Flags) -> set[float]:
    by_frauds = falling_risk[fraud][np.linspace(0, fraud.sum() - 1, _STOPS).astype(int)]
    by_alerts = falling_risk[np.geomspace(1, len(falling_risk), _STOPS).astype(int) - 1]
    return {float(f"{value:.3g}") for value in (*by_frauds, *by_alerts)}
