"""The walk forward as two tables, each with a row for each stretch."""

from typing import NamedTuple

from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.results import Stretch, Summary
from fraudsieve.report.formats import span


class StretchTable(NamedTuple):
    """A table whose first row is its header, and whose first column names the stretch."""

    title: str
    rows: list[list[str]]
    caption: str


def tables(summary: Summary) -> list[StretchTable]:
    """Show how steady the figures are and how a model ages, if the log was split by time."""
    stretches = summary.stretches
    if not stretches or not summary.is_measured_later:
        return []
    return [_figures(stretches), _ageing(stretches)]


def _figures(stretches: list[Stretch]) -> StretchTable:
    rows = [["stretch", "frauds", "recall", "precision"]]
    for stretch in stretches:
        name = f"{stretch.part.name} from {stretch.part.start}"
        recall = _figure(stretch.recall, ".0%")
        precision = _figure(stretch.precision, ".0%")
        rows.append([name, f"{stretch.part.frauds:,}", recall, precision])
    caption = (
        "Each stretch is scored by a model that was fitted just before it. The validation "
        "stretches set the thresholds."
    )
    return StretchTable("Walk forward", rows, caption)


def _ageing(stretches: list[Stretch]) -> StretchTable:
    models = [f"model {number}" for number in range(1, len(stretches) + 1)]
    rows = [["stretch from", *models]]
    for stretch in stretches:
        figures = [_figure(figure, ".3f") for figure in stretch.average_precision]
        not_yet_fitted = [""] * (len(models) - len(figures))
        rows.append([stretch.part.start or "", *figures, *not_yet_fitted])
    caption = (
        "The last figure in a row is that of the stretch's own model. Those before it are of older "
        "models, and show what retraining gains."
    )
    return StretchTable("Average precision as a model ages", rows, caption)


def _figure(ends: Interval | None, form: str) -> str:
    return span(ends, form) if ends else "n/a"
