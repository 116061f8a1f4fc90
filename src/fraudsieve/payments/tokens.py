"""Keyed hashes of ids: what the service stores and exports in their place.

A token carries its key's fingerprint and is never hashed again. Where tokens meet raw ids, the raw
ones are hashed with that key, so that each card stays one entity.
"""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from fraudsieve.card_numbers import PAYMENT_CARD, holds_card
from fraudsieve.errors import InputError
from fraudsieve.io import cells
from fraudsieve.io.read import Table
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema.roles import Column, Schema

KEY_VARIABLE = "FRAUDSIEVE_KEY"
KEY_FILE = "key"
OWN = "fraudsieve_"
"""How the columns start that an export has besides the payments' own."""
STATE_COLUMN = f"{OWN}state"
ASSUMED_COLUMN = f"{OWN}assumed"
"""True where a payment counts as genuine only because no report came."""

_MARK = "fs1_"
_STAMP = len(_MARK) + 8
# Tokens hold no run of digits that could be taken for a card number.
_LETTERS = bytes(ord("a") + byte % 26 for byte in range(256))


class Key:
    def __init__(self, secret: str) -> None:
        stretched = hashlib.sha256(os.fsencode(secret)).digest()
        self._hash = hashlib.blake2s(key=stretched, digest_size=20)
        self.fingerprint = _MARK + self._digest("")[: _STAMP - len(_MARK)]

    @classmethod
    def find(cls, state: Path | None) -> "Key | None":
        """From the environment, else from a service's state."""
        if secret := os.environ.get(KEY_VARIABLE):
            return cls(secret)
        if state and (state / KEY_FILE).is_file():
            return cls((state / KEY_FILE).read_text("utf-8", "surrogateescape").strip())
        return None

    def token(self, text: str) -> str:
        if not text.startswith(_MARK):
            return self.fingerprint + self._digest(text)
        if not text.startswith(self.fingerprint):
            raise InputError("An id is a token from a service with another key.")
        return text

    def payment_id(self, text: str) -> str:
        """A payment's own id stays readable, unless it may hold a card number."""
        return self.token(text) if len(text) > 12 and holds_card(text) else text

    def all(self, ids: pl.Series) -> pl.Series:
        distinct = ids.unique().drop_nulls()
        hashed = pl.Series(map(self.token, distinct.to_list()), dtype=pl.String)
        return ids.replace(distinct, hashed)

    def payment_ids(self, ids: pl.Series) -> pl.Series:
        long = ids.filter(ids.str.contains(PAYMENT_CARD)).unique()
        return ids.replace(long, pl.Series(map(self.payment_id, long.to_list()), dtype=pl.String))

    def _digest(self, text: str) -> str:
        running = self._hash.copy()
        running.update(text.encode())
        return running.digest().translate(_LETTERS).decode()


def fingerprints(column: pl.Series) -> set[str]:
    """Of the keys that made the column's tokens."""
    if column.dtype != pl.String:
        return set()
    return set(column.filter(column.str.starts_with(_MARK)).str.head(_STAMP).unique())


def plan_hashing(
    tables: Sequence[Table], schema: Schema, key: Key | None, listed: Sequence[pl.Series]
) -> tuple[list[str], Key | None]:
    """The columns to read as tokens, and the key to hash raw ids with, if there are any.

    `listed` holds payments' ids from elsewhere, which must match the tables'.
    """
    hashed, stamps, is_mixed = [], set(), False
    for name in schema.columns:
        columns = [table.frame[name] for table in tables if name in table.frame]
        found = set().union(*map(fingerprints, columns))
        if found and name not in schema.ids:
            raise InputError(
                f"The model reads the values of {name!r}, but the export holds only their hashes. "
                "Use the original log, or a model that was trained on the export."
            )
        if found or (key and name in schema.ids):
            hashed.append(name)
            stamps |= found
            is_mixed = is_mixed or not all(
                cells.text(c).str.starts_with(_MARK).all() for c in columns
            )
    ids = [table.frame[schema.id] for table in tables if schema.id and schema.id in table.frame]
    if len(ids) + len(listed) > 1 and (found := set().union(*map(fingerprints, ids))):
        raw = pl.concat([column.cast(pl.String) for column in (*ids, *listed)])
        stamps |= found
        is_mixed = is_mixed or any(map(holds_card, raw.filter(raw.str.contains(PAYMENT_CARD))))
    keys = [key] if key else _keys_near(tables) if is_mixed else []
    if len(stamps) > 1 or (key and stamps - {key.fingerprint}):
        raise InputError("These files hold ids that were hashed with different keys. Keep to one.")
    if not (key or is_mixed):
        return hashed, None
    if fitting := [key for key in keys if stamps <= {key.fingerprint}]:
        return hashed, fitting[0]
    raise InputError(
        "These files hold both raw ids and the service's hashes of them, and its key is "
        f"not at hand. Set {KEY_VARIABLE} to the service's key, which is in STATE/{KEY_FILE}."
    )


def as_exported(schema: Schema, *, has_label_times: bool) -> Schema:
    """The roles of the columns that an export writes for a model with these."""
    label_time = schema.label_time
    if schema.time and not label_time:  # under our own prefix, it is no role for a later model
        label_time = TimeColumn(
            ("label_time" if has_label_times else f"{OWN}label_time",), schema.time.unit
        )
    columns = {
        n: Column("number", ".") if c.kind == "number" else c for n, c in schema.columns.items()
    }
    return msgspec.structs.replace(
        schema, label=schema.label or "is_fraud", label_time=label_time, columns=columns
    )


def _keys_near(tables: Sequence[Table]) -> list[Key]:
    """An export names the state that it came from."""
    states = (t.frame[STATE_COLUMN].drop_nulls().head(1) for t in tables if STATE_COLUMN in t.frame)
    folders = [None, *(Path(str(folder)) for column in states for folder in column)]
    return [key for key in map(Key.find, folders) if key]
