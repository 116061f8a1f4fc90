"""The choices that users make. The command line and `Detector` share these definitions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

from fraudsieve.errors import InputError, check_choice, check_range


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
    entity: Sequence[str] = ()
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    time_unit: str | None = None
    time_format: str | None = None
    label_delay: str | None = None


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

    def changed(self, **wishes: float | None) -> "Goal":
        """A new goal for reviews replaces the old one, and blocking stays unless it is named.

        A `block_precision` of 0 ends it.
        """
        goal = {field.name: getattr(self, field.name) for field in fields(Goal)}
        block, wanted = goal.pop("block_precision"), wishes.pop("block_precision", None)
        reviews = wishes if any(value is not None for value in wishes.values()) else goal
        return Goal(**reviews, block_precision=block if wanted is None else wanted or None)

    def check(self, *, has_time: bool, has_amount: bool) -> None:
        """Refuse a goal that is out of range, or that the log cannot serve."""
        shares = {
            "--recall": self.recall,
            "--precision": self.precision,
            "--min-score": self.min_score,
        }
        sizes = {"--alerts-per-day": self.alerts_per_day, "--review-cost": self.review_cost}
        for option, value in (shares | {"--block-precision": self.block_precision}).items():
            if value is not None and not 0 < value < 1:
                raise InputError(f"{option} takes a share between 0 and 1, as in 0.9; got {value}.")
        for option, value in sizes.items():
            if value is not None and not 0 < value < float("inf"):
                raise InputError(f"{option} takes a number above 0; got {value}.")
        given = [option for option, value in (shares | sizes).items() if value]
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each set the threshold. Give only one.")
        if self.alerts_per_day and not has_time:
            raise InputError("--alerts-per-day needs a time column. Name it with --time.")
        if self.review_cost and not has_amount:
            raise InputError("--review-cost needs an amount column. Name it with --amount.")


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
        return f"{self.method} ({self.reading})" if self.method == "recall-rule" else self.method

    def check_choices(self, methods: Iterable[str]) -> None:
        check_choice("--method", self.method, methods)
        check_choice("--reading", self.reading, ("prose", "pseudocode"))
        samplers = ("none", "smote", "tomek", "bcb-smote", "tomek-bcb-smote")
        check_choice("--balance", self.balance, samplers)
        check_choice("--select", self.select, ("none", "genetic", "exhaustive"))
        if self.reading != "prose" and self.method != "recall-rule":
            raise InputError("--reading goes with --method recall-rule.")


def as_list(names: Iterable[str | Sequence[str]]) -> list[str]:
    """A repeatable setting. It may be one bare name, and a tuple of names stands for COL+COL."""
    items = [names] if isinstance(names, str) else names
    return ["+".join(item) if isinstance(item, tuple | list) else str(item) for item in items]


def check_seed(seed: int) -> None:
    check_range("--seed", seed, 0, 2**31 - 1)
