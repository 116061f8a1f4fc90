"""Columns that follow from others: an email's domain, an address's network, and the like.

Each is a function of one payment's parsed cells, which the service calls directly. It runs while
the cells are still readable, since ids are hashed afterwards. A table that has a derived column
already, as an export does, keeps its own.
"""

import ipaddress
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.tables import Table
from fraudsieve.payments.exchange_rates import SIGNS
from fraudsieve.schema.exports import key_fingerprints
from fraudsieve.schema.meanings import Meaning
from fraudsieve.schema.schema import Column, Derivation, Schema
from fraudsieve.schema.values import read_column

_BIN_DIGITS = 6
_CURRENCY_IN_AMOUNT = re.compile(r"[A-Z]{0,2}\$|[€£¥₹₩]|zł|\b[A-Z]{3}\b")


def domain(email: str) -> str | None:
    """Take an email's domain."""
    _, at, host = email.rpartition("@")
    return host.lower() if at and host else None


def is_disposable(email: str) -> float | None:
    """Give 1 for a mailbox at a service for throwaway addresses, and else 0."""
    host = domain(email)
    if host is None:
        return None
    labels = host.split(".")
    parents = (".".join(labels[start:]) for start in range(len(labels) - 1))
    return float(not _disposable_domains().isdisjoint(parents))


def network(address: str) -> str | None:
    """Take the /24 network of an IPv4 address, or the /48 of an IPv6 one.

    >>> network("198.51.100.7"), network("2001:db8:1:2::5")
    ('198.51.100.0', '2001:db8:1::')
    """
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return None
    host_bits = parsed.max_prefixlen - network_bits(address)
    return str(type(parsed)(int(parsed) >> host_bits << host_bits))


def network_bits(address: str) -> int:
    """Give the length of the prefix that an IP address shares with the rest of its network."""
    return 48 if ":" in address else 24


def bank_number(card_number: str) -> str | None:
    """Take a card number's BIN, which also shows where the rest is masked."""
    start = card_number.replace(" ", "").replace("-", "")[:_BIN_DIGITS]
    return start if len(start) == _BIN_DIGITS and start.isdecimal() else None


def differ(one: str, other: str) -> float:
    """Give 1 where two cells differ, and else 0."""
    return float(one.casefold() != other.casefold())


def currency_in_amount(amount: str) -> str | None:
    """Take the currency whose sign or code is written in an amount.

    >>> currency_in_amount("R$ 12,50"), currency_in_amount("12.50 CHF"), currency_in_amount("12")
    ('brl', 'chf', None)
    """
    match = _CURRENCY_IN_AMOUNT.search(amount)
    return SIGNS.get(match[0], match[0]).lower() if match else None


class DerivationKind(NamedTuple):
    """One row of `DERIVATIONS`."""

    rule: Callable[..., Any]
    """From the sources' cells, none of which is blank, to the derived cell."""
    name: str
    """The derived column's name, with `{}` for each source."""
    result: Column
    sources: tuple[Meaning, ...] = ()
    """Each column with one of these meanings is tried as the source."""


DERIVATIONS = {
    "domain": DerivationKind(domain, "{}.domain", Column("category"), (Meaning.EMAIL,)),
    "disposable": DerivationKind(
        is_disposable, "{}.disposable", Column("number"), (Meaning.EMAIL,)
    ),
    "network": DerivationKind(
        network, "{}.network", Column("identifier", meaning=Meaning.NETWORK), (Meaning.IP_ADDRESS,)
    ),
    "bin": DerivationKind(
        bank_number, "{}.bin", Column("identifier", meaning=Meaning.BIN), (Meaning.CARD_NUMBER,)
    ),
    "issuer": DerivationKind(
        bank_number, "{}.issuer", Column("category"), (Meaning.BIN, Meaning.CARD_NUMBER)
    ),
    "differs": DerivationKind(differ, "{}.differs_from.{}", Column("number")),
    "currency": DerivationKind(
        currency_in_amount, "{}.currency", Column("category", meaning=Meaning.CURRENCY)
    ),
}
"""A saved model names its derived columns' rules by these keys."""


def is_issuer(column: Column) -> bool:
    """Tell whether a column is a BIN as a category."""
    return column.derivation is not None and column.derivation.kind == "issuer"


def derive(derivation: Derivation, cells: list[Any]) -> Any:
    """Compute one payment's derived cell from its sources' parsed cells."""
    return None if None in cells else DERIVATIONS[derivation.kind].rule(*cells)


def can_supply(table: Table, name: str, derivation: Derivation | None) -> bool:
    """Tell whether a table has the column, or sources from which it can still be derived."""
    if name in table.frame:
        return True
    if derivation is None or not all(source in table.frame for source in derivation.sources):
        return False
    is_hashed = [bool(key_fingerprints(table.frame[source])) for source in derivation.sources]
    return not any(is_hashed) or (derivation.kind == "differs" and all(is_hashed))


def parsed_column(frame: pl.DataFrame, name: str, schema: Schema) -> pl.Series:
    """Read one of the schema's columns from a raw frame, or derive it if the frame lacks it."""
    column = schema.columns[name]
    if column.derivation is None or name in frame:
        return read_column(frame, name, column).alias(name)
    sources = pl.DataFrame([
        read_column(frame, source, reading).alias(source)
        for source, reading in column.derivation.sources.items()
    ])  # fmt: skip
    if column.derivation.kind != "differs" and any(map(key_fingerprints, sources)):
        raise InputError(
            f"The model reads {name!r}, but this export holds only hashes of what that follows "
            "from. Use the original log, or a model that was trained on the export."
        )
    distinct = sources.unique()
    values = [derive(column.derivation, list(cells)) for cells in distinct.iter_rows()]
    dtype = pl.Float64 if column.kind == "number" else pl.String
    derived = distinct.with_columns(pl.Series(name, values, dtype))
    return sources.join(derived, on=sources.columns, how="left", maintain_order="left")[name]


@cache
def _disposable_domains() -> set[str]:
    from disposable_email_domains import blocklist  # slow to load, and most models do without it

    return set(blocklist)
