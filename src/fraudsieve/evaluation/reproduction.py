"""The result of `reproduce`: a paper's tables, with our figures beside the published ones."""

import msgspec

from fraudsieve.messages import Message

Figures = list[float | None]
Cell = Figures | str | None


class PaperRow(msgspec.Struct, frozen=True):
    """One row of a paper's table."""

    name: str
    published: Cell
    protocol: Cell
    """Ours, by the paper's protocol."""
    closed: Cell
    """Ours, with the protocol's leaks closed."""


class PaperTable(msgspec.Struct, frozen=True):
    """One of a paper's tables."""

    title: str
    figures: list[str]
    """What each cell's numbers are, in percent. Empty where the cells are text."""
    lines: list[PaperRow]


class Reproduction(msgspec.Struct, frozen=True):
    """A paper's published figures beside ours."""

    paper: str
    shortened: str | None
    """How the run was shorter than the paper's, if it was."""
    sheets: list[PaperTable]
    notes: list[Message]
