"""A leaderboard's table."""

from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Entry, Leaderboard
from fraudsieve.report import terminal, wording

_ROW = "{:<26}{:>6}  {:<14}{:>7}{:>8}{:>10}{:>7}{:>10}{:>9}"
TITLES = (
    "Method",
    "AP",
    "95% interval",
    "ROC AUC",
    "Recall",
    "Precision",
    "F1",
    "Accuracy",
    "Seconds",
)
HEADER = _ROW.format(*TITLES)


def entry_text(entry: Entry) -> str:
    if entry.metrics is None:
        return f"{entry.name:<26} failed: {entry.failure}"
    return _ROW.format(*cells(entry))


def cells(entry: Entry) -> tuple[str, ...]:
    m = entry.metrics
    assert m is not None
    return (
        entry.name,
        f"{m.average_precision:.3f}",
        "{:.3f} to {:.3f}".format(*m.average_precision_interval),
        f"{m.roc_auc:.3f}",
        wording.percent(m.recall),
        wording.percent(m.precision),
        f"{m.f1:.3f}",
        f"{m.accuracy:.2%}",
        f"{entry.seconds:.1f}",
    )


def leaders(board: Leaderboard) -> dict[str, Metrics]:
    return {entry.name: entry.metrics for entry in board.entries[:5] if entry.metrics}


def remarks(board: Leaderboard) -> list[str]:
    caution = "AP is average precision. Where intervals overlap much, the order may be chance."
    return [*board.notes, *wording.assumptions(board.layout), caution]


def leaderboard_text(board: Leaderboard) -> str:
    return terminal.joined([
        terminal.parts_table(board.parts),
        terminal.bullets("Notes", remarks(board)),
        [HEADER, *map(entry_text, board.entries)],
    ])  # fmt: skip
