"""Ids that stand for nobody, and words for a blank that stand for something."""

import re

import polars as pl

from fraudsieve.schema import vocabulary
from fraudsieve.schema.meanings import Meaning

_FILLER_NUMBER = re.compile(r"[0.: -]+|-1|-?9{3,}|1{6,}|123456789|127\.0\.0\.1|::1|[xX*]+")
_MAY_BE_PLACEHOLDER = rf"^\D*$|^(?:{_FILLER_NUMBER.pattern})$"
_LEAST_ROWS = 20
_VALUES_TRIED = 20
_FAR_COMMONER = 5  # times the count that 99% of real ids stay under


def find_placeholders(ids: pl.Series) -> tuple[str, ...]:
    """Find the parsed ids that stand for nobody.

    A word such as `guest` always does. A number such as 0, or an email such as `guest@shop.com`,
    does where it is far commoner than real ids.
    """
    suspects = ids.filter(ids.str.contains(_MAY_BE_PLACEHOLDER)).alias("id")
    commonest = suspects.value_counts().sort("count", "id", descending=True).head(_VALUES_TRIED)
    words = [value for value in commonest["id"] if vocabulary.says(value, "placeholder")]
    fillers = {
        value: count
        for value, count in commonest.iter_rows()
        if count >= _LEAST_ROWS and _could_be_filler(value)
    }
    if fillers:
        real_ids = ids.filter(~ids.is_in([*words, *fillers]))
        usual_count = real_ids.unique_counts().quantile(0.99) or 0
        words += [value for value, count in fillers.items() if count > _FAR_COMMONER * usual_count]
    return tuple(sorted(set(words)))


def find_not_blank(column: pl.Series, meaning: Meaning | None) -> tuple[str, ...]:
    """Find the spellings of a blank that are values of a category, in lower case."""
    if column.dtype != pl.String:
        return ()
    spellings = set(column.unique().fill_null("").str.strip_chars().str.to_lowercase())
    values = []
    if meaning is Meaning.COUNTRY and "na" in spellings:  # Namibia
        values.append("na")
    if {"", "none"} <= spellings:
        values.append("none")
    return tuple(values)


def _could_be_filler(value: str) -> bool:
    mailbox, at_sign, _ = value.partition("@")
    if at_sign:
        return vocabulary.says(mailbox, "placeholder")
    return _FILLER_NUMBER.fullmatch(value) is not None
