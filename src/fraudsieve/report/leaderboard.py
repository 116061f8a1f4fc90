"""A leaderboard's rows and notes, for the terminal and the page."""

from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.results import Entry, Leaderboard
from fraudsieve.messages import Interface, Message
from fraudsieve.report import conclusions, formats

_LEADERS = 5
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


def entry_text(entry: Entry, interface: Interface) -> str:
    """Write an entry as a line that fits under `HEADER`."""
    if entry.failure is not None:
        return f"{entry.name:<26} failed: {entry.failure.spelled(interface)}"
    return _ROW.format(*cells(entry))


def cells(entry: Entry) -> tuple[str, ...]:
    """Write an entry that did not fail as one cell for each of the `TITLES`."""
    metrics = entry.metrics
    assert metrics is not None
    low, high = metrics.average_precision_interval
    return (
        entry.name,
        formats.optional(metrics.average_precision, ".3f"),
        f"{low:.3f} to {high:.3f}",
        formats.optional(metrics.roc_auc, ".3f"),
        formats.percent(metrics.recall),
        formats.percent(metrics.precision),
        formats.optional(metrics.f1, ".3f"),
        formats.optional(metrics.accuracy, ".2%"),
        f"{entry.seconds:.1f}",
    )


def leaders(board: Leaderboard) -> dict[str, Metrics]:
    """Pick the metrics of the best few entries, by name."""
    return {entry.name: entry.metrics for entry in board.entries[:_LEADERS] if entry.metrics}


def notes(board: Leaderboard) -> list[Message]:
    """List the leaderboard's notes, what was assumed, and how to read the order."""
    caution = "AP is average precision. Where intervals overlap much, the order may be chance."
    return [*board.notes, *conclusions.assumptions(board.layout), *_blocks(board), Message(caution)]


def _blocks(board: Leaderboard) -> list[Message]:
    """Say why the single figures are missing, if blocked payments have no label."""
    ranges = next((metrics.ranges for metrics in leaders(board).values()), None)
    if ranges is None:
        return []
    note = (
        f"With {formats.counted(ranges.blocks, 'blocked payment')} unlabelled there are no "
        "single figures. Each interval holds whatever those were, and the methods stand in the "
        "order of their worst cases."
    )
    return [Message(note)]
