"""The figures for payers with no known fraud, and whether they are the headline."""

from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Flags, Ints
from fraudsieve.decisions.decisions import Decisions
from fraudsieve.evaluation.metrics import Metrics, measure
from fraudsieve.evaluation.outcomes import Outcomes
from fraudsieve.payments.log import BaseLog
from fraudsieve.payments.repeats import find_repeats


class SideBySide(NamedTuple):
    """The headline figures, and the other set if there is one."""

    headline: Metrics
    first_frauds: Metrics | None = None
    all_payments: Metrics | None = None


class FirstFrauds(NamedTuple):
    """What it takes to tell first frauds from repeats among some labelled payments."""

    is_repeat: Flags
    """Whether the payer had a known fraud at the payment's time. Empty if that cannot be told."""
    is_headline: bool

    @classmethod
    def of(cls, log: BaseLog, rows: Ints) -> "FirstFrauds":
        is_repeat = find_repeats(log, rows)
        if is_repeat is None:
            is_repeat = np.empty(0, np.bool_)
        return cls(is_repeat, log.schema.labels_follow_payer)

    def beside(
        self, overall: Metrics, decisions: Decisions, outcomes: Outcomes, review_cost: float | None
    ) -> SideBySide:
        """Measure without the repeats, and set that beside the figures of all payments."""
        picks = np.flatnonzero(~self.is_repeat)
        if not 0 < outcomes.fraud[picks].sum() < len(picks):
            return SideBySide(overall)
        if not self.is_repeat.any():
            return SideBySide(overall, first_frauds=overall)
        first = measure(
            decisions.among(picks),
            outcomes.among(picks),
            review_cost=review_cost,
            timed=True,
            cards=None,
        )
        if self.is_headline:
            return SideBySide(first, all_payments=overall)
        return SideBySide(overall, first_frauds=first)
