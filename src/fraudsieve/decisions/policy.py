"""From scores and amounts to actions."""

import msgspec
import numpy as np

from fraudsieve.arrays import Floats
from fraudsieve.decisions.decisions import Action, Decisions


class Policy(msgspec.Struct, frozen=True, kw_only=True):
    """The thresholds that meet a goal. `evaluation.thresholds` chooses them."""

    goal: str
    """The goal in words, for reports."""
    threshold: float | None = None
    """Review from this score up."""
    review_cost: float | None = None
    """Or review where the expected loss exceeds this."""
    block_threshold: float | None = None
    promised: bool | None = None
    """For a recall or precision goal, whether there were enough frauds to promise it."""
    typical_amount: float = 1.0
    """The mean amount of a fraud, which stands in for a blank one."""

    def __post_init__(self) -> None:
        if (self.threshold is None) == (self.review_cost is None):
            raise ValueError("A policy reviews either by a threshold or by a cost")

    def decide(self, score: Floats, amount: Floats) -> Decisions:
        """Choose the action for each payment."""
        expected_loss = score * np.where(np.isnan(amount), self.typical_amount, np.abs(amount))
        action = np.full(len(score), Action.ALLOW, np.int8)
        if self.threshold is not None:
            action[score >= self.threshold] = Action.REVIEW
        if self.review_cost is not None:
            action[expected_loss > self.review_cost] = Action.REVIEW
        if self.block_threshold is not None:
            action[score >= self.block_threshold] = Action.BLOCK
        return Decisions(score, expected_loss, action)
