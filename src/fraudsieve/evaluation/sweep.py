"""What the decisions would be at other thresholds, for the report's two sliders."""

from typing import NamedTuple

import msgspec
import numpy as np

from fraudsieve.arrays import Flags, Floats, Ints
from fraudsieve.decisions.decisions import NO_RULE, Decisions
from fraudsieve.decisions.policy import Policy
from fraudsieve.evaluation.business import GoodCustomers, WrongBlocks, with_estimated_labels
from fraudsieve.evaluation.outcomes import Outcomes

# So many by the number of payments, and as many again by the frauds among them.
_REVIEW_STOPS = 45
_BLOCK_STOPS = 10
_MOST_BLOCKS_A_FRAUD = 3


class Tally(msgspec.Struct, frozen=True, array_like=True):
    """Some payments, the frauds among them, and the amounts of those frauds."""

    payments: float
    frauds: float
    money: float


class Cell(Tally, frozen=True, array_like=True):
    """The payments that the same stop of each slider is the first to take in."""

    review_stop: int
    block_stop: int


class BlockStop(msgspec.Struct, frozen=True):
    """One position of the slider for blocks."""

    score: float | None
    """The lowest to block. None blocks nothing but what rules do."""
    payments: float
    wrong_blocks: WrongBlocks


class Sweep(msgspec.Struct, frozen=True, kw_only=True):
    """The stops of both sliders, from few payments to many, and what any pair of them gives."""

    by_expected_loss: bool
    review_stops: list[float]
    """Each is the expected loss above which to review, or else the lowest score to review."""
    block_stops: list[BlockStop]
    start: tuple[int, int]
    """The pair of stops that stands for the policy itself."""
    at_start: Tally
    """The policy's own alerts."""
    cells: list[Cell]

    def alerts(self) -> list[list[Tally]]:
        """Tally the alerts for each review stop and, within it, each block stop."""
        sums = np.zeros((len(self.review_stops) + 1, len(self.block_stops) + 1, 3))
        for cell in self.cells:
            sums[cell.review_stop, cell.block_stop] = cell.payments, cell.frauds, cell.money
        by_both = sums.cumsum(axis=0).cumsum(axis=1)
        by_either = by_both[:-1, -1:] + by_both[-1:, :-1] - by_both[:-1, :-1]
        return [[Tally(*sums) for sums in row] for row in by_either.clip(0).tolist()]


def sweep(decisions: Decisions, outcomes: Outcomes, policy: Policy) -> Sweep:
    """Choose round stops, and the policy's own, and tally the payments between them.

    A payment that a rule decided keeps its action at every stop.
    """
    decisions, outcomes = with_estimated_labels(decisions, outcomes)
    reviews = _review_slider(decisions, outcomes.fraud, policy)
    blocks = _block_slider(decisions, outcomes.fraud, policy)

    customers = GoodCustomers(outcomes)
    can_be_blocked = np.flatnonzero(blocks.first_stop < len(blocks.stops))
    block_stops = []
    for number, score in enumerate(blocks.stops):
        blocked = can_be_blocked[blocks.first_stop[can_be_blocked] <= number]
        stop = BlockStop(
            score=score if number else None,
            payments=float(outcomes.weight[blocked].sum()),
            wrong_blocks=customers.blocked_at(blocked),
        )
        block_stops.append(stop)

    addends = np.array([outcomes.weight, outcomes.frauds, outcomes.frauds * outcomes.money])
    width = len(blocks.stops) + 1
    cell = reviews.first_stop * width + blocks.first_stop
    payments, frauds, money = (np.bincount(cell, addend).tolist() for addend in addends)
    return Sweep(
        by_expected_loss=policy.threshold is None,
        review_stops=reviews.stops,
        block_stops=block_stops,
        start=(reviews.start, blocks.start),
        at_start=Tally(*addends[:, decisions.is_alert].sum(axis=1).tolist()),
        cells=[
            Cell(payments[number], frauds[number], money[number], *divmod(number, width))
            for number in np.flatnonzero(payments).tolist()
        ],
    )


class _Slider(NamedTuple):
    stops: list[float]
    """Falling."""
    first_stop: Ints
    """For each payment, the first stop that takes it in. Past the last if none does."""
    start: int

    @classmethod
    def of(
        cls, risk: Floats, settings: set[float], own: float | None, is_taken: Flags
    ) -> "_Slider":
        """Keep the settings that take in more payments than the one before, and the policy's own.

        A setting takes in the payments whose risk reaches it. A policy without a setting of its
        own starts where the number of payments is nearest to those that it has taken.
        """
        falling = np.array(sorted(settings if own is None else settings | {own}, reverse=True))
        first_setting = np.searchsorted(-falling, -risk)
        added = np.bincount(first_setting, minlength=len(falling))[: len(falling)]
        is_kept = (added > 0) | (falling == own)
        is_kept[0] = True
        stops = falling[is_kept].tolist()
        stop_of_setting = np.append(0, np.cumsum(is_kept))
        nearest = np.abs(np.cumsum(added[is_kept]) - is_taken.sum()).argmin()
        start = int(nearest) if own is None else stops.index(own)
        return cls(stops, stop_of_setting[first_setting], start)


def _review_slider(decisions: Decisions, fraud: Flags, policy: Policy) -> _Slider:
    if policy.threshold is not None:
        settings = _round_settings(decisions.score, fraud, _REVIEW_STOPS, len(fraud))
        risk = _fixed_by_rules(decisions.score, decisions, decisions.is_alert)
        return _Slider.of(risk, settings, policy.threshold, decisions.is_alert)
    settings = _round_settings(decisions.expected_loss, fraud, _REVIEW_STOPS, len(fraud))
    just_below = np.nextafter(decisions.expected_loss, 0)  # since a loss must exceed the setting
    risk = _fixed_by_rules(just_below, decisions, decisions.is_alert)
    return _Slider.of(risk, settings or {1.0}, policy.review_cost, decisions.is_alert)


def _block_slider(decisions: Decisions, fraud: Flags, policy: Policy) -> _Slider:
    """Make the slider for blocks, whose first stop no score reaches."""
    most = max(_MOST_BLOCKS_A_FRAUD * int(fraud.sum()), 2 * int(decisions.is_blocked.sum()))
    settings = _round_settings(decisions.score, fraud, _BLOCK_STOPS, most) | {np.inf}
    own = policy.block_threshold if policy.can_block else np.inf
    risk = _fixed_by_rules(decisions.score, decisions, decisions.is_blocked)
    return _Slider.of(risk, settings, own, decisions.is_blocked)


def _fixed_by_rules(risk: Floats, decisions: Decisions, is_taken: Flags) -> Floats:
    """Have every stop take in the payments that a rule has taken, and none the rules' others."""
    if decisions.rule is None:
        return risk
    return np.where(decisions.rule == NO_RULE, risk, np.where(is_taken, np.inf, -np.inf))


def _round_settings(risk: Floats, fraud: Flags, count: int, most_payments: int) -> set[float]:
    """Spread settings of three digits over the riskiest payments, and over their frauds."""
    riskiest = np.sort(risk)[::-1][:most_payments]
    by_payments = riskiest[np.geomspace(1, len(riskiest), count).astype(int) - 1]
    of_frauds = risk[fraud & (risk >= riskiest[-1])]
    by_frauds = np.quantile(of_frauds, np.linspace(0, 1, count)) if len(of_frauds) else []
    return {float(f"{value:.3g}") for value in (*by_frauds, *by_payments) if value > 0}
