"""The figures for payers with no known fraud, beside those for all payments."""

from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Summary
from fraudsieve.report import figures
from fraudsieve.report.formats import percent, span

TITLE = "First frauds and repeats"


def rows(summary: Summary) -> list[tuple[str, str, str]]:
    """Set the two sets of figures side by side under a header, if there are two."""
    first = summary.metrics if summary.all_payments else summary.first_frauds
    if first is None:
        return []
    names = ("", "Payments", "Frauds", "Average precision", "Recall", "Precision")
    first_column = ("payers with no known fraud", *_cells(first))
    overall_column = ("all payments", *_cells(summary.overall))
    return list(zip(names, first_column, overall_column, strict=True))


def _cells(metrics: Metrics) -> tuple[str, ...]:
    if ranges := metrics.ranges:
        return (
            f"{metrics.payments:,}",
            span((metrics.frauds, metrics.frauds + ranges.blocks), ","),
            span(ranges.average_precision, ".3f"),
            span(ranges.recall, ".1%"),
            span(ranges.precision, ".1%") if ranges.precision else percent(None),
        )
    return (
        f"{metrics.payments:,}",
        f"{metrics.frauds:,}",
        f"{metrics.average_precision:.3f}",
        percent(metrics.recall),
        percent(metrics.precision),
    )


def explanation(summary: Summary) -> list[str]:
    """Say why the headline leaves out repeats, where the label belongs to the payer."""
    overall = summary.all_payments
    if overall is None:
        return []
    return [
        "These figures are for payers with no known fraud, because in this log the label belongs "
        "to the payer: after one known fraud nearly all its payments are labelled fraud, and a "
        "list would catch those. On all payments, which the goal and the costs count, the detector "
        f"caught {figures.frauds_caught(overall)}."
    ]
