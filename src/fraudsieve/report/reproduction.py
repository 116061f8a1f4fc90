"""What `reproduce` has to say: a paper's tables, with two more columns."""

from typing import ClassVar

import msgspec

from fraudsieve.report import terminal
from fraudsieve.report.summary import Plain

Figures = list[float | None]
Cell = Figures | str | None


class Line(msgspec.Struct, frozen=True):
    name: str
    published: Cell
    protocol: Cell
    closed: Cell


class Sheet(msgspec.Struct, frozen=True):
    title: str
    figures: list[str]
    """What each cell's numbers are, in percent. Empty where the cells are text."""
    lines: list[Line]
    titles: ClassVar = ("", "Published", "Ours, the paper's protocol", "Ours, leaks closed")

    @property
    def main(self) -> int:
        """The place of the figure that says the most."""
        return self.figures.index("F1") if "F1" in self.figures else 0

    def as_markdown(self) -> list[str]:
        rows = [
            self.titles,
            *(tuple(map(_written, msgspec.structs.astuple(line))) for line in self.lines),
        ]
        widths = [
            max(map(len, column)) if self.figures else 3 for column in zip(*rows, strict=True)
        ]
        rows.insert(1, tuple("-" * width for width in widths))
        title = f"{self.title} (%: {', '.join(self.figures)})" if self.figures else self.title
        return [title, "", *(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)]


class Reproduction(Plain, frozen=True):
    paper: str
    shortened: str | None
    """How the run was shorter than the paper's, if it was."""
    sheets: list[Sheet]
    notes: list[str]

    def __str__(self) -> str:
        heading = terminal.bullets(
            self.paper, [f"SHORTER RUN: {self.shortened}."] * bool(self.shortened)
        )
        tables = [sheet.as_markdown() for sheet in self.sheets]
        return terminal.joined(
            [heading or [self.paper], *tables, terminal.bullets("Notes", self.notes)]
        )


def _written(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return " ".join("     -" if value is None else f"{value:6.2f}" for value in cell)
