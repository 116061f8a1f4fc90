"""What may be personal in a payment, and the form in which it is kept or shown.

Each rule is a function of one value. Its twin for columns applies it to the distinct values that
it could change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from fraudsieve.card_numbers import MASKABLE, PAYMENT_CARD, holds_card, mask, mask_numbers
from fraudsieve.payments.tokens import Key
from fraudsieve.schema import names

_CARD_SIZED = 1e12  # a number from here up could be a card's
_FLOAT32_LIMIT = 1e38
_SHORTEST_CARD = 13


def stored_form(kind: str, key: Key) -> Callable[[Any], Any]:
    """Get the function that makes a parsed value of this kind fit to store. It takes no blank."""
    forms: dict[str, Callable[[Any], Any]] = {
        "identifier": key.token,
        "text": mask,
        "category": mask,
        "number": _without_card_digits,
        "date": int,
    }
    return forms[kind]


def stored_column(column: pl.Series, kind: str, key: Key) -> pl.Series:
    """Apply `stored_form` to a parsed column."""
    if kind == "identifier":
        suspects = column
    elif column.dtype == pl.String:
        suspects = column.filter(column.str.contains(MASKABLE))
    elif kind == "number":
        suspects = column.filter(column.abs() >= _CARD_SIZED)
    else:
        return column
    return _replaced(column, suspects, stored_form(kind, key))


def stored_payment_id(text: str, key: Key) -> str:
    """Keep a payment's own id readable, unless it may hold a card number."""
    if len(text) >= _SHORTEST_CARD and holds_card(text):
        return key.token(text)
    return text


def stored_payment_ids(ids: pl.Series, key: Key) -> pl.Series:
    """Apply `stored_payment_id` to a column."""
    suspects = ids.filter(ids.str.contains(PAYMENT_CARD))
    return _replaced(ids, suspects, lambda text: stored_payment_id(text, key))


def may_stand_in_model(category: str) -> bool:
    """Tell whether a model may hold this value of a category by name."""
    return mask(category) == category


def shown_column(column: pl.Series) -> pl.Series:
    """Mask the card numbers in a column that is copied to the output.

    Unless the column is named like a card's, unbroken numbers that fail the Luhn check stay.
    """
    if column.dtype.is_temporal():
        return column
    text = column.cast(pl.String)
    is_fraction = text.str.contains(r"^-?\d{1,10}\.\d+(?:e-\d+)?$")
    suspects = text.filter(text.str.contains(MASKABLE) & ~is_fraction)
    checked_only = names.entity_noun(column.name) != "card"
    masked = _replaced(text, suspects, lambda value: mask_numbers(value, checked_only=checked_only))
    return column if masked.equals(text) else masked


def _without_card_digits(number: float) -> float:
    """Keep of a long number only the 32 bits that a model sees."""
    if _CARD_SIZED <= abs(number) < _FLOAT32_LIMIT:
        return float(np.float32(number))
    return number


def _replaced(column: pl.Series, suspects: pl.Series, rule: Callable[[Any], Any]) -> pl.Series:
    distinct = suspects.unique().drop_nulls()
    if distinct.is_empty():
        return column
    return column.replace(distinct, pl.Series(map(rule, distinct.to_list()), dtype=column.dtype))
