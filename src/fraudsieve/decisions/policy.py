"""From scores and amounts to actions."""

from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from fraudsieve.arrays import Floats
from fraudsieve.decisions.decisions import Action, Decisions
from fraudsieve.settings import Costs


class ExpectedCosts(NamedTuple):
    """What each payment is expected to cost if it is not reviewed."""

    allowed: Floats
    blocked: Floats

    @classmethod
    def of(cls, score: Floats, amount: Floats, costs: Costs) -> "ExpectedCosts":
        """Weigh the costs by the scores. A block that has no price is never the cheaper."""
        allowed = score * costs.of_frauds(amount)
        if not costs.prices_blocks:
            return cls(allowed, np.full(len(score), np.inf))
        return cls(allowed, (1 - score) * costs.of_wrong_blocks(amount))

    @property
    def saved_by_review(self) -> Floats:
        """What a review saves, against the cheaper of the other two actions."""
        return np.minimum(self.allowed, self.blocked)


class LowestCost(msgspec.Struct, frozen=True):
    """The terms on which each payment gets its cheapest action."""

    costs: Costs
    review_price: float | None
    """What a review must save: its cost, or more where reviews are scarce. None for no reviews."""


class Policy(msgspec.Struct, frozen=True, kw_only=True):
    """The thresholds that meet a goal. `evaluation.thresholds` chooses them.

    A model's name is a digest of the encoded policy, which leaves out a field that is UNSET.
    """

    goal: str
    """The goal in words, for reports."""
    threshold: float | None = None
    """Review from this score up."""
    review_cost: float | None = None
    """Or review where the expected loss exceeds this. What a review costs is in `Costs`."""
    block_threshold: float | None = None
    promised: bool | None = None
    """For a recall or precision goal, whether there were enough frauds to promise it."""
    typical_amount: float = 1.0
    """The mean amount of a fraud, which stands in for a blank one."""
    lowest_cost: LowestCost | UnsetType = UNSET
    """In place of all thresholds."""
    has_block_score: bool | UnsetType = UNSET
    """Whether the user gave the block threshold, which then promises nothing."""

    def __post_init__(self) -> None:
        ways = [self.threshold is not None, self.review_cost is not None, bool(self.lowest_cost)]
        if sum(ways) != 1:
            raise ValueError("A policy reviews by a threshold, by expected loss or by lowest cost")

    @property
    def can_block(self) -> bool:
        if self.lowest_cost is not UNSET:
            return self.lowest_cost.costs.prices_blocks
        return self.block_threshold is not None

    def decide(self, score: Floats, amount: Floats) -> Decisions:
        """Choose the action for each payment."""
        amount = amounts_at_stake(amount, self.typical_amount)
        expected_loss = score * amount
        action = np.full(len(score), Action.ALLOW, np.int8)
        if self.threshold is not None:
            action[score >= self.threshold] = Action.REVIEW
        if self.review_cost is not None:
            action[expected_loss > self.review_cost] = Action.REVIEW
        if self.block_threshold is not None:
            action[score >= self.block_threshold] = Action.BLOCK
        if self.lowest_cost is not UNSET:
            expected = ExpectedCosts.of(score, amount, self.lowest_cost.costs)
            action[expected.blocked < expected.allowed] = Action.BLOCK
            if self.lowest_cost.review_price is not None:
                action[expected.saved_by_review > self.lowest_cost.review_price] = Action.REVIEW
        return Decisions(score, expected_loss, action)


def amounts_at_stake(amount: Floats, typical_amount: float) -> Floats:
    """Drop the amounts' signs, and fill in the blanks."""
    return np.where(np.isnan(amount), typical_amount, np.abs(amount))
