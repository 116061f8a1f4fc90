"""Telling the disputes about fraud from those about goods, billing and the like."""

import re
from collections.abc import Iterable
from functools import cache

from fraudsieve.schema import vocabulary


def is_about_fraud(reason: str) -> bool | None:
    """Tell whether a reason is fraud, or None if the vocabulary does not know it.

    A card network's code counts for more than the words beside it.

    >>> is_about_fraud("10.4"), is_about_fraud("Compra não reconhecida")
    (True, True)
    >>> is_about_fraud("11.3 Not authorized"), is_about_fraud("XYZ")
    (False, None)
    """
    if _codes("fraud").search(reason):
        return True
    if _codes("other").search(reason):
        return False
    if vocabulary.says(reason, "fraud_reason"):
        return True
    return False if vocabulary.says(reason, "other_reason") else None


def are_reasons(values: Iterable[str]) -> bool:
    """Tell whether most of these distinct values are known reasons for a dispute."""
    is_known = [is_about_fraud(value) is not None for value in values]
    return 2 * sum(is_known) > len(is_known)


@cache
def _codes(kind: str) -> re.Pattern[str]:
    codes = "|".join(vocabulary.load("cells.toml")["reason_codes"][kind])
    return re.compile(rf"(?<![^\W_])(?<!\d[.,])(?:{codes})(?:\.0|0)?(?![^\W_]|[.,]\d)", re.I)
