"""The charts that the pages show."""

from fraudsieve.evaluation.data_profile import Amounts, DataProfile
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Selection
from fraudsieve.features.feature import number
from fraudsieve.report.geometry import (
    Axis,
    Chart,
    Line,
    counting_axis,
    linear_axis,
    log_axis,
    percent_label,
    share_axis,
)

_SMALLEST_SHARE = 1e-4  # on a logarithmic axis


def precision_recall(metrics_by_name: dict[str, Metrics]) -> Chart:
    """Chart precision against recall, with a line for each model."""
    x = share_axis("Recall: frauds caught")
    y = share_axis("Precision: alerts that are fraud")
    lines = [
        Line(name, f"line-{position}", metrics.precision_recall_curve)
        for position, (name, metrics) in enumerate(metrics_by_name.items())
    ]
    return Chart(x, y, lines)


def roc(metrics: Metrics) -> Chart:
    """Chart the ROC curve, with false alarms on a logarithmic axis."""
    genuine = metrics.payments - metrics.frauds
    lowest_rate = max(1 / genuine, _SMALLEST_SHARE)
    x = log_axis("Genuine payments that raise an alert", [lowest_rate, 1], percent_label)
    y = share_axis("Frauds caught")
    rates = [10 ** (tenths / 10) for tenths in range(-40, 1)]
    chance = Line("chance", "guide", [(rate, rate) for rate in rates])
    return Chart(x, y, [chance, Line("the detector", "line-0", metrics.roc_curve)])


def calibration(metrics: Metrics) -> Chart:
    """Chart the share of frauds against the mean score, in bins of the score."""
    points = [(score, fraud_rate) for score, fraud_rate, _ in metrics.calibration if fraud_rate]
    lowest = min([0.1, *(min(point) for point in points)])
    ends = [max(lowest, _SMALLEST_SHARE), 1]
    x = log_axis("Mean score", ends, percent_label)
    y = log_axis("Share that was fraud", ends, percent_label)
    diagonal = Line("a true probability", "guide", [(tick, tick) for tick in x.ticks])
    return Chart(x, y, [diagonal, Line("the detector", "line-0 dots", points)])


def amounts(shares: Amounts) -> Chart:
    """Chart how each class's payments are spread over the amounts."""
    x = log_axis("Amount", shares.points, number)
    y = linear_axis("Share of the class", [0, *shares.frauds, *shares.genuine], percent_label)
    return Chart(x, y, _lines_by_class(shares))


def average_amounts(profile: DataProfile, averages: Amounts) -> Chart:
    """Chart each class's average amount over time."""
    x = Axis("", {0: profile.start or "", 1: profile.end or ""})
    y = linear_axis("Average amount", [0, *averages.frauds, *averages.genuine])
    return Chart(x, y, _lines_by_class(averages))


def search(selection: Selection) -> Chart:
    """Chart the best score at each step of a search for features."""
    scores = selection.best_scores
    if selection.search == "genetic":
        x = counting_axis("Generation", len(scores))
        y = linear_axis("Best average precision", scores)
    else:
        x = counting_axis("Features in the subset", len(scores))
        y = linear_axis("Best F1", scores)
    return Chart(x, y, [Line("", "line-0 dots", list(enumerate(scores, start=1)))])


def _lines_by_class(values: Amounts) -> list[Line]:
    return [
        Line("genuine", "line-0", list(zip(values.points, values.genuine, strict=True))),
        Line("fraud", "line-1", list(zip(values.points, values.frauds, strict=True))),
    ]
