"""What a column's name suggests, by the entries of `names.toml`."""

from collections.abc import Iterable, Sequence

from fraudsieve.schema import vocabulary
from fraudsieve.schema.meanings import Meaning

# Payers come first: they own a spending habit, and card precision counts them.
ENTITIES = {
    Meaning.CARD: "card",
    Meaning.CUSTOMER: "customer",
    Meaning.ACCOUNT: "account",
    Meaning.TERMINAL: "terminal",
    Meaning.MERCHANT: "merchant",
    Meaning.RECIPIENT: "recipient",
    Meaning.DEVICE: "device",
    Meaning.IP_ADDRESS: "ip_address",
    Meaning.EMAIL: "email",
    Meaning.PHONE: "phone",
}
PAYERS = ("card", "customer", "account")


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


def entity_meaning(name: str) -> Meaning | None:
    """Tell what kind of entity a column is named after."""
    return next((meaning for meaning, entry in ENTITIES.items() if matches(name, entry)), None)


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
