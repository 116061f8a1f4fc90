"""The charts of a summary, and the positions of its threshold slider."""

from typing import Any

from fraudsieve.evaluation.data_profile import Amounts, DataProfile
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Selection, Summary
from fraudsieve.features.feature import number
from fraudsieve.report import geometry, wording
from fraudsieve.report.geometry import Axis, Chart, Line


def precision_recall(curves: dict[str, Metrics]) -> Chart:
    lines = [
        Line(name, f"line-{n}", metrics.precision_recall_curve)
        for n, (name, metrics) in enumerate(curves.items())
    ]
    x, y = geometry.shares("Recall: frauds caught"), geometry.shares("Precision: alerts that are fraud")
    return Chart(x, y, lines)


def roc(metrics: Metrics) -> Chart:
    least = max(1 / (metrics.payments - metrics.frauds), 1e-4)
    x = geometry.logarithmic("Genuine payments that raise an alert", [least, 1], geometry.percent)
    chance = [(10 ** (n / 10), 10 ** (n / 10)) for n in range(-40, 1)]
    lines = [Line("chance", "guide", chance), Line("the detector", "line-0", metrics.roc_curve)]
    return Chart(x, geometry.shares("Frauds caught"), lines)


def calibration(metrics: Metrics) -> Chart:
    points = [(score, rate) for score, rate, _ in metrics.calibration if rate]
    ends = [min(max(min(map(min, points), default=0.1), 1e-4), 0.1), 1]
    x = geometry.logarithmic("Mean score", ends, geometry.percent)
    even = [(tick, tick) for tick in x.ticks]
    lines = [Line("a true probability", "guide", even), Line("the detector", "line-0 dots", points)]
    return Chart(x, x._replace(title="Share that was fraud"), lines)


def amounts(own: Amounts) -> Chart:
    x = geometry.logarithmic("Amount", own.points, number)
    y = geometry.linear("Share of the class", [0, *own.frauds, *own.genuine], geometry.percent)
    return Chart(x, y, _by_class(own))


def average_amounts(data_profile: DataProfile, own: Amounts) -> Chart:
    x = Axis("", {0: data_profile.start or "", 1: data_profile.end or ""})
    return Chart(x, geometry.linear("Average amount", [0, *own.frauds, *own.genuine]), _by_class(own))


def search(selection: Selection) -> Chart:
    scores, is_genetic = selection.best_scores, selection.search == "genetic"
    x = geometry.counted("Generation" if is_genetic else "Features in the subset", len(scores))
    y = geometry.linear("Best average precision" if is_genetic else "Best F1", scores)
    return Chart(x, y, [Line("", "line-0 dots", list(enumerate(scores, 1)))])


def slider(summary: Summary, chart: Chart) -> list[dict[str, Any]]:
    """For each position, the text of each figure that moves, and its point on the chart."""
    m, cost = summary.metrics, summary.policy.review_cost
    days = (m.days or 1) if m.alerts_per_day is not None else None
    return [
        {
            "own": stop.setting == (cost or summary.policy.threshold),
            "point": chart.at(stop.caught / m.frauds, stop.caught / max(stop.alerts, 1)),
            "text": {
                "option": f"{'--review-cost' if cost else '--min-score'} {stop.setting:.15g}",
                "recall": wording.percent(stop.caught / m.frauds),
                "precision": wording.percent(stop.caught / stop.alerts if stop.alerts else None),
                "alerts": wording.rate(stop.alerts / (days or 1)),
                "money": f"{stop.money:,.0f}",
                "caught": f"{stop.caught:,}",
                "missed": f"{m.frauds - stop.caught:,}",
                "false": f"{stop.alerts - stop.caught:,}",
                "quiet": f"{m.payments - m.frauds - stop.alerts + stop.caught:,}",
            },
        }
        for stop in summary.sweep
    ]


def _by_class(own: Amounts) -> list[Line]:
    return [
        Line("genuine", "line-0", list(zip(own.points, own.genuine, strict=True))),
        Line("fraud", "line-1", list(zip(own.points, own.frauds, strict=True))),
    ]
