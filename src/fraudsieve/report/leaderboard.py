"""What `compare` has to say."""

from typing import ClassVar

import msgspec

from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.report import terminal, wording
from fraudsieve.report.summary import Inspection, Part, Plain

_ROW = "{:<26}{:>6}  {:<14}{:>7}{:>8}{:>10}{:>7}{:>10}{:>9}"
_TITLES = (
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
HEADER = _ROW.format(*_TITLES)


class Entry(msgspec.Struct, frozen=True):
    name: str
    recipe: dict[str, str] | None
    """The settings of `Detector` that give it. None where `train` does not offer it."""
    metrics: Metrics | None
    seconds: float
    """To fit and measure it, once the features were built."""
    failure: str | None = None

    def __str__(self) -> str:
        return (
            _ROW.format(*self.cells) if self.metrics else f"{self.name:<26} failed: {self.failure}"
        )

    @property
    def cells(self) -> tuple[str, ...]:
        m = self.metrics
        assert m is not None
        return (
            self.name,
            f"{m.average_precision:.3f}",
            "{:.3f} to {:.3f}".format(*m.average_precision_interval),
            f"{m.roc_auc:.3f}",
            wording.percent(m.recall),
            wording.percent(m.precision),
            f"{m.f1:.3f}",
            f"{m.accuracy:.2%}",
            f"{self.seconds:.1f}",
        )


class Leaderboard(Plain, frozen=True):
    entries: list[Entry]
    """By falling average precision on the test payments."""
    parts: list[Part]
    layout: Inspection
    notes: list[str]
    titles: ClassVar = _TITLES

    @property
    def winner(self) -> Entry | None:
        """The best entry that `train` offers."""
        return next((entry for entry in self.entries if entry.recipe and entry.metrics), None)

    @property
    def leaders(self) -> dict[str, Metrics]:
        return {entry.name: entry.metrics for entry in self.entries[:5] if entry.metrics}

    @property
    def remarks(self) -> list[str]:
        caution = "AP is average precision. Where intervals overlap much, the order may be chance."
        return [*self.notes, *wording.assumptions(self.layout), caution]

    def __str__(self) -> str:
        return terminal.joined([
            terminal.parts_table(self.parts),
            terminal.bullets("Notes", self.remarks),
            [HEADER, *map(str, self.entries)],
        ])  # fmt: skip
