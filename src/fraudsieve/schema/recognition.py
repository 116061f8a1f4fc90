"""Recognising what a column holds: by its values first, and its name second."""

from functools import cache

import polars as pl
from babel.core import get_global

from fraudsieve.card_numbers import holds_card
from fraudsieve.schema import names, statuses, vocabulary
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.statuses import Term

_MOST = 0.8
_VALUES_TRIED = 200
_BIN = r"^[2-6]\d{5}(?:\d\d)?$"

# What a column with such a name must hold too. `phone` may be 0 or 1, and `addr1` a region's code.
_LOOSE_SHAPES = {
    Meaning.EMAIL: r"@|^[[:xdigit:]]{32,}$",
    Meaning.PHONE: r"^\D*(?:\d\D*){7,15}$",
    Meaning.TAX_NUMBER: r"(?:\d\D*){5}",
    Meaning.STREET_ADDRESS: r"\pL.* .*\d|\d.* .*\pL|\pL{2}.* .*\pL{2}",
    Meaning.POSTCODE: r"\d",
    Meaning.BIN: _BIN,
    Meaning.LAST_DIGITS: r"^\D*\d{1,4}(?:\.0)?$",
    Meaning.COUNTRY: r"^\D{2,}$",
    Meaning.CURRENCY: r"^(?:\D{1,20}|\d{2,3})$",
}


def meaning_of(sample: pl.Series) -> Meaning | None:
    """Tell what a column holds, from its name and a sample of its filled cells as text.

    A name that suggests a card, a merchant or the like is not enough: see `names.entity_meaning`.
    """
    if sample.is_empty():
        return None
    cells = sample.gather_every(len(sample) // _VALUES_TRIED + 1)
    return _by_values(cells) or _by_name(cells)


def _by_values(cells: pl.Series) -> Meaning | None:
    named = names.entity_meaning(cells.name)
    if _share(cells, r"^[\d .-]{13,23}$") > _MOST and named in (None, Meaning.CARD):
        digits = cells.str.replace_all(r"\D", "")
        if sum(map(holds_card, digits)) > _MOST * len(cells):
            return Meaning.CARD_NUMBER
    if cells.cast(pl.Float64, strict=False).null_count() == 0:
        return _of_plain_numbers(cells) if named is None else None
    for meaning, shape in vocabulary.load("cells.toml")["shapes"].items():
        if _share(cells, shape) > _MOST:
            return Meaning[meaning]
    return _of_letter_codes(cells) if _share(cells, "^[A-Za-z]{2,3}$") > _MOST else None


def _of_plain_numbers(cells: pl.Series) -> Meaning | None:
    if _share(cells, r"^\+\d{10,14}$") > _MOST:
        return Meaning.PHONE
    is_visa_or_mastercard = _share(cells, r"^(?:4\d|5[1-5])(?:\d{4}|\d{6})$") > _MOST
    has_both_networks = min(_share(cells, "^4"), _share(cells, "^5")) > 0.1
    recurs = cells.n_unique() < 0.9 * len(cells)
    is_round = _share(cells, "00$") > 0.5
    is_bin = is_visa_or_mastercard and has_both_networks and recurs and not is_round
    return Meaning.BIN if is_bin else None


def _of_letter_codes(cells: pl.Series) -> Meaning | None:
    codes = set(cells.str.to_uppercase())
    if len(codes & _currency_codes()) > _MOST * len(codes):
        return Meaning.CURRENCY
    # Two values may as well be SI and NO, and half of the US states' codes are countries' too.
    if len(codes) > 2 and len(codes & _country_codes()) > 0.9 * len(codes):
        return Meaning.COUNTRY
    return None


def _by_name(cells: pl.Series) -> Meaning | None:
    for meaning, shape in _LOOSE_SHAPES.items():
        if names.suggests(cells.name, meaning) and _share(cells, shape) > 0.5:
            is_flag = statuses.share_of(statuses.few_values(cells), Term.YES, Term.NO) == 1
            return None if is_flag else meaning
    return None


def _share(cells: pl.Series, shape: str) -> float:
    return int(cells.str.contains(shape).sum()) / len(cells)


@cache
def _currency_codes() -> frozenset[str]:
    """Collect the ISO codes of the currencies that are legal tender somewhere."""
    histories = get_global("territory_currencies").values()
    return frozenset(
        code
        for history in histories
        for code, _, end, is_tender in history
        if is_tender and end is None
    )


@cache
def _country_codes() -> frozenset[str]:
    """Collect the countries' ISO codes of two and of three letters."""
    return frozenset([*get_global("territory_currencies"), *get_global("territory_aliases")])
