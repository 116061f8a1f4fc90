"""What `inspect`, `train`, `evaluate`, `suggest` and `compare` have to say, as plain data."""

from typing import Literal

import msgspec

from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.backtest import Backtest, SuggestedRule
from fraudsieve.evaluation.bootstrap import Interval
from fraudsieve.evaluation.business import BusinessCase
from fraudsieve.evaluation.data_profile import DataProfile
from fraudsieve.evaluation.dominance import DominantColumn
from fraudsieve.evaluation.drift import Drift
from fraudsieve.evaluation.early import EarlyView
from fraudsieve.evaluation.metrics import Metrics
from fraudsieve.evaluation.segments import Segment
from fraudsieve.evaluation.sweep import Sweep
from fraudsieve.io.tables import SetAside
from fraudsieve.messages import Message
from fraudsieve.payments.arrival import Arrival
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Join


class Part(msgspec.Struct, frozen=True):
    """A stretch of the log."""

    name: str
    payments: int
    frauds: int
    start: str | None
    end: str | None


class Alert(msgspec.Struct, frozen=True):
    """One payment as a report shows it, without any id."""

    day: str | None
    amount: float | None
    score: float
    fraud: bool | None
    """None for a block that has no label."""
    reasons: str


class Importance(msgspec.Struct, frozen=True):
    """A feature's share of what raised the highest scores."""

    feature: str
    title: str
    share: float


class Classes(msgspec.Struct, frozen=True):
    """How many rows each class has."""

    frauds: int
    genuine: int


class Selection(msgspec.Struct, frozen=True):
    """How a search chose the features."""

    search: str
    searched: list[str]
    chosen: list[str]
    subsets: int
    best_scores: list[float]
    """Genetic: average precision after each generation. Exhaustive: F1 for each subset size."""


class FitSummary(msgspec.Struct, frozen=True):
    """How the saved model was fitted."""

    method: str
    balance: str
    before: Classes
    after: Classes
    selection: Selection | None


class Stretch(msgspec.Struct, frozen=True):
    """One step of the walk forward. Each figure is a range, which only unknown blocks widen."""

    part: Part
    average_precision: list[Interval | None]
    """Under each model so far. The last is the one that was fitted just before this stretch."""
    recall: Interval | None
    precision: Interval | None


class Performance(msgspec.Struct, frozen=True):
    """The fields of a `Summary` that follow from decisions and their labels."""

    metrics: Metrics
    importance: list[Importance]
    examples: list[Alert]
    misses: list[Alert]
    business: BusinessCase
    sweep: Sweep
    breakdowns: dict[str, list[Segment]]
    first_frauds: Metrics | None
    all_payments: Metrics | None


class ModelComparison(msgspec.Struct, frozen=True):
    """Two models' average precision on the same payments."""

    new: float | None
    old: float | None
    """Both are None where the labels of blocks are unknown."""
    gain_interval: Interval
    """95%, of the new less the old."""
    promote: bool
    unknown_blocks: int = 0
    turns_on_blocks: bool = False
    """Whether the verdict depends on which model is right about those."""
    part: Part | None = None
    """In training: the payments on which the new recipe was held against the old model."""
    is_early: bool = False
    """Whether some of their disputes are still to come."""


class ColumnUse(msgspec.Struct, frozen=True):
    """What becomes of one column."""

    name: str
    role: str | None = None
    kind: str | None = None
    """How it is read, if it is."""
    meaning: str | None = None
    is_input: bool = False
    in_entities: bool = False
    derived_from: list[str] = []
    feeds: list[str] = []
    """The derived columns that follow from it."""


class Inspection(msgspec.Struct, frozen=True):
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
    notes: list[Message]
    columns: list[ColumnUse] = []
    """Every column of the log, then the derived ones. `left_out` has the reasons."""
    rows: int | None = None
    """How many the files hold: the payments, and those that were set aside."""
    set_aside: dict[SetAside, int] = {}
    failed: int = 0
    currency: str | None = None
    """The code of the currency that every sum is in."""
    joins: list[Join] = []
    dated_labels: bool = False
    """Whether a file of labels says when each came."""
    unknown_blocks: int = 0
    """Blocked payments without a label, for which none was let through."""
    arrival: Arrival | None = None
    """How disputes come with age, where they have dates."""


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """How good a detector is. `layout` describes its training log."""

    command: Literal["train", "evaluate"]
    metrics: Metrics
    """Of all payments or, where the label belongs to the payer, of payers with no known fraud."""
    first_frauds: Metrics | None = None
    """Of payers with no known fraud, where `metrics` is of all payments."""
    all_payments: Metrics | None = None
    """Of all payments, where `metrics` is not."""
    policy: Policy
    learnt: FitSummary
    parts: list[Part]
    """The last one is where `metrics` was measured."""
    refitted: bool
    """Whether the saved model was fitted again on all parts after it was measured."""
    saved: Part | None = None
    """The payments that the saved model learnt from."""
    young_payments: int = 0
    """How many of those still wait for some of their disputes."""
    stretches: list[Stretch] = []
    features: int
    look_back_days: float
    importance: list[Importance]
    examples: list[Alert]
    layout: Inspection
    notes: list[Message]
    misses: list[Alert] = []
    """The costliest frauds that raised no alert."""
    business: BusinessCase | None = None
    """Of all payments. It and `sweep` are None only while an older model is being opened."""
    sweep: Sweep | None = None
    breakdowns: dict[str, list[Segment]] = {}
    data_profile: DataProfile | None = msgspec.field(default=None, name="portrait")
    dominant_column: DominantColumn | None = None
    drift: Drift | None = None
    against: ModelComparison | None = None
    early: EarlyView | None = None
    """The evaluated payments whose labels are not mature."""
    backtest: Backtest | None = None
    """With rules, whose decisions every figure of alerts then counts."""

    @property
    def can_promise(self) -> bool:
        """Whether its thresholds are known to carry over to the saved model.

        A model of format 1 or 2 that was fitted again had no walk forward to show that.
        """
        return self.saved is not None or not self.refitted

    @property
    def is_measured_later(self) -> bool:
        """Whether this is a training run whose log was split by time."""
        if self.command != "train":
            return False
        *_, validation, test = self.parts
        return bool(validation.end and test.start and validation.end <= test.start)

    @property
    def overall(self) -> Metrics:
        """The figures of all payments, whether or not they are the headline."""
        return self.all_payments or self.metrics


class DriftReport(msgspec.Struct, frozen=True):
    """What `evaluate` can say of payments whose labels are not mature."""

    drift: Drift
    parts: list[Part]
    notes: list[Message]
    command: Literal["evaluate"] = "evaluate"
    metrics: None = None
    against: None = None
    early: EarlyView | None = None
    backtest: Backtest | None = None


class Suggestion(msgspec.Struct, frozen=True, kw_only=True):
    """Mined rules, with their figures on payments that the mining never saw."""

    rules: list[SuggestedRule]
    backtest: Backtest
    parts: list[Part]
    """The payments that were mined, and then those that were judged."""
    days: float | None
    """That the judged payments span."""
    alerts_per_day: float | None
    """The budget."""
    misses: bool
    """Whether the rules aim at what the model misses, and do not stand in for it."""
    caught_by_threshold: int | None
    """If so, the frauds that as many more alerts from a lower threshold would catch."""
    notes: list[Message]


class Entry(msgspec.Struct, frozen=True):
    """One method in a `Leaderboard`."""

    name: str
    recipe: dict[str, str] | None
    """The settings of `Detector` that give it. None where `train` does not offer it."""
    metrics: Metrics | None
    seconds: float
    """To fit and measure it, once the features were built."""
    failure: Message | None = None


class Leaderboard(msgspec.Struct, frozen=True):
    """Every method on one split."""

    entries: list[Entry]
    """By falling average precision on the test payments."""
    parts: list[Part]
    layout: Inspection
    notes: list[Message]

    @property
    def winner(self) -> Entry | None:
        """The best entry that `train` offers."""
        return next((entry for entry in self.entries if entry.recipe and entry.metrics), None)
