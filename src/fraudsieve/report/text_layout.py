"""Tables, lists and paragraphs as lines of plain text that fit a terminal."""

import textwrap
from collections.abc import Sequence

Section = list[str]
"""Lines that stand together. An empty section is not shown."""

_WIDTH = 96


def table(title: str, rows: Sequence[Sequence[str]]) -> Section:
    """Align the rows in columns, of which the last wraps."""
    widths = column_widths(rows)
    lines = [title]
    for *cells, last_cell in rows:
        padded = [cell.ljust(width + 2) for cell, width in zip(cells, widths[:-1], strict=True)]
        start = "  " + "".join(padded)
        if last_cell.strip():
            lines += paragraph(last_cell, start)
        else:
            lines.append(start.rstrip())
    return lines


def number_table(title: str, rows: Sequence[Sequence[str]], text_columns: int) -> Section:
    """Align the first columns on the left, and the others on the right."""
    widths = column_widths(rows)
    lines = [title]
    for row in rows:
        cells = [
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append("  " + "  ".join(cells).rstrip())
    return lines


def column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """Measure the longest cell of each column."""
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def bullets(title: str, items: Sequence[str]) -> Section:
    """List the items under the title. Without items there is no title either."""
    lines = [line for item in items for line in paragraph(item, "  - ")]
    return [title, *lines] if lines else []


def paragraph(text: str, start: str = "") -> Section:
    """Wrap the text. Its first line follows `start`, and the others are indented as far."""
    return textwrap.wrap(
        text,
        _WIDTH,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_on_hyphens=False,
        break_long_words=False,
    )


def joined(sections: Sequence[Section]) -> str:
    """Join the sections, with a blank line between them."""
    blocks = ["\n".join(map(_printable, section)) for section in sections if section]
    return "\n\n".join(blocks)


def _printable(line: str) -> str:
    """Drop control characters: from a file's header, they would be commands to the terminal."""
    return "".join(filter(str.isprintable, line))
