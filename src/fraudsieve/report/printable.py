"""Results as users get them: the plain data, which also prints and converts to JSON and HTML."""

from typing import Any, ClassVar, Self

import msgspec

from fraudsieve.evaluation.reproduction import Reproduction
from fraudsieve.evaluation.results import DriftReport, Inspection, Leaderboard, Summary
from fraudsieve.messages import Interface
from fraudsieve.report import leaderboard, page, reproduction, terminal


class Printable(msgspec.Struct, frozen=True):
    """What every result can do. Each method names options as `interface` spells them."""

    template: ClassVar[str]

    @classmethod
    def of(cls, result: msgspec.Struct) -> Self:
        """Copy the fields of the plain result."""
        return cls(**msgspec.structs.asdict(result))

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        """Write the result as the command prints it."""
        raise NotImplementedError

    def to_dict(self, interface: Interface = Interface.PYTHON) -> dict[str, Any]:
        """Convert the result to dicts, lists, numbers and text."""
        return dict(msgspec.to_builtins(self, enc_hook=lambda note: note.spelled(interface)))

    def to_json(self, interface: Interface = Interface.PYTHON) -> str:
        """Write `to_dict` as JSON."""
        return msgspec.json.format(msgspec.json.encode(self.to_dict(interface))).decode()

    def to_html(self, interface: Interface = Interface.PYTHON) -> str:
        """Write the result as one page that works offline."""
        return page.render(self.template, self)

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return page.framed(self.to_html())


class PrintableInspection(Inspection, Printable, frozen=True):
    template: ClassVar = "inspection.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.layout_text(self)


class PrintableSummary(Summary, Printable, frozen=True):
    template: ClassVar = "summary.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.summary_text(self)


class PrintableDriftReport(DriftReport, Printable, frozen=True):
    template: ClassVar = "drift_report.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.drift_report_text(self)


class PrintableLeaderboard(Leaderboard, Printable, frozen=True):
    template: ClassVar = "leaderboard.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return leaderboard.leaderboard_text(self)


class PrintableReproduction(Reproduction, Printable, frozen=True):
    template: ClassVar = "reproduction.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return reproduction.reproduction_text(self)
