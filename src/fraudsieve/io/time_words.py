"""The words in a time: months in other languages, and the abbreviations of time zones."""

import re
from functools import cache, lru_cache

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)

WORD = r"(?:\bde )?[^\W\d_]{3,}\.?(?: de\b)?"
"""A word, with the full stop of an abbreviation and the "de" of `30 de abril de 2019`."""

_LANGUAGES = ("es", "pt", "fr", "de")

# Left out, as standing for several zones in wide use: CST, IST, AST, GST and others.
_OFFSETS = {
    "-1000": ("HST",),
    "-0900": ("AKST",),
    "-0800": ("PST", "AKDT"),
    "-0700": ("PDT", "MST"),
    "-0600": ("MDT",),
    "-0500": ("EST", "CDT", "COT", "PET"),
    "-0400": ("EDT", "CLT"),
    "-0300": ("ADT", "BRT", "ART", "CLST"),
    "-0200": ("BRST",),
    "+0000": ("UTC", "GMT", "WET"),
    "+0100": ("BST", "CET", "MEZ", "WEST", "WAT"),
    "+0200": ("CEST", "MESZ", "EET", "SAST", "CAT"),
    "+0300": ("EEST", "MSK", "EAT"),
    "+0500": ("PKT",),
    "+0700": ("WIB", "ICT"),
    "+0800": ("HKT", "SGT", "MYT", "PHT", "AWST"),
    "+0900": ("JST", "KST"),
    "+0930": ("ACST",),
    "+1000": ("AEST",),
    "+1030": ("ACDT",),
    "+1100": ("AEDT",),
    "+1200": ("NZST",),
    "+1300": ("NZDT",),
}
_ZONES = {zone: offset for offset, zones in _OFFSETS.items() for zone in zones}
_ENGLISH = {*MONTHS, *(month[:3] for month in MONTHS)}
_WORD = re.compile(WORD)
_ZONE_AT_END = re.compile(r":\d\d(?:\.\d+)? ?(?:[AaPp][Mm])? ([A-Z]{2,5})$")


def respelled(cell: str) -> str:
    """Write a cell's month in English, and its zone as an offset.

    >>> respelled("30 de abril de 2019 09:05 EDT")
    '30 apr 2019 09:05 -0400'
    """
    return _WORD.sub(lambda word: respelled_word(word[0]), cell)


@lru_cache(1000)
def respelled_word(written: str) -> str:
    """Do the same for one match of `WORD`. Any other word stays as it is."""
    if written in _ZONES:
        return _ZONES[written]
    if written.lower() in _ENGLISH:
        return written
    word = written.removeprefix("de ").removesuffix(" de").removesuffix(".")
    return _months_by_name().get(word.lower(), written)


def has_unclear_zone(cell: str) -> bool:
    """Tell whether a cell ends in the abbreviation of no zone, or of several."""
    zone = _ZONE_AT_END.search(cell)
    return zone is not None and zone[1] not in (*_ZONES, "AM", "PM")


@cache
def _months_by_name() -> dict[str, str]:
    from babel.dates import get_month_names  # slow to import, and most logs do without it

    months = {"mrz": "mar", "mär": "mar"}  # as Excel writes März
    for language in ("en", *_LANGUAGES):
        for names in (get_month_names(width, locale=language) for width in ("wide", "abbreviated")):
            for number, name in names.items():
                months[name.lower().removesuffix(".")] = MONTHS[number - 1][:3]
    return months
