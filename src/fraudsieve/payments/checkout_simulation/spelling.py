"""Ids, emails, IP addresses and street addresses for the simulation's numbers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fraudsieve.payments.checkout_simulation.shop import COUNTRIES

_LETTERS = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz", "S1")
_DOMAINS = ["example.com", "example.org", "example.net", "mail.example.com", "post.example.org"]
_DISPOSABLE_DOMAINS = ["mailinator.com", "guerrillamail.com", "yopmail.com"]
_STREETS = [
    start + end
    for start in ["Amber", "Brindle", "Copper", "Fennel", "Gorse", "Lantern", "Quill", "Thistle"]
    for end in ["bank", "brook", "combe", "croft", "gate", "hollow", "mead", "mere", "wick"]
]
_STREET_KINDS = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Lane": "Ln", "Drive": "Dr"}
_NETWORKS = 2**16 // len(COUNTRIES) * len(COUNTRIES)  # each /24 of 10.0.0.0/8 keeps one country


def pick(choices: Sequence[str], numbers: pl.Series) -> pl.Series:
    """Choose for each number by its remainder."""
    return pl.Series(choices).gather(numbers % len(choices))


def tokens(rng: np.random.Generator, numbers: pl.Series, length: int = 14) -> pl.Series:
    """Give each distinct number random letters, so that an id tells nothing. Blanks stay blank."""
    letters = rng.choice(_LETTERS, (numbers.n_unique(), length))
    words = pl.Series(letters.view(f"S{length}").ravel()).cast(pl.String)
    return words.gather(numbers.rank("dense") - 1)


def emails(rng: np.random.Generator, payments: pl.DataFrame) -> pl.Expr:
    """Spell each payment's mailbox, with its alias after a plus sign."""
    mailbox = payments["mailbox"]
    tag = ("+" + tokens(rng, payments["alias"], 4)).fill_null("")
    provider = mailbox // len(COUNTRIES)
    disposable = pick(_DISPOSABLE_DOMAINS, provider)
    domain = disposable.zip_with(payments["disposable"], pick(_DOMAINS, provider))
    return _untidy(rng, tokens(rng, mailbox, 10) + tag + "@" + domain)


def ip_addresses(payments: pl.DataFrame) -> pl.Expr:
    """Spell each payment's IP address: the device's place in a private /24 network."""
    network = payments["network"] % _NETWORKS
    return pl.format("10.{}.{}.{}", network // 256, network % 256, payments["device"] % 251 + 1)


def street_addresses(rng: np.random.Generator, homes: pl.Series) -> pl.Expr:
    """Spell each home's number and street, whose kind is sometimes abbreviated."""
    street = homes // 1000
    kind = pick(list(_STREET_KINDS), street // len(_STREETS))
    style = pl.Series(rng.random(len(homes)))
    kind = kind.zip_with(style < 0.6, kind.replace_strict(_STREET_KINDS))
    kind = kind.zip_with(style < 0.85, kind + ".")
    house = (homes % 499 + 1).cast(pl.String)
    return _untidy(rng, house + " " + pick(_STREETS, street) + " " + kind)


def postcodes(homes: pl.Series) -> pl.Series:
    """Give each home five digits."""
    return (homes % 8999 * 10 + 10_001).cast(pl.String)


def _untidy(rng: np.random.Generator, texts: pl.Series) -> pl.Expr:
    style = pl.Series(rng.random(len(texts)))
    return (
        pl.when(style < 0.08).then(texts.str.to_uppercase())
        .when(style < 0.2).then(texts.str.to_lowercase())
        .when(style < 0.25).then(texts.str.replace(" ", "  ", literal=True) + " ")
        .when(style < 0.35).then(texts.str.to_titlecase())
        .otherwise(texts)
    )  # fmt: skip
