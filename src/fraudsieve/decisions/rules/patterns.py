"""Refusing a pattern of `like` that seeks what normalising takes out of a column."""

import re
from typing import NamedTuple

from fraudsieve.decisions.rules.syntax import Node, mistake
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.normal_forms import STREET_WORDS
from fraudsieve.schema.schema import Column


class _Loss(NamedTuple):
    """What a pattern would seek in vain, and why."""

    sought: str
    cause: str


_LONG_STREET_WORD = rf"\b(?:{'|'.join(STREET_WORDS)})\b"
_LOSSES_BY_FORMAT = {
    "email": (
        _Loss(r".\+", "has lost its +tag"),
        _Loss(r"\..*@gmail\.com", "at Gmail has lost the dots before its @"),
        _Loss(r"@googlemail\.com", "at googlemail.com is read as at gmail.com"),
    ),
    "letters_and_digits": (_Loss(r"[^\w%]", "has lost its spaces and punctuation"),),
    "phone": (_Loss(r"[^\d_%]|\d{10}", "has lost all but its last nine digits"),),
    "street_address": (
        _Loss(r"[^\w %]", "has lost its punctuation"),
        _Loss(r"[à-åç-ïñ-öù-ýÿß]", "has lost its accents"),
        _Loss(_LONG_STREET_WORD, "has its usual words shortened, such as street to st"),
    ),
}
_CARD_IN_GROUPS = _Loss(r"^[\d%_]*\d[ -][\d%_ -]*$", "has lost its spaces and hyphens")


def check_pattern(pattern: Node, column: Column, escape: str | None) -> None:
    """Raise a `ConditionError` if the pattern would miss the cells that it is written for."""
    written = pattern.name.replace(escape, "") if escape else pattern.name
    losses = list(_LOSSES_BY_FORMAT.get(column.format or "", ()))
    if column.meaning in (Meaning.CARD, Meaning.CARD_NUMBER):
        losses.append(_CARD_IN_GROUPS)
    for loss in losses:
        if re.search(loss.sought, written, re.IGNORECASE):
            raise mistake(
                pattern,
                f"This pattern would miss what it seeks, since a value {loss.cause}. To see the "
                "column as it is written, give its kind as text under [columns].",
            )
