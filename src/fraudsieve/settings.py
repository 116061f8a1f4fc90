"""The choices that users make. The command line and `Detector` share these definitions."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fraudsieve.errors import InputError, check_choice, check_range
from fraudsieve.messages import Message, Option

if TYPE_CHECKING:  # NumPy is slow to import, and the command's help does without it
    from fraudsieve.arrays import Floats

_READINGS = ("prose", "pseudocode")
_SAMPLERS = ("none", "smote", "tomek", "bcb-smote", "tomek-bcb-smote")
_SEARCHES = ("none", "genetic", "exhaustive")

_REVIEW_GOALS = ("recall", "precision", "min_score", "alerts_per_day", "review_cost")
"""The fields of a `Goal` that each set the threshold for reviews."""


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
        How long a label takes to arrive, such as 7d. Else estimated from label times, else 7d.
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
        What one review costs. With no goal, alert where score x amount exceeds it.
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

    def of_fraud(self, amount: "Floats") -> "Floats":
        """Work out what each payment costs if it is a fraud and goes through."""
        return amount + (self.dispute_cost or 0)

    def of_wrong_block(self, amount: "Floats") -> "Floats":
        """Work out what each payment costs if it is genuine and is blocked."""
        return amount * (self.lost_margin or 0) + (self.block_cost or 0)


@dataclass(kw_only=True)
class Goal:
    """What the alerts are to achieve. Without a goal, the threshold has the best F1.

    Parameters
    ----------
    recall
        Catch at least this share of frauds, with 90% confidence.
    precision
        Keep at least this share of alerts true, with 90% confidence.
    alerts_per_day
        Raise about this many alerts a day.
    review_cost
        The cost of one review: alert where score x amount exceeds it.
    min_score
        Alert from this score up, as the report's slider shows it.
    block_precision
        Block where at least this share is fraud, with 90% confidence. Else nothing is blocked.
    """

    recall: float | None = None
    precision: float | None = None
    alerts_per_day: float | None = None
    review_cost: float | None = None
    min_score: float | None = None
    block_precision: float | None = None

    @property
    def is_promise(self) -> bool:
        """Whether the goal is a bound, which holds only for the very model that was measured."""
        return bool(self.recall or self.precision or self.block_precision)

    def with_changes(
        self, *, block_precision: float | None = None, **review_goals: float | None
    ) -> "Goal":
        """Make the goal that results from a user's changes to this one.

        A new goal for reviews replaces the old one. Blocking stays unless `block_precision` is
        given, and 0 ends it.

        >>> goal = Goal(recall=0.8, block_precision=0.9).with_changes(alerts_per_day=50)
        >>> goal == Goal(alerts_per_day=50, block_precision=0.9)
        True
        """
        if all(value is None for value in review_goals.values()):
            review_goals = {name: getattr(self, name) for name in _REVIEW_GOALS}
        if block_precision is None:
            block_precision = self.block_precision
        elif block_precision == 0:
            block_precision = None
        return Goal(**review_goals, block_precision=block_precision)

    def check(self, *, has_time: bool, has_amount: bool) -> None:
        """Refuse a goal that is out of range, or that the log cannot serve."""
        _check_share(Option("recall"), self.recall)
        _check_share(Option("precision"), self.precision)
        _check_share(Option("min_score"), self.min_score)
        _check_share(Option("block_precision"), self.block_precision)
        _check_positive(Option("alerts_per_day"), self.alerts_per_day)
        _check_positive(Option("review_cost"), self.review_cost)

        review_goals = [Option(name) for name in _REVIEW_GOALS if getattr(self, name) is not None]
        if len(review_goals) > 1:
            names = Message.joined(" and ", review_goals)
            raise InputError(names, " each set the threshold. Give only one.")
        if self.alerts_per_day and not has_time:
            raise InputError(
                Option("alerts_per_day"), " needs a time column. Name it with ", Option("time"), "."
            )
        if self.review_cost and not has_amount:
            remedy = Message("Name it with ", Option("amount"), ".")
            raise InputError(Option("review_cost"), " needs an amount column. ", remedy)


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
