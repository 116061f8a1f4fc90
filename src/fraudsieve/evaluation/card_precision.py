"""Card precision@k, as the Fraud Detection Handbook defines it."""

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import DAY
from fraudsieve.evaluation.outcomes import weights
from fraudsieve.payments.entities import NOBODY, EntityCodes
from fraudsieve.payments.log import Log

CARDS_A_DAY = 100


class CardPrecision(msgspec.Struct, frozen=True):
    k: int
    value: float
    best_possible: float
    """What a perfect ranking would reach: below 1 where fewer than k cards a day have a fraud."""


def card_precision_in(score: Floats, log: Log, rows: Ints) -> CardPrecision | None:
    """Measure the scores of these rows, if the log has times and payers, and no unknown blocks."""
    payments = log[rows]
    if payments.time is None or log.schema.payer is None:
        return None
    weight = weights(log)[rows]
    if log.served is not None and (~payments.is_example & (weight > 0)).any():
        return None
    day = payments.time // DAY
    card = EntityCodes(payments.frame, log.schema)(log.schema.payer)
    fraud = payments.is_fraud
    value = card_precision(score, fraud, weight, day, card, CARDS_A_DAY)
    is_worth_a_place = (fraud | (weight == 0)).astype(np.float64)
    perfect = card_precision(is_worth_a_place, fraud, weight, day, card, CARDS_A_DAY)
    return CardPrecision(CARDS_A_DAY, value, max(value, perfect))


def card_precision(
    score: Floats, fraud: Flags, weight: Floats, day: Ints, card: Codes, k: int
) -> float:
    """Compute the share of each day's top k cards that had a fraud. Cards once caught drop out.

    A card that was let through takes the places of the blocked cards that it stands for.
    """
    rows = pl.DataFrame({"day": day, "card": card, "score": score, "fraud": fraud})
    rows = rows.with_columns(weight=weight, is_stood_for=weight == 0)
    cards = rows.filter(card != NOBODY).group_by("day", "card", maintain_order=True).max()
    cards = cards.sort("day", "score", descending=[False, True], maintain_order=True)
    is_caught = np.zeros(card.max() + 1, np.bool_)
    hits = 0.0
    days = cards.partition_by("day")
    for today in days:
        ranked = today["card"].to_numpy()
        is_fraud = today["fraud"].to_numpy()
        is_stood_for = today["is_stood_for"].to_numpy()
        wanted = today["weight"].to_numpy() * ~(is_caught[ranked] | is_stood_for)
        places = np.diff(np.minimum(np.cumsum(wanted), k), prepend=0)
        hits += places[is_fraud].sum()
        is_caught[ranked[is_stood_for | (is_fraud & (places > 0))]] = True
    return float(hits / (k * max(len(days), 1)))
