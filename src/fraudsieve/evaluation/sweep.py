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
    fraud = outcomes.fraud[order]

    limit = np.inf if by_cost else 1
    round_settings = {setting for setting in _round_settings(risk, fraud) if 0 < setting < limit}
    settings = sorted(round_settings | {current}, reverse=True)
    alert_counts = np.searchsorted(-risk, np.negative(settings), "left" if by_cost else "right")
    caught = np.append(0, np.cumsum(fraud))
    money = np.append(0, np.cumsum(fraud * outcomes.money[order]))
    stops: dict[int, Stop] = {}
    for setting, alerts in zip(settings, alert_counts.tolist(), strict=True):
        if setting == current or (alerts and alerts not in stops):
            stops[alerts] = Stop(
                setting, alerts, int(caught[alerts]), round(float(money[alerts]), 2)
            )
    return list(stops.values())


def _round_settings(falling_risk: Floats, fraud: Flags) -> set[float]:
    by_frauds = falling_risk[fraud][np.linspace(0, fraud.sum() - 1, _STOPS).astype(int)]
    by_alerts = falling_risk[np.geomspace(1, len(falling_risk), _STOPS).astype(int) - 1]
    return {float(f"{value:.3g}") for value in (*by_frauds, *by_alerts)}
