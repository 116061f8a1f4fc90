"""Choosing, among a schema's columns, the entities and the one that pays."""

from collections.abc import Collection

from fraudsieve.schema import names
from fraudsieve.schema.meanings import CONTACTS, ENTITIES, PAYERS, Meaning
from fraudsieve.schema.schema import Schema


def entity_columns(schema: Schema, used: Collection[str] = ()) -> dict[str, Meaning]:
    """Find the columns that name entities, with the likeliest payer first.

    Columns that are `used` as inputs still count, and derived ones do not.
    """
    meanings = {
        name: column.meaning
        for name, column in schema.columns.items()
        if column.meaning and column.meaning in ENTITIES and column.derivation is None
        if column.kind == "identifier" or name in used
    }

    def rank(name: str) -> tuple[int, bool, bool]:
        # A processor's id for a card changes with the customer, and its fingerprint does not.
        return ENTITIES.index(meanings[name]), not names.matches(name, "fingerprint"), "." in name

    return {name: meanings[name] for name in sorted(meanings, key=rank)}


def payer_columns(meanings: dict[str, Meaning]) -> list[str]:
    """List the cards, customers and accounts."""
    return [name for name, meaning in meanings.items() if meaning in PAYERS]


def contact_columns(meanings: dict[str, Meaning]) -> list[str]:
    """List the emails, tax numbers and phone numbers that may be the payer's."""
    contacts = [name for contact in CONTACTS for name in meanings if meanings[name] is contact]
    return names.not_matching(contacts, "other_party")
