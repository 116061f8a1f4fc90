"""A reproduced paper's tables, for the terminal and the page."""

from collections.abc import Sequence

from fraudsieve.evaluation.reproduction import Cell, PaperRow, PaperTable
from fraudsieve.report.text_layout import Section, column_widths

TITLES = ("", "Published", "Ours, the paper's protocol", "Ours, leaks closed")
_NARROWEST_COLUMN = 3


def main_figure(table: PaperTable) -> int:
    """Find the position of the figure that the page draws as a bar: F1, or else the first."""
    return table.figures.index("F1") if "F1" in table.figures else 0


def as_markdown(table: PaperTable) -> Section:
    """Write a table under its title. Columns of figures are aligned, and those of text are not."""
    rows = [_cells(row) for row in table.lines]
    if table.figures:
        title = f"{table.title} (%: {', '.join(table.figures)})"
        widths = column_widths([TITLES, *rows])
    else:
        title = table.title
        widths = [_NARROWEST_COLUMN for _ in TITLES]
    rule = ["-" * width for width in widths]
    return [title, "", *(_markdown_row(row, widths) for row in [TITLES, rule, *rows])]


def _markdown_row(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
    return f"| {' | '.join(padded)} |"


def _cells(row: PaperRow) -> list[str]:
    return [row.name, _text(row.published), _text(row.protocol), _text(row.closed)]


def _text(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, str):
        return cell
    return " ".join("     -" if value is None else f"{value:6.2f}" for value in cell)
