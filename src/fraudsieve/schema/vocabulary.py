"""Cutting text into words, and matching those against the patterns of the vocabulary's files."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import resources
from typing import Any

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_SHAPES = {"WORD": r"\w+", "DIGITS": r"\d+", "THREE_LETTERS": "[a-z]{3}"}
_LINKS = ("", "s", "n")  # as in Zahlung-s-datum and Karte-n-inhaber
_LONGEST_GLUED = 40
_SHORTEST_AFFIX = 4
_SHORTEST_REST = 3


@cache
def load(file: str) -> dict[str, Any]:
    """Read one of the vocabulary's files."""
    return tomllib.loads(resources.files(__package__).joinpath(file).read_text("utf-8"))


def plain_words(text: str) -> list[str]:
    """Cut text into words in lower case and without accents.

    >>> plain_words("TransactionDT"), plain_words("Não pago")
    (['transaction', 'dt'], ['nao', 'pago'])
    """
    decomposed = unicodedata.normalize("NFKD", text.replace("ß", "ss"))
    bare = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return [word.lower() for word in _WORD.findall(bare)]


@lru_cache(maxsize=10_000)
def words(name: str) -> tuple[str, ...]:
    """Cut a column's name into words, also where they are glued, and drop the fillers.

    >>> words("creationdate"), words("Karteninhaber"), words("número de tarjeta")
    (('creation', 'date'), ('karte', 'inhaber'), ('numero', 'tarjeta'))
    """
    parts = [part for word in plain_words(name) for part in _unglued(word)]
    fillers = word_class("FILLER")
    return tuple([part for part in parts if part not in fillers] or parts)


def is_all_known(name: str) -> bool:
    """Tell whether a name is made only of words that columns' names have.

    >>> is_all_known("Card Number"), is_all_known("card_xqzv"), is_all_known("card_17")
    (True, False, False)
    """
    return all(word in _known_words() or word == "e" for word in words(name))  # as in e-mail


def word_class(name: str) -> list[str]:
    """List the words and phrases of a class in `words.toml`."""
    return list(load("words.toml")[name].split())


def fits(text_words: Iterable[str], file: str, entry: str) -> bool:
    """Tell whether words fit one of an entry's `like` patterns, and none of its `unless`."""
    spaced = "".join(f"{word} " for word in text_words)
    if not _compiled(file, entry, "like").fullmatch(spaced):
        return False
    return not _compiled(file, entry, "unless").fullmatch(spaced)


def says(cell: str, entry: str) -> bool:
    """Tell whether a cell fits an entry of `cells.toml`."""
    return fits(plain_words(cell), "cells.toml", entry)


@cache
def _compiled(file: str, entry: str, side: str) -> re.Pattern[str]:
    """Turn patterns into one regular expression over words that each end in a space."""
    patterns = load(file)[entry].get(side, [])
    expressions = ["".join(map(_expression, pattern.split())) for pattern in patterns]
    return re.compile("|".join(expressions) if patterns else "(?!)")


def _expression(term: str) -> str:
    if term == "...":
        return r"(?:\w+ )*"
    choices = term.rstrip("?*")
    repetition = term.removeprefix(choices)
    phrases = []
    for choice in choices.split("|"):
        if choice in _SHAPES:
            phrases.append(_SHAPES[choice])
        else:
            phrases += word_class(choice) if choice.isupper() else [choice]
    return f"(?:(?:{'|'.join(phrases).replace('_', ' ')}) ){repetition}"


@cache
def _known_words() -> frozenset[str]:
    """Collect the words that the patterns for names use."""
    entries = load("names.toml").values()
    patterns = " ".join(" ".join(entry["like"] + entry.get("unless", [])) for entry in entries)
    classes = {"OTHER", *re.findall("[A-Z][A-Z_]+", patterns)} - set(_SHAPES)
    phrases = " ".join(phrase for name in classes for phrase in word_class(name))
    return frozenset(re.findall("[a-z]{2,}", f"{patterns} {phrases}"))


def _unglued(word: str) -> tuple[str, ...]:
    """Cut a word into known ones, or else cut a long known word off either end."""
    if len(word) > _LONGEST_GLUED:
        return (word,)
    if parts := _cover(word):
        return parts
    for length in range(len(word) - _SHORTEST_REST, _SHORTEST_AFFIX - 1, -1):
        if word[-length:] in _known_words():
            return (*_unglued(word[:-length]), word[-length:])
        if word[:length] in _known_words():
            return (word[:length], *_unglued(word[length:]))
    return (word,)


@lru_cache(maxsize=10_000)
def _cover(word: str) -> tuple[str, ...]:
    """Find known words that make up all of this one, with the longest first."""
    if word in _known_words():
        return (word,)
    for length in range(len(word) - 2, 1, -1):
        head = word[:length]
        if head not in _known_words():
            continue
        links = _LINKS if length >= _SHORTEST_AFFIX else ("",)
        for link in links:
            if word.startswith(link, length) and (tail := _cover(word[length + len(link) :])):
                return (head, *tail)
    return ()
