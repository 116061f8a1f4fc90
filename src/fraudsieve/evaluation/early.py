"""What can be said of payments before their labels are mature, as plain data."""

from typing import Literal

import msgspec

ArrivalSource = Literal["training", "evaluated", "assumed"]
"""The log whose label times say how disputes arrive, if either has them."""


class DayOfDecisions(msgspec.Struct, frozen=True, kw_only=True):
    """The payments of one calendar day."""

    day: str
    payments: int
    reviewed: int
    blocked: int
    let_through: int
    expected_frauds: float
    """The sum of their scores."""
    disputes: int
    """So far, among those that were allowed."""
    expected_disputes: float


class Estimate(msgspec.Struct, frozen=True, kw_only=True):
    """The figures that hold if the scores are true probabilities. They miss any new attack."""

    frauds: float
    caught: float
    alerts: int
    precision: float | None
    recall: float | None


class ReviewVerdicts(msgspec.Struct, frozen=True, kw_only=True):
    """The verdicts that reviewers have given, and that no dispute has replaced."""

    frauds: int
    genuine: int
    expected_frauds: float
    """The sum of those payments' scores."""
    waiting: int
    """The payments that were sent to review and have no label."""


class HighSegment(msgspec.Struct, frozen=True, kw_only=True):
    """Allowed payments with something in common, whose disputes run high."""

    column: str
    value: str | None
    """None where it is an id or may be personal."""
    since: str
    """The time from which the payments are counted."""
    payments: int
    disputes: int
    expected: float


class EarlyDisputes(msgspec.Struct, frozen=True, kw_only=True):
    """The disputes that have come for the payments that raised no alert."""

    payments: int
    disputes: int
    expected: float
    """By now: the sum of each score times the share of disputes that have come by that age."""
    expected_in_all: float
    """Once every dispute has come."""
    arrival: ArrivalSource
    run_high: bool
    """Whether they do among all these payments together."""
    segments: list[HighSegment]
    """The clearest first."""


class EarlyView(msgspec.Struct, frozen=True, kw_only=True):
    """The payments whose labels are not mature."""

    payments: int
    start: str
    end: str
    as_served: bool
    """Whether the scores and decisions are the recorded ones, of whichever model served."""
    days: list[DayOfDecisions]
    estimate: Estimate
    reviews: ReviewVerdicts | None
    disputes: EarlyDisputes | None
    """None without any labels."""
    alarm: bool
    """Whether the disputes run high, in all or in a segment."""
