"""The walk forward as a table: a row for each stretch, and a column for each model."""

from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.results import Stretch, Summary
from fraudsieve.report.formats import span

TITLE = "Walk forward"
EXPLANATION = (
    "Each model was fitted just before its stretch, with the labels known by then. Read along the "
    "diagonal to see how steady average precision is, and along a row to see how a model ages. "
    "Recall and precision are those of the newest model in the row."
)


def rows(summary: Summary) -> list[list[str]]:
    """Give the header and each stretch's row, if the log was split by time."""
    stretches = summary.stretches
    if not stretches or stretches[0].part.start is None:
        return []
    models = [f"model {number}" for number in range(1, len(stretches) + 1)]
    header = ["stretch", "from", "frauds", "recall", "precision", *models]
    return [header, *(_row(stretch, len(models)) for stretch in stretches)]


def _row(stretch: Stretch, models: int) -> list[str]:
    part = stretch.part
    by_model = [_figure(figure, ".3f") for figure in stretch.average_precision]
    return [
        part.name,
        part.start or "",
        f"{part.frauds:,}",
        _figure(stretch.recall, ".0%"),
        _figure(stretch.precision, ".0%"),
        *by_model,
        *[""] * (models - len(by_model)),
    ]


def _figure(ends: Interval | None, form: str) -> str:
    return span(ends, form) if ends else "n/a"
