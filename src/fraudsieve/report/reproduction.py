"""A reproduction's tables."""

import msgspec

from fraudsieve.evaluation.reproduction import Cell, Reproduction, Sheet
from fraudsieve.report import terminal

TITLES = ("", "Published", "Ours, the paper's protocol", "Ours, leaks closed")


def main_figure(sheet: Sheet) -> int:
    """The place of the figure that says the most."""
    return sheet.figures.index("F1") if "F1" in sheet.figures else 0


def as_markdown(sheet: Sheet) -> list[str]:
    rows = [TITLES, *(tuple(map(_written, msgspec.structs.astuple(line))) for line in sheet.lines)]
    widths = [max(map(len, column)) if sheet.figures else 3 for column in zip(*rows, strict=True)]
    rows.insert(1, tuple("-" * width for width in widths))
    title = f"{sheet.title} (%: {', '.join(sheet.figures)})" if sheet.figures else sheet.title
    return [title, "", *(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)]


def reproduction_text(result: Reproduction) -> str:
    heading = terminal.bullets(
        result.paper, [f"SHORTER RUN: {result.shortened}."] * bool(result.shortened)
    )
    tables = [as_markdown(sheet) for sheet in result.sheets]
    return terminal.joined(
        [heading or [result.paper], *tables, terminal.bullets("Notes", result.notes)]
    )


def _written(cell: Cell) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    return " ".join("     -" if value is None else f"{value:6.2f}" for value in cell)
