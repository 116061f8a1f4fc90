"""From a score and an amount to a decision, and from the user's goal to that rule."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Floats, Ints
from fraudsieve.errors import InputError
from fraudsieve.evaluation import bounds
from fraudsieve.evaluation.held_out import HeldOut
from fraudsieve.settings import Goal

DECISIONS = ("allow", "review", "block")
ALLOW, REVIEW, BLOCK = range(3)


class Policy(msgspec.Struct, frozen=True, kw_only=True):
    goal: str
    """The goal in words."""
    threshold: float | None = None
    """Review from this score up."""
    review_cost: float | None = None
    """Or review where score x amount exceeds this."""
    block_threshold: float | None = None
    promised: bool | None = None
    """For a recall or precision goal, whether there were enough frauds to promise it."""

    def decide(self, score: Floats, amount: Floats | None) -> NDArray[np.int8]:
        """Positions in DECISIONS."""
        if self.review_cost is not None:
            assert amount is not None
            decision = (score * np.abs(amount) > self.review_cost).astype(np.int8)
        else:
            assert self.threshold is not None
            decision = (score >= self.threshold).astype(np.int8)
        if self.block_threshold is not None:
            decision[score >= self.block_threshold] = BLOCK
        return decision


def choose_policy(goal: Goal, rows: HeldOut) -> Policy:
    """The rule that meets the goal on these rows."""
    ranking = _Ranking(rows)
    promised = None
    if goal.review_cost:
        words, threshold = f"review where score x amount exceeds {goal.review_cost:g}", None
    elif goal.min_score:
        words, threshold = f"review from a score of {goal.min_score:g}", goal.min_score
    elif goal.recall:
        words = f"recall of at least {100 * goal.recall:g}%"
        threshold, promised = ranking.for_recall(goal.recall)
    elif goal.precision:
        words = f"precision of at least {100 * goal.precision:g}%"
        threshold, promised = ranking.for_precision(goal.precision, "--precision"), True
    elif goal.alerts_per_day:
        words = f"{goal.alerts_per_day:g} alerts a day"
        threshold = ranking.for_alerts(goal.alerts_per_day, rows.days)
    else:
        words, threshold = "best F1", ranking.for_f1()
    block = None
    if goal.block_precision:
        words += f", and block at a precision of at least {100 * goal.block_precision:g}%"
        block = ranking.for_precision(goal.block_precision, "--block-precision")
    return Policy(
        goal=words,
        threshold=threshold,
        review_cost=goal.review_cost,
        block_threshold=block,
        promised=promised,
    )


class _Ranking:
    """Rows in falling order of score, with the places at which a threshold can part them."""

    def __init__(self, rows: HeldOut) -> None:
        order = np.argsort(-rows.score, kind="stable")
        self.score, self.fraud, self.cluster = (
            rows.score[order],
            rows.fraud[order],
            rows.cluster[order],
        )
        self.cuts: Ints = np.flatnonzero(np.diff(self.score, append=-1))
        self.hits: Ints = np.cumsum(self.fraud, dtype=np.int64)[self.cuts]

    def for_f1(self) -> float:
        f1 = self.hits / (self.cuts + 1 + self.hits[-1])
        cut = self.cuts[np.argmax(f1[: max(len(f1) - 1, 1)])]  # short of alerting on everything
        return float(np.sqrt(self.score[cut] * self.score[min(cut + 1, len(self.score) - 1)]))

    def for_alerts(self, a_day: float, days: float) -> float:
        wanted = min(a_day * days, len(self.score))
        cut = self.cuts[np.argmin(np.abs(self.cuts + 1 - wanted))]
        if abs(cut + 1 - wanted) > max(wanted / 2, 5):
            raise InputError(
                f"--alerts-per-day {a_day:g} is out of reach: so many payments share a score that "
                f"the nearest is {(cut + 1) / days:,.1f}. Ask for that, or use another --method."
            )
        return float(self.score[cut])

    def for_recall(self, recall: float) -> tuple[float, bool]:
        """The highest threshold that promises the recall, else the one that just showed it."""
        scores = self.score[self.fraud]
        enough = bounds.recall_bounds(self.cluster[self.fraud]) >= recall
        threshold = scores[
            enough.argmax() if enough.any() else int(np.ceil(recall * len(scores))) - 1
        ]
        if threshold == self.score[-1]:
            raise InputError(
                f"--recall {recall:g} is out of reach, short of an alert on every payment. "
                "Ask for less, or use another --method."
            )
        return float(threshold), bool(enough.any())

    def for_precision(self, precision: float, option: str) -> float:
        """The lowest threshold that promises the precision."""
        cuts = self.cuts[np.diff(self.hits, prepend=0) > 0]
        lower = bounds.precision_bounds(self.fraud, self.cluster, cuts)
        if lower.max() < precision:
            raise InputError(
                f"{option} {precision:g} is out of reach: the {self.hits[-1]:,} frauds held out "
                f"for tuning can promise at most {np.floor(100 * lower.max()) / 100:g}. "
                "Ask for less, or give a longer log."
            )
        return float(self.score[cuts[lower >= precision][-1]])
