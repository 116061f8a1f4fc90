"""Card precision@k, as the Fraud Detection Handbook defines it."""

import msgspec
import numpy as np
import polars as pl

from fraudsieve.arrays import Codes, Flags, Floats, Ints
from fraudsieve.durations import DAY
from fraudsieve.payments.entities import NOBODY, EntityCodes
from fraudsieve.payments.log import Log

CARDS_A_DAY = 100


class CardPrecision(msgspec.Struct, frozen=True):
    k: int
    value: float
    best_possible: float
    """What a perfect ranking would reach: below 1 where fewer than k cards a day have a fraud."""


def card_precision_in(score: Floats, log: Log, rows: Ints) -> CardPrecision | None:
    """Measure the scores of these rows, if the log has times and payers."""
    payments = log[rows]
    if payments.time is None or log.schema.payer is None:
        return None
    day = payments.time // DAY
    card = EntityCodes(payments.frame, log.schema)(log.schema.payer)
    fraud = payments.is_fraud
    value = card_precision(score, fraud, day, card, CARDS_A_DAY)
    perfect = card_precision(fraud.astype(np.float64), fraud, day, card, CARDS_A_DAY)
    return CardPrecision(CARDS_A_DAY, value, max(value, perfect))


def card_precision(score: Floats, fraud: Flags, day: Ints, card: Codes, k: int) -> float:
    """Compute the share of each day's top k cards that had a fraud. Cards once caught drop out."""
    rows = pl.DataFrame({"day": day, "card": card, "score": score, "fraud": fraud})
    cards = rows.filter(card != NOBODY).group_by("day", "card", maintain_order=True).max()
    cards = cards.sort("day", "score", descending=[False, True], maintain_order=True)
    is_caught = np.zeros(card.max() + 1, np.bool_)
    days = cards.partition_by("day")
    for today in days:
        ranked = today["card"].to_numpy()
        top = np.flatnonzero(~is_caught[ranked])[:k]
        is_caught[ranked[top]] = today["fraud"].to_numpy()[top]
    return float(is_caught.sum() / (k * max(len(days), 1)))
