"""The choices that users make. The command line and `Detector` share these definitions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, TypeVar

from fraudsieve.errors import InputError, check_choice, check_range
from fraudsieve.messages import Message, Option

if TYPE_CHECKING:  # NumPy is slow to import, and the command's help does without it
    from fraudsieve.arrays import Floats

_READINGS = ("prose", "pseudocode")
_SAMPLERS = ("none", "smote", "tomek", "bcb-smote", "tomek-bcb-smote")
_SEARCHES = ("none", "genetic", "exhaustive")

_REVIEW_GOALS = (
    "recall",
    "precision",
    "min_score",
    "alerts_per_day",
    "min_expected_loss",
    "best_f1",
    "lowest_cost",
)
"""The fields of a `Goal` that each set the threshold for reviews."""
_BLOCK_GOALS = ("block_precision", "block_score")

Amount = TypeVar("Amount", float, "Floats")


@dataclass(kw_only=True)
class Hints:
    """What the user says about a log's columns. Whatever is not said is found.

    Parameters
    ----------
    label
        The column that says whether a payment was fraud.
    time
        The payment's time: COL, or COL+COL for a date and a time of day.
    amount
        The payment's amount.
    id
        The payment's own id.
    label_time
        When each label became known.
    status
        The column that says whether a payment went through.
    fraud_value
        What the label, the status or a dispute's reason calls a fraud. Repeatable.
    failed_value
        What the status calls a payment that did not go through. Repeatable.
    currency
        The column of each payment's currency, or the one currency's code.
    rates
        A file of exchange rates, with a currency and a rate in each row. Else the ECB's are used.
    minor_units
        Whether amounts are in cents and the like.
    sheet
        The sheet to read in a workbook.
    entity
        A card, customer, merchant or device whose history counts: COL or COL+COL. Repeatable.
    ignore
        A column to leave out altogether. Repeatable.
    use
        A column to feed to the model although it would be left out. Repeatable.
    time_unit
        The unit of a numeric time: s, ms, h or d.
    time_format
        How times are written, such as %d/%m/%y.
    label_delay
        How long a label takes to arrive, such as 7d. Else estimated from label times, else 30d.
    """

    label: str | None = None
    time: str | None = None
    amount: str | None = None
    id: str | None = None
    label_time: str | None = None
    status: str | None = None
    fraud_value: Sequence[str] = ()
    failed_value: Sequence[str] = ()
    currency: str | None = None
    rates: str | None = None
    minor_units: bool | None = None
    sheet: str | None = None
    entity: Sequence[str] = ()
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    time_unit: str | None = None
    time_format: str | None = None
    label_delay: str | None = None


@dataclass(kw_only=True)
class Costs:
    """What fraud, and fighting it, cost the business, in the log's currency.

    Parameters
    ----------
    review_cost
        What one review costs. In place of a goal, it sets alerts where score x amount exceeds it.
    dispute_cost
        What a fraud that goes through costs on top of its amount, such as the chargeback fee.
    block_cost
        What wrongly blocking a genuine payment costs, whatever its amount.
    lost_margin
        The share of its amount that wrongly blocking a genuine payment costs, as in 0.3.
    """

    review_cost: float | None = None
    dispute_cost: float | None = None
    block_cost: float | None = None
    lost_margin: float | None = None

    @property
    def costs(self) -> "Costs":
        """The costs alone, of a goal or a detector."""
        return Costs(**self.stated_costs())

    @property
    def prices_blocks(self) -> bool:
        """Whether a wrongly blocked payment costs anything."""
        return bool(self.block_cost or self.lost_margin)

    def stated_costs(self) -> dict[str, float]:
        """Get the costs that are given, by name."""
        costs = {cost.name: getattr(self, cost.name) for cost in fields(Costs)}
        return {name: float(cost) for name, cost in costs.items() if cost is not None}

    def of_frauds(self, money: Amount, payments: float = 1) -> Amount:
        """Work out what frauds with this sum of amounts cost if they go through."""
        return money + payments * (self.dispute_cost or 0)

    def of_wrong_blocks(self, money: Amount, payments: float = 1) -> Amount:
        """Work out what it costs to block genuine payments with this sum of amounts."""
        return money * (self.lost_margin or 0) + payments * (self.block_cost or 0)

    def check_costs(self, *, has_amount: bool) -> None:
        """Refuse a cost that is out of range, or that the log cannot serve."""
        _check_positive(Option("review_cost"), self.review_cost)
        _check_not_negative(Option("dispute_cost"), self.dispute_cost)
        _check_not_negative(Option("block_cost"), self.block_cost)
        _check_fraction(Option("lost_margin"), self.lost_margin or None)
        if self.lost_margin and not has_amount:
            raise _needs_column("lost_margin", "amount")


@dataclass(kw_only=True)
class Goal(Costs):
    """What the alerts are to achieve. Without a goal or a review cost, that is the best F1.

    Parameters
    ----------
    recall
        Catch at least this share of frauds, with 90% confidence.
    precision
        Keep at least this share of alerts true, with 90% confidence.
    alerts_per_day
        Send about this many payments a day to review. Blocks come on top.
    min_score
        Alert from this score up, as the report's slider shows it.
    min_expected_loss
        Alert where score x amount exceeds this.
    best_f1
        Alert from the score with the best F1.
    lowest_cost
        Allow, review or block each payment, whichever is expected to cost the least.
    max_reviews_per_day
        For the lowest cost, review at most this many payments a day on average.
    block_precision
        Block where at least this share is fraud, with 90% confidence.
    block_score
        Block from this score up, as the report's slider shows it.
    """

    recall: float | None = None
    precision: float | None = None
    alerts_per_day: float | None = None
    min_score: float | None = None
    min_expected_loss: float | None = None
    best_f1: bool | None = None
    lowest_cost: bool | None = None
    max_reviews_per_day: float | None = None
    block_precision: float | None = None
    block_score: float | None = None

    @property
    def is_promise(self) -> bool:
        """Whether the goal is a bound, which holds only for the very model that was measured."""
        return bool(self.recall or self.precision or self.block_precision)

    @property
    def loss_to_review(self) -> float | None:
        """The expected loss above which to review, if that is the goal."""
        loss = self.min_expected_loss if self._named(_REVIEW_GOALS) else self.review_cost
        return None if loss is None else float(loss)

    def with_changes(self, **settings: Any) -> "Goal":
        """Make the goal that results from a user's changes to this one.

        A new goal for reviews replaces the old one, and a review cost on its own is such a goal,
        unless the old one is the lowest cost. Costs stay. So does blocking, and 0 ends it.

        >>> goal = Goal(recall=0.8, block_precision=0.9).with_changes(alerts_per_day=50)
        >>> goal == Goal(alerts_per_day=50, block_precision=0.9)
        True
        """
        changes = Goal(**settings)
        kept = {name: getattr(self, name) for name in self._named(_GOAL_FIELDS)}
        is_review_cost_alone = list(changes.stated_costs()) == ["review_cost"]
        replaced: list[str] = []
        if changes._named(_REVIEW_GOALS) or (is_review_cost_alone and not self.lowest_cost):
            replaced += [*_REVIEW_GOALS, "max_reviews_per_day"]
        elif changes.review_cost and not self._named((*_REVIEW_GOALS, "review_cost")):
            kept["best_f1"] = True  # the default goal, which the review cost would now displace
        if changes.lowest_cost or changes._named(_BLOCK_GOALS):
            replaced += _BLOCK_GOALS

        kept = {name: value for name, value in kept.items() if name not in replaced}
        for name in changes._named(_GOAL_FIELDS):
            value = getattr(changes, name)
            if value != 0 or name not in _BLOCK_GOALS:
                kept[name] = value
        return Goal(**kept)

    def check(self, *, has_time: bool, has_amount: bool) -> None:
        """Refuse a goal that is out of range, or that the log cannot serve."""
        self.check_costs(has_amount=has_amount)
        _check_share(Option("recall"), self.recall)
        _check_share(Option("precision"), self.precision)
        _check_share(Option("block_precision"), self.block_precision)
        _check_fraction(Option("min_score"), self.min_score)
        _check_fraction(Option("block_score"), self.block_score)
        _check_positive(Option("alerts_per_day"), self.alerts_per_day)
        _check_positive(Option("min_expected_loss"), self.min_expected_loss)
        _check_not_negative(Option("max_reviews_per_day"), self.max_reviews_per_day)

        self._check_only_one(_REVIEW_GOALS, "set the threshold")
        self._check_only_one(_BLOCK_GOALS, "choose what to block")
        if self.lowest_cost and (names := self._named(_BLOCK_GOALS)):
            raise InputError(
                Message(
                    "The goal ", Option("lowest_cost", True), " chooses its own blocks. Beside "
                ),
                Message(
                    Option(names[0]), ", give another goal, such as ", Option("min_score"), "."
                ),
            )
        has_limit = self.max_reviews_per_day is not None
        if has_limit and not self.lowest_cost:
            raise InputError(
                Message(Option("max_reviews_per_day"), " goes with ", Option("lowest_cost", True)),
                Message(". For a number of reviews alone, give ", Option("alerts_per_day"), "."),
            )
        if self.lowest_cost and not (self.review_cost or has_limit):
            remedies = Message(Option("review_cost"), " or ", Option("max_reviews_per_day"))
            raise InputError(
                Option("lowest_cost", True), " would review every payment. Give ", remedies, "."
            )
        if not has_time and (names := self._named(("alerts_per_day", "max_reviews_per_day"))):
            raise _needs_column(names[0], "time")
        if not has_amount and (self.lowest_cost or self.loss_to_review):
            raise _needs_column(self._named((*_REVIEW_GOALS, "review_cost"))[0], "amount")

    def _named(self, names: Iterable[str]) -> list[str]:
        """List those of these settings that are given. A 0 is, and False is not."""
        values = {name: getattr(self, name) for name in names}
        return [name for name, value in values.items() if value is not None and value is not False]

    def _check_only_one(self, names: Iterable[str], effect: str) -> None:
        options = [Option(name) for name in self._named(names)]
        if len(options) > 1:
            raise InputError(Message.joined(" and ", options), f" each {effect}. Give only one.")


_GOAL_FIELDS = tuple(setting.name for setting in fields(Goal))


def _needs_column(setting: str, role: str) -> InputError:
    article = "an" if role == "amount" else "a"
    return InputError(
        Option(setting), f" needs {article} {role} column. Name it with ", Option(role), "."
    )


def _check_fraction(option: Option, value: float | None) -> None:
    """Check as for a share, but let 1 pass."""
    if value != 1:
        _check_share(option, value)


def _check_not_negative(option: Option, value: float | None) -> None:
    if value is not None and not 0 <= value < math.inf:
        raise InputError(option, f" takes a number from 0 up; got {value}.")


def _check_share(option: Option, value: float | None) -> None:
    if value is not None and not 0 < value < 1:
        raise InputError(option, f" takes a share between 0 and 1, as in 0.9; got {value}.")


def _check_positive(option: Option, value: float | None) -> None:
    if value is not None and not 0 < value < math.inf:
        raise InputError(option, f" takes a number above 0; got {value}.")


@dataclass(kw_only=True)
class Recipe:
    """How the detector learns. The defaults are nearly always the best.

    Parameters
    ----------
    method
        boosted (the default), forest, tree, logistic, knn, lda, recall-rule or deep.
    reading
        Of the recall rule: prose (the default) or pseudocode.
    balance
        How to resample the rows to fit on: none, smote, tomek, bcb-smote or tomek-bcb-smote.
    select
        How to search for a subset of the features: none, genetic or exhaustive.
    """

    method: str = "boosted"
    reading: str = "prose"
    balance: str = "none"
    select: str = "none"

    @property
    def name(self) -> str:
        """The method as reports call it."""
        return f"{self.method} ({self.reading})" if self.method == "recall-rule" else self.method

    def check_choices(self, methods: Iterable[str]) -> None:
        """Refuse a choice that is not on offer. `methods` holds the names of the methods."""
        check_choice(Option("method"), self.method, methods)
        check_choice(Option("reading"), self.reading, _READINGS)
        check_choice(Option("balance"), self.balance, _SAMPLERS)
        check_choice(Option("select"), self.select, _SEARCHES)
        if self.reading != "prose" and self.method != "recall-rule":
            raise InputError(Option("reading"), " goes with ", Option("method", "recall-rule"), ".")


@dataclass(kw_only=True)
class Mining:
    """What suggested rules are for, and how many and how long they may be.

    Parameters
    ----------
    alerts_per_day
        The budget. Default: as many alerts as the model raises, or for misses a quarter of that.
    misses
        Aim at the frauds that the model misses. Else the rules are to stand in for the model.
    max_rules
        Default: 10, and at most 30.
    max_conditions
        In each rule. Default: 3, and at most 5.
    feature
        A feature that rules may read, with * for any text, as in *.count_*. Repeatable.
    seed
        For the sample of a large log. Default: 0.
    """

    alerts_per_day: float | None = None
    misses: bool = False
    max_rules: int = 10
    max_conditions: int = 3
    feature: Sequence[str] = ()
    seed: int = 0

    def check(self, *, has_time: bool) -> None:
        """Refuse a setting that is out of range, or that the log cannot serve."""
        _check_positive(Option("alerts_per_day"), self.alerts_per_day)
        check_range(Option("max_rules"), self.max_rules, 1, 30)
        check_range(Option("max_conditions"), self.max_conditions, 1, 5)
        check_seed(self.seed)
        if self.alerts_per_day and not has_time:
            raise InputError(Option("alerts_per_day"), " needs a model of a log with times.")


def as_list(names: Iterable[str | Sequence[str]]) -> list[str]:
    """Read a repeatable setting. It may be one bare name, and a tuple stands for COL+COL.

    >>> as_list("card")
    ['card']
    >>> as_list(["card", ("card", "zip")])
    ['card', 'card+zip']
    """
    items = [names] if isinstance(names, str) else names
    return ["+".join(item) if isinstance(item, tuple | list) else str(item) for item in items]


def check_seed(seed: int) -> None:
    """Refuse a seed that does not fit a signed 32-bit integer, or is negative."""
    check_range(Option("seed"), seed, 0, 2**31 - 1)
