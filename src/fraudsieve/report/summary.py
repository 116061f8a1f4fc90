"""What `inspect`, `train` and `evaluate` have to say, as the plain data that `--json` prints."""

from typing import Any, Literal

import msgspec

from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.data_profile import DataProfile
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.ranking import Interval
from fraudsieve.evaluation.sweep import Segment, Stop
from fraudsieve.schema.left_out import LeftOut


class Part(msgspec.Struct, frozen=True):
    """A stretch of the log."""

    name: str
    payments: int
    frauds: int
    start: str | None
    end: str | None


class Alert(msgspec.Struct, frozen=True):
    day: str | None
    amount: float | None
    score: float
    fraud: bool
    reasons: str


class Importance(msgspec.Struct, frozen=True):
    feature: str
    title: str
    share: float


class Classes(msgspec.Struct, frozen=True):
    frauds: int
    genuine: int


class Selection(msgspec.Struct, frozen=True):
    search: str
    searched: list[str]
    chosen: list[str]
    subsets: int
    best_scores: list[float]
    """Genetic: average precision after each generation. Exhaustive: F1 for each subset size."""


class FitSummary(msgspec.Struct, frozen=True):
    """How the measured model was fitted."""

    method: str
    balance: str
    before: Classes
    after: Classes
    selection: Selection | None


class Performance(msgspec.Struct, frozen=True):
    metrics: Metrics
    importance: list[Importance]
    examples: list[Alert]
    misses: list[Alert]
    sweep: list[Stop]
    breakdowns: dict[str, list[Segment]]


class ModelComparison(msgspec.Struct, frozen=True):
    """Two models' average precision on the same payments."""

    new: float
    old: float
    gain_interval: Interval
    """95%, of the new less the old."""
    promote: bool


class Plain(msgspec.Struct, frozen=True):
    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self)).decode()

    def to_html(self) -> str:
        from fraudsieve.report.page import render

        return render(self)

    def _repr_html_(self) -> str:
        from fraudsieve.report.page import framed

        return framed(self)


class Inspection(Plain, frozen=True):
    """How a log was read."""

    log: Part
    unlabelled: int
    roles: dict[str, str | None]
    time_read_as: str | None
    """The unit of a numeric time, or the format of a date."""
    label_delay_days: float | None
    label_delay_source: Literal["given", "estimated", "assumed"] | None
    entities: list[str]
    inputs: list[str]
    left_out: dict[str, LeftOut]
    notes: list[str]

    def __str__(self) -> str:
        from fraudsieve.report.terminal import layout_text

        return layout_text(self)


class Summary(Plain, frozen=True, kw_only=True):
    """How good a detector is. `layout` describes its training log."""

    command: Literal["train", "evaluate"]
    metrics: Metrics
    policy: Policy
    learnt: FitSummary
    parts: list[Part]
    """The last one is where `metrics` was measured."""
    refitted: bool
    """Whether the saved model was fitted again on all parts after it was measured."""
    features: int
    look_back_days: float
    importance: list[Importance]
    examples: list[Alert]
    layout: Inspection
    notes: list[str]
    misses: list[Alert] = []
    """The costliest frauds that raised no alert."""
    sweep: list[Stop] = []
    breakdowns: dict[str, list[Segment]] = {}
    data_profile: DataProfile | None = msgspec.field(default=None, name="portrait")
    drift: Drift | None = None
    against: ModelComparison | None = None

    def __str__(self) -> str:
        from fraudsieve.report.terminal import summary_text

        return summary_text(self)


class DriftReport(Plain, frozen=True):
    """What `evaluate` can say of payments whose labels have not arrived."""

    drift: Drift
    parts: list[Part]
    notes: list[str]
    command: Literal["evaluate"] = "evaluate"
    metrics: None = None
    against: None = None

    def __str__(self) -> str:
        from fraudsieve.report.terminal import drift_report_text

        return drift_report_text(self)
