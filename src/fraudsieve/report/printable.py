"""Results as users get them: the plain data, which also prints and converts to JSON and HTML."""

import html
import os
from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import msgspec

from fraudsieve.evaluation.reproduction import Reproduction
from fraudsieve.evaluation.results import DriftReport, Inspection, Leaderboard, Suggestion, Summary
from fraudsieve.messages import Interface
from fraudsieve.report import suggestion, terminal

_NOTEBOOK_FRAME_STYLE = "width: 100%; height: 44rem; border: 0; background: white"


class _AbstractStructMeta(msgspec.StructMeta, ABCMeta):
    """Lets a struct have abstract methods."""


class Printable(msgspec.Struct, frozen=True, metaclass=_AbstractStructMeta):
    """What every result can do.

    Each method takes the `interface` for which to spell the options that the result names: as
    Python's keywords by default, or as the command's flags.

    Examples
    --------
    >>> import fraudsieve
    >>> inspection = fraudsieve.inspect(fraudsieve.simulate(5_000))
    >>> inspection.to_dict()["roles"]["label"]
    'is_fraud'
    """

    template: ClassVar[str]
    """The file of the result's page, in `templates`."""

    @classmethod
    def of(cls, result: msgspec.Struct) -> Self:
        """Copy the fields of the plain result."""
        return cls(**msgspec.structs.asdict(result))

    @abstractmethod
    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        """Write the result as the command prints it."""

    def to_dict(self, interface: Interface = Interface.PYTHON) -> dict[str, Any]:
        """Convert the result to dicts, lists, numbers and text."""
        fields: dict[str, Any] = msgspec.to_builtins(
            self, enc_hook=lambda message: message.spelled(interface)
        )
        if isinstance(self, Inspection):
            fields["left_out"] = _reasons_in_words(self)
        elif isinstance(self, Summary | Leaderboard):
            fields["layout"]["left_out"] = _reasons_in_words(self.layout)
        return fields

    def to_json(self, interface: Interface = Interface.PYTHON) -> str:
        """Write `to_dict` as JSON."""
        compact = msgspec.json.encode(self.to_dict(interface))
        return msgspec.json.format(compact).decode()

    def to_html(
        self,
        interface: Interface = Interface.PYTHON,
        *,
        model_folder: str | os.PathLike[str] | None = None,
    ) -> str:
        """Write the result as one page that works offline. Its commands name `model_folder`."""
        from fraudsieve.report import page  # Jinja is slow to import, and scoring has no use for it

        return page.render(self.template, self, interface, os.fspath(model_folder or "MODEL"))

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        """Show the page in a notebook, in a frame that keeps their styles apart."""
        source = html.escape(self.to_html())
        return (
            f'<iframe srcdoc="{source}" sandbox="allow-scripts" '
            f'style="{_NOTEBOOK_FRAME_STYLE}"></iframe>'
        )


def _reasons_in_words(inspection: Inspection) -> dict[str, str]:
    return {column: reason.description for column, reason in inspection.left_out.items()}


class PrintableInspection(Inspection, Printable, frozen=True):
    """How a log was read, as `inspect` returns it."""

    template: ClassVar[str] = "inspection.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.inspection_text(self, interface)


class PrintableSummary(Summary, Printable, frozen=True):
    """How good a detector is, as `Detector.summary_` holds it and `evaluate` returns it."""

    template: ClassVar[str] = "summary.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.summary_text(self, interface)


class PrintableDriftReport(DriftReport, Printable, frozen=True):
    """How far payments are from those of training, as `evaluate` returns it without labels."""

    template: ClassVar[str] = "drift_report.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.drift_report_text(self, interface)


class PrintableSuggestion(Suggestion, Printable, frozen=True):
    """Mined rules and their figures, as `suggest` returns them."""

    template: ClassVar[str] = "suggestion.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.suggestion_text(self, interface)

    def to_toml(self) -> str:
        """Write the rules as a rule file, with each one's meaning and figures in a comment."""
        return suggestion.rule_file(self)


class PrintableLeaderboard(Leaderboard, Printable, frozen=True):
    """Every method on one split, as `compare` returns it."""

    template: ClassVar[str] = "leaderboard.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.leaderboard_text(self, interface)


class PrintableReproduction(Reproduction, Printable, frozen=True):
    """A paper's published figures beside ours, as `reproduce` returns them."""

    template: ClassVar[str] = "reproduction.html"

    def to_text(self, interface: Interface = Interface.PYTHON) -> str:
        return terminal.reproduction_text(self, interface)
