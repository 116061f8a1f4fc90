"""What the pipeline makes of a batch. Every output and every figure is computed from this."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.payments.served import Served


class Action(IntEnum):
    """What to do with a payment. Anything but ALLOW is an alert."""

    ALLOW = 0
    REVIEW = 1
    BLOCK = 2


ACTION_NAMES = tuple(action.name.lower() for action in Action)
"""As outputs write them, in the order of their numbers."""

NO_RULE = -1


class Reasons(NamedTuple):
    """What raised the alerts' scores: one entry a reason, by payment and then strongest first."""

    payment: Ints
    """The payment's position in the batch."""
    feature: Ints
    """The feature's column in the plan."""
    value: NDArray[np.float32]
    weight: Floats
    """How far this feature, and the others of its topic, raised the model's margin.
    It is 0 for a feature that is given because a rule names it."""

    def merged_with(self, other: "Reasons") -> "Reasons":
        """Add the reasons of other payments of the same batch."""
        if len(self.payment) == 0:
            return other
        pairs: Iterable[Any] = zip(self, other, strict=True)
        both = Reasons(*map(np.concatenate, pairs))
        order = np.argsort(both.payment, kind="stable")
        return Reasons._make(array[order] for array in both)


NO_REASONS = Reasons(
    np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0)
)


class Decisions(NamedTuple):
    """One decision for each payment of a batch."""

    score: Floats
    """The probability of fraud."""
    expected_loss: Floats
    """The score times the amount."""
    action: NDArray[np.int8]
    """The numbers of `Action`."""
    reasons: Reasons = NO_REASONS
    chance: Floats | None = None
    """Each payment's chance of going through, where a share of blocks is let through."""
    rule: NDArray[np.int16] | None = None
    """Where there are rules, the place in their file of the one that decided, or NO_RULE."""

    @property
    def is_alert(self) -> Flags:
        return np.asarray(self.action != Action.ALLOW)

    @property
    def is_blocked(self) -> Flags:
        return np.asarray(self.action == Action.BLOCK)

    @classmethod
    def concat(cls, parts: Sequence["Decisions"]) -> "Decisions":
        """Put the decisions of several batches one after another."""
        reasons = []
        start = 0
        for part in parts:
            reasons.append(part.reasons._replace(payment=part.reasons.payment + start))
            start += len(part.score)
        chances = [part.chance for part in parts if part.chance is not None]
        rules = [part.rule for part in parts if part.rule is not None]
        return cls(
            score=np.concatenate([part.score for part in parts]),
            expected_loss=np.concatenate([part.expected_loss for part in parts]),
            action=np.concatenate([part.action for part in parts]),
            reasons=Reasons(*map(np.concatenate, zip(*reasons, strict=True))),
            chance=np.concatenate(chances) if chances else None,
            rule=np.concatenate(rules) if rules else None,
        )

    def among(self, picks: Ints) -> "Decisions":
        """Keep the payments at these positions, which must rise if there are reasons."""
        is_kept = np.isin(self.reasons.payment, picks)
        reasons = Reasons._make(array[is_kept] for array in self.reasons)
        return Decisions(
            score=self.score[picks],
            expected_loss=self.expected_loss[picks],
            action=self.action[picks],
            reasons=reasons._replace(payment=np.searchsorted(picks, reasons.payment)),
            chance=None if self.chance is None else self.chance[picks],
            rule=None if self.rule is None else self.rule[picks],
        )


def recorded_actions(served: Served) -> NDArray[np.int8]:
    """Give the actions that a log records, as they were before any block was let through."""
    action = np.full(len(served.score), Action.ALLOW, np.int8)
    action[served.is_reviewed] = Action.REVIEW
    action[served.is_blocked | served.is_let_through] = Action.BLOCK
    return action
