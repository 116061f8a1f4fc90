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


class Outcomes(NamedTuple):
    """One entry for each labelled payment."""

    fraud: Flags
    amount: Floats
    """Without its sign; NaN where there is none."""
    day: Floats
    """Days since the first payment; 0 where there is no time."""
    cluster: Codes
    """Frauds with the same number are one attack, and so are caught or missed together."""
    customer: Codes
    """The customer, else the payer, numbered in order of appearance. NOBODY where it is unknown."""
    weight: Floats
    """How many payments each stands for."""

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
        )

    def among(self, picks: Ints) -> "Outcomes":
        """Keep the payments at these positions."""
        return Outcomes._make(array[picks] for array in self)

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


def outcomes_in(log: Log, rows: Ints) -> Outcomes:
    """Take the outcomes of these labelled rows."""
    payments = log[rows]
    codes = EntityCodes(payments.frame, log.schema)
    return Outcomes.of(
        payments.is_fraud,
        payments.amount,
        payments.time,
        map(codes, log.schema.entities),
        customer=_customers(codes, log.schema),
        weight=payments.weight,
    )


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
