"""From the user's goal to the policy that meets it on held-out payments."""

import numpy as np
from msgspec import UNSET

from fraudsieve.arrays import Ints
from fraudsieve.decisions.policy import ExpectedCosts, LowestCost, Policy, amounts_at_stake
from fraudsieve.errors import InputError
from fraudsieve.evaluation import bounds
from fraudsieve.evaluation.outcomes import HeldOut, Outcomes
from fraudsieve.messages import Option
from fraudsieve.settings import Goal


def choose_policy(goal: Goal, held_out: HeldOut, currency: str | None = None) -> Policy:
    """Choose the thresholds that meet the goal on these payments."""
    if goal.lowest_cost:
        return _for_lowest_cost(goal, held_out)
    ranking = _Ranking(held_out.estimated())
    block_threshold = goal.block_score
    block_words = f", and block from a score of {goal.block_score:g}" if goal.block_score else ""
    if goal.block_precision:
        block_threshold, is_sure = ranking.for_precision(goal.block_precision, "block_precision")
        block_words = f", and block at a {_precision_words(goal.block_precision, is_sure)}"
    promised = None
    if loss := goal.loss_to_review:
        words = f"review where score x amount exceeds {loss:g} {currency or ''}".rstrip()
        threshold = None
    elif goal.min_score:
        words = f"review from a score of {goal.min_score:g}"
        threshold = goal.min_score
    elif goal.recall:
        words = f"recall of at least {100 * goal.recall:g}%"
        threshold, promised = ranking.for_recall(goal.recall)
    elif goal.precision:
        threshold, is_sure = ranking.for_precision(goal.precision, "precision")
        words = _precision_words(goal.precision, is_sure)
        promised = is_sure or None
    elif goal.alerts_per_day:
        words = f"{goal.alerts_per_day:g} {'reviews' if block_threshold else 'alerts'} a day"
        threshold = ranking.for_reviews(
            goal.alerts_per_day, held_out.outcomes.days, block_threshold
        )
    else:
        words = "best F1"
        threshold = ranking.for_f1()
    if held_out.outcomes.is_unknown.any() and goal.is_promise:
        promised = False  # the blocks' labels were guessed
    return Policy(
        goal=words + block_words,
        threshold=threshold,
        review_cost=goal.loss_to_review,
        block_threshold=block_threshold,
        promised=promised,
        typical_amount=_typical_amount(held_out.outcomes),
        has_block_score=True if goal.block_score else UNSET,
    )


def _precision_words(precision: float, is_promised: bool) -> str:
    if is_promised:
        return f"precision of at least {100 * precision:g}%"
    return f"precision of about {100 * precision:g}% (too few blocks have labels for a promise)"


def _for_lowest_cost(goal: Goal, held_out: HeldOut) -> Policy:
    """Price a review at its cost or, under a limit, at what the best one past the limit saves."""
    outcomes = held_out.outcomes
    typical_amount = _typical_amount(outcomes)
    words = "the lowest expected cost"
    price = goal.review_cost or 0.0
    if goal.max_reviews_per_day is not None:
        words += f", with reviews limited to {goal.max_reviews_per_day:g} a day"
        amount = amounts_at_stake(outcomes.amount, typical_amount)
        saved = ExpectedCosts.of(held_out.score, amount, goal).saved_by_review
        order = np.argsort(-saved)
        is_past_limit = np.cumsum(outcomes.weight[order]) > goal.max_reviews_per_day * outcomes.days
        price = saved[order][is_past_limit].max(initial=price)
    return Policy(
        goal=words,
        typical_amount=typical_amount,
        lowest_cost=LowestCost(goal.costs, None if goal.max_reviews_per_day == 0 else float(price)),
    )


def _typical_amount(outcomes: Outcomes) -> float:
    frauds = outcomes.among(outcomes.fraud & (outcomes.amount > 0))
    return float(np.average(frauds.amount, weights=frauds.weight)) if len(frauds.fraud) else 1.0


class _Ranking:
    """Payments in falling order of score, with the places at which a threshold can part them."""

    def __init__(self, held_out: HeldOut) -> None:
        order = np.argsort(-held_out.score, kind="stable")
        self._scores_with_blocks = held_out.score[order]
        order = order[held_out.outcomes.weight[order] > 0]
        self.score = held_out.score[order]
        self.fraud = held_out.outcomes.fraud[order]
        self.cluster = held_out.outcomes.cluster[order]
        self.weight = held_out.outcomes.weight[order]
        self.cuts: Ints = np.flatnonzero(np.diff(self.score, append=-1))
        self.alerts = np.cumsum(self.weight)[self.cuts]
        self.hits = np.cumsum(self.weight * self.fraud)[self.cuts]

    def for_f1(self) -> float:
        """Find the threshold with the best F1, short of alerting on everything."""
        half_f1 = self.hits / (self.alerts + self.hits[-1])
        cut = self.cuts[np.argmax(half_f1[: max(len(half_f1) - 1, 1)])]
        next_lower = self.score[min(cut + 1, len(self.score) - 1)]
        return float(np.sqrt(self.score[cut] * next_lower))

    def for_reviews(self, a_day: float, days: float, block_threshold: float | None) -> float:
        """Find the threshold that comes nearest to this many reviews a day, besides the blocks."""
        blocks = self.weight[self.score >= (block_threshold or np.inf)].sum()
        reviews = (self.alerts - blocks).clip(0)
        wanted = min(a_day * days, reviews[-1])
        nearest = np.argmin(np.abs(reviews - wanted))
        if abs(reviews[nearest] - wanted) > max(wanted / 2, 5 * self.weight.max()):
            raise InputError(
                Option("alerts_per_day", a_day),
                " is out of reach: so many payments share a score that the nearest is "
                f"{reviews[nearest] / days:,.1f}. Ask for that, or use another ",
                Option("method"),
                ".",
            )
        return float(self.score[self.cuts[nearest]])

    def for_recall(self, recall: float) -> tuple[float, bool]:
        """Find the highest threshold that promises the recall, else the one that just showed it."""
        fraud_scores = self.score[self.fraud]
        weight = self.weight[self.fraud]
        is_enough = bounds.recall_bounds(self.cluster[self.fraud], weight) >= recall
        promised = bool(is_enough.any())
        if not promised:
            caught = np.cumsum(weight)
            is_enough = caught >= recall * caught[-1]
        threshold = fraud_scores[is_enough.argmax()]
        if threshold == self.score[-1]:
            raise InputError(
                Option("recall", recall),
                " is out of reach, short of an alert on every payment. "
                "Ask for less, or use another ",
                Option("method"),
                ".",
            )
        return float(threshold), promised

    def for_precision(self, precision: float, setting: str) -> tuple[float, bool]:
        """Find the lowest threshold that promises the precision.

        Where payments were blocked, the few that were let through may promise nothing. Then it is
        the one at which the alerts' calibrated scores average that precision.
        """
        cuts = self.cuts[np.diff(self.hits, prepend=0) > 0]
        lower = bounds.precision_bounds(self.fraud, self.cluster, self.weight, cuts)
        if lower.max() >= precision:
            return float(self.score[cuts[lower >= precision][-1]]), True
        scores = self._scores_with_blocks
        expected = np.cumsum(scores) / np.arange(1, len(scores) + 1)
        if self.weight.max() > 1 and expected[0] >= precision:
            return float(scores[expected >= precision][-1]), False
        raise InputError(
            Option(setting, precision),
            f" is out of reach: the {self.fraud.sum():,} frauds held out for tuning can "
            f"promise at most {np.floor(100 * lower.max()) / 100:g}. "
            "Ask for less, or give a longer log.",
        )
