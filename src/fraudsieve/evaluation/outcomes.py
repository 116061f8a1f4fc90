"""What became of some payments, made anonymous. Figures hold `Decisions` against this."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import DAY
from fraudsieve.payments.entities import NOBODY, EntityCodes, dense_codes, entity_keys
from fraudsieve.payments.log import Log
from fraudsieve.schema.schema import Schema

_WEAKEST_ATTACK = 0.2
_UNRECORDED_SCORE = 0.5


class Outcomes(NamedTuple):
    """One entry for each labelled or blocked payment."""

    fraud: Flags
    """False where the label is unknown, and where the weight is 0."""
    amount: Floats
    """Without its sign; NaN where there is none."""
    day: Floats
    """Days since the first payment; 0 where there is no time."""
    cluster: Codes
    """Frauds with the same number are one attack, and so are caught or missed together.

    So are payments that were let through by one draw."""
    customer: Codes
    """The customer, else the payer, numbered in order of appearance. NOBODY where it is unknown."""
    weight: Floats
    """How many payments each stands for: over 1 if it was let through, and 0 for the blocks that
    those stand for. Every count is a sum of these."""
    block_score: Floats
    """For a block whose label is unknown, the score that it had then. NaN for every other."""

    @classmethod
    def of(
        cls,
        fraud: Flags,
        amount: Floats,
        time: Ints | None,
        entities: Iterable[Codes],
        *,
        customer: Codes | None = None,
        weight: Floats | None = None,
    ) -> "Outcomes":
        day = np.zeros(len(fraud)) if time is None else (time - time.min()) / DAY
        return cls(
            fraud=fraud,
            amount=np.abs(amount),
            day=day,
            cluster=_clusters(fraud, entities),
            customer=np.full(len(fraud), NOBODY, np.int32) if customer is None else customer,
            weight=np.ones(len(fraud)) if weight is None else weight,
            block_score=np.full(len(fraud), np.nan),
        )

    def among(self, picks: Ints | Flags) -> "Outcomes":
        """Keep the payments at these positions."""
        return Outcomes._make(array[picks] for array in self)

    def at_full_pace(self, share: float) -> "Outcomes":
        """Shorten the days of a sample, so that it has as many payments a day as the whole log."""
        return self._replace(day=self.day * share)

    @property
    def frauds(self) -> Floats:
        """How many known frauds each stands for."""
        return self.weight * self.fraud

    @property
    def expected_frauds(self) -> Floats:
        """The same, with each unknown block at its score: for thresholds and calibration alone."""
        return np.where(self.is_unknown, self.block_score, self.frauds)

    @property
    def is_unknown(self) -> Flags:
        """The blocks that have no label, and for which no payment stands."""
        return np.asarray(~np.isnan(self.block_score))

    @property
    def is_let_through(self) -> Flags:
        return np.asarray(self.weight > 1)

    @property
    def is_counted(self) -> Flags:
        """The genuine payments that stand for themselves, which is nearly all."""
        return np.asarray(~self.fraud & (self.weight == 1))

    @property
    def is_clustered(self) -> Flags:
        """The rest, as far as they count: the frauds, and genuine payments with a weight."""
        return ~self.is_counted & (self.weight > 0)

    def rows_by_weight(self) -> Ints:
        """List each row about as often as its weight."""
        repeats = np.diff(np.rint(np.cumsum(self.weight)), prepend=0).astype(np.int64)
        return np.repeat(np.arange(len(self.weight)), repeats)

    def assuming(self, is_fraud: Flags) -> "Outcomes":
        """Give the unknown blocks these labels."""
        return self._replace(
            fraud=np.where(self.is_unknown, is_fraud, self.fraud),
            block_score=np.full(len(self.fraud), np.nan),
        )

    def split_by(self, chance: Floats) -> tuple[Ints, "Outcomes"]:
        """Make each unknown block a fraud and a genuine payment, weighted by its chance of fraud.

        The rows that the new ones come from are returned too.
        """
        unknown = np.flatnonzero(self.is_unknown)
        rows = np.append(np.arange(len(self.fraud)), unknown)
        weight = np.append(np.where(self.is_unknown, 1 - chance, self.weight), chance[unknown])
        is_copy = np.arange(len(rows)) >= len(self.fraud)
        return rows, self.among(rows).assuming(is_copy & (weight > 0))._replace(weight=weight)

    @property
    def money(self) -> Floats:
        """The amounts, with 0 for a blank, for sums."""
        return np.nan_to_num(self.amount)

    @property
    def days(self) -> float:
        """How long the payments took to come, and one step more, so that whole dates count."""
        moments = np.unique(self.day)
        steps = np.diff(moments)
        return float(moments[-1] + np.median(steps)) if len(steps) else 1.0


class HeldOut(NamedTuple):
    """Scores of payments that the model was not fitted on, kept so that the threshold can move."""

    score: Floats
    outcomes: Outcomes

    def estimated(self) -> "HeldOut":
        """Count each unknown block as a fraud with the chance of its score at the time.

        That trusts the model that blocked it, so it serves thresholds and calibration alone.
        """
        if not self.outcomes.is_unknown.any():
            return self
        rows, outcomes = self.outcomes.split_by(self.outcomes.block_score)
        return HeldOut(self.score[rows], outcomes)


def outcomes_in(log: Log, rows: Ints) -> Outcomes:
    """Take the outcomes of these labelled or blocked rows, of a log that spans just them."""
    payments = log[rows]
    codes = EntityCodes(payments.frame, log.schema)
    weight = weights(log)[rows]
    outcomes = Outcomes.of(
        payments.is_fraud & (weight > 0),
        payments.amount,
        payments.time,
        map(codes, log.schema.entities),
        customer=_customers(codes, log.schema),
        weight=weight,
    )
    if payments.served is None:
        return outcomes
    is_unknown = payments.served.is_blocked & ~payments.is_example & (weight > 0)
    score = np.nan_to_num(payments.served.score, nan=_UNRECORDED_SCORE).clip(0, 1)
    outcomes = outcomes._replace(block_score=np.where(is_unknown, score, np.nan))
    if log.schema.payer is None or payments.time is None:
        return outcomes
    return _with_draws(outcomes, codes(log.schema.payer), payments.time // DAY)


def weights(log: Log) -> Floats:
    """Share the blocks out among the payments that were let through, by one over their chances.

    How many were blocked is known, so the luck of the draw need not blur it. If it let none
    through that has a label, the blocks stand for themselves.
    """
    weight = log.weight
    is_stood_for = weight == 0
    # One that failed stands for the blocks that would have failed.
    has_outcome = log.is_labelled | log.failed
    blocks_each = (weight - 1).clip(0) * has_outcome
    if not blocks_each[log.is_example].any():
        return np.ones(len(log))
    blocks_each *= is_stood_for.sum() / blocks_each.sum()
    return np.where(is_stood_for, 0, 1 + blocks_each)


def _with_draws(outcomes: Outcomes, payer: Codes, day: Ints) -> Outcomes:
    """Put the payments that were let through for one payer on one day into one cluster."""
    rows = np.flatnonzero(outcomes.is_let_through & (payer != NOBODY))
    draws = np.column_stack([payer[rows], day[rows]])
    _, first, draw = np.unique(draws, axis=0, return_index=True, return_inverse=True)
    cluster = outcomes.cluster.copy()
    cluster[rows] = cluster[rows[first[draw.ravel()]]]
    return outcomes._replace(cluster=cluster)


def _customers(codes: EntityCodes, schema: Schema) -> Codes | None:
    """Number the customers. A payment without one, such as a guest's, goes by its payer."""
    if schema.payer is None:
        return None
    keys = entity_keys(schema.payer, schema, codes.keys_of)
    if schema.customer:
        customer_keys = codes.keys_of(schema.customer)
        keys = np.where(customer_keys == NOBODY, keys, customer_keys)
    return dense_codes(keys)


def _clusters(fraud: Flags, entities: Iterable[Codes]) -> Codes:
    """Give each fraud to whichever of its entities is the most clearly under attack.

    That is the one with the most other frauds, weighted by its fraud rate, so that a large
    merchant does not gather frauds that have nothing else in common.
    """
    cluster = np.arange(len(fraud))
    strongest = np.full(len(fraud), _WEAKEST_ATTACK)
    for number, codes in enumerate(entities, start=1):
        member = codes.astype(np.int64) + 1
        frauds = np.bincount(member, fraud)[member]
        payments = np.bincount(member)[member]
        strength = (frauds - 1) * (frauds / payments) ** 2
        is_stronger = fraud & (codes != NOBODY) & (strength > strongest)
        cluster[is_stronger] = number * len(fraud) + member[is_stronger]
        strongest[is_stronger] = strength[is_stronger]
    _, first_row, dense = np.unique(cluster, return_index=True, return_inverse=True)
    return first_row[dense].astype(np.int32)
