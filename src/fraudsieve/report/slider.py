"""What the page shows at each position of its threshold slider."""

from typing import TypedDict

from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Summary
from fraudsieve.evaluation.sweep import Stop
from fraudsieve.messages import Interface, Option
from fraudsieve.report import formats
from fraudsieve.report.geometry import Chart


class Position(TypedDict):
    """One position of the slider, as `slider.js` reads it."""

    is_current: bool
    """Whether this is the threshold that the model has."""
    point: tuple[float, float]
    """Where the marker stands on the chart of precision against recall."""
    text: dict[str, str]
    """The content of each element of the page, by its `data-figure`."""


def positions(summary: Summary, chart: Chart, interface: Interface) -> list[Position]:
    """List the slider's positions, from few alerts to many."""
    return [_position(stop, summary, chart, interface) for stop in summary.sweep]


def _position(stop: Stop, summary: Summary, chart: Chart, interface: Interface) -> Position:
    policy = summary.policy
    goal = Option("review_cost" if policy.review_cost else "min_score", float(stop.setting))
    recall = min(stop.caught / summary.overall.expected_frauds, 1)
    precision = stop.caught / stop.alerts if stop.alerts else None
    text = {
        "instruction": _instruction(goal, interface),
        "recall": formats.percent(recall),
        "precision": formats.percent(precision),
        **_counts(stop, summary.overall),
    }
    return Position(
        is_current=stop.setting == (policy.review_cost or policy.threshold),
        point=chart.at(recall, precision or 0),
        text=text,
    )


def _instruction(goal: Option, interface: Interface) -> str:
    """Write what the user types to give the model this goal."""
    if interface is Interface.COMMAND:
        return f"fraudsieve threshold MODEL {goal.spelled(interface)}"
    return f"detector.set_goal({goal.spelled(interface)})"


def _counts(stop: Stop, metrics: Metrics) -> dict[str, str]:
    false_alarms = stop.alerts - stop.caught
    frauds = round(metrics.expected_frauds)
    genuine = metrics.payments - frauds
    return {
        "alerts": formats.rate(stop.alerts / (metrics.days or 1)),
        "money": f"{stop.money:,.0f}",
        "caught": f"{stop.caught:,}",
        "missed": f"{max(frauds - stop.caught, 0):,}",
        "false_alarms": f"{false_alarms:,}",
        "let_through": f"{genuine - false_alarms:,}",
    }
