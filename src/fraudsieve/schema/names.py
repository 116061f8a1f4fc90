"""What a column's name suggests, by the entries of `names.toml`."""

from collections.abc import Iterable, Sequence

from fraudsieve.schema import vocabulary
from fraudsieve.schema.meanings import Meaning

# The entry for each meaning is its member's name in lower case. The first that fits counts.
_ENTITY_MEANINGS = (
    Meaning.CARD,
    Meaning.CUSTOMER,
    Meaning.ACCOUNT,
    Meaning.TERMINAL,
    Meaning.MERCHANT,
    Meaning.RECIPIENT,
    Meaning.DEVICE,
    Meaning.IP_ADDRESS,
    Meaning.EMAIL,
    Meaning.PHONE,
)
_OTHER_MEANINGS = (
    Meaning.TAX_NUMBER,
    Meaning.STREET_ADDRESS,
    Meaning.POSTCODE,
    Meaning.BIN,
    Meaning.LAST_DIGITS,
)


def matches(name: str, *entries: str) -> bool:
    """Tell whether a name fits any of these entries.

    >>> matches("fecha_de_compra", "time"), matches("Kundennummer", "card", "customer")
    (True, True)
    """
    return any(vocabulary.fits(vocabulary.words(name), "names.toml", entry) for entry in entries)


def matching(columns: Iterable[str], *entries: str) -> list[str]:
    """Keep the columns whose names fit any of these entries."""
    return [name for name in columns if matches(name, *entries)]


def not_matching(columns: Iterable[str], *entries: str) -> list[str]:
    """Keep the columns whose names fit none of these entries."""
    return [name for name in columns if not matches(name, *entries)]


def suggests(name: str, meaning: Meaning) -> bool:
    """Tell whether a column is named after what has this meaning."""
    return matches(name, meaning.name.lower())


def entity_meaning(name: str) -> Meaning | None:
    """Tell what kind of entity a column is named after."""
    return next((meaning for meaning in _ENTITY_MEANINGS if suggests(name, meaning)), None)


def identifier_meaning(name: str) -> Meaning | None:
    """Tell what kind of entity, address or code a column is named after."""
    meanings = (*_ENTITY_MEANINGS, *_OTHER_MEANINGS)
    return next((meaning for meaning in meanings if suggests(name, meaning)), None)


def entity_noun(name: str) -> str | None:
    """Name the kind of entity in a column: `card` for `cc_num`, None for `card_type`."""
    meaning = entity_meaning(name)
    return meaning.value if meaning else None


def places(columns: Sequence[str]) -> list[tuple[str, str]]:
    """Pair the latitude and longitude columns whose other words are the same."""

    def by_other_words(entry: str) -> dict[tuple[str, ...], str]:
        axis = vocabulary.word_class(entry.upper())
        return {
            tuple(word for word in vocabulary.words(name) if word not in axis): name
            for name in matching(columns, entry)
        }

    latitudes = by_other_words("latitude")
    longitudes = by_other_words("longitude")
    return [(name, longitudes[place]) for place, name in latitudes.items() if place in longitudes]
