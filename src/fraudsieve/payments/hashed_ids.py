"""Reading a service's export beside raw logs, whose ids are then hashed with the service's key."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fraudsieve.card_numbers import PAYMENT_CARD, holds_card
from fraudsieve.errors import InputError
from fraudsieve.io import cells
from fraudsieve.io.tables import Table
from fraudsieve.payments.tokens import KEY_FILE, KEY_VARIABLE, Key
from fraudsieve.schema.exports import STATE_COLUMN, TOKEN_PREFIX, key_fingerprints
from fraudsieve.schema.schema import Schema


class Hashing(NamedTuple):
    """Which columns are read as tokens, and the key for their raw ids if there are any."""

    columns: list[str]
    key: Key | None


def plan_hashing(
    tables: Sequence[Table], schema: Schema, key: Key | None, reported_ids: pl.Series | None
) -> Hashing:
    """Decide which ids to hash, so that each card stays one entity and each payment one payment.

    With a `key`, every id is hashed. `reported_ids` are those in a file of labels.
    """
    hashed = []
    fingerprints = set()
    has_raw_ids = False
    for name in schema.columns:
        columns = [table.frame[name] for table in tables if name in table.frame]
        column_fingerprints = _fingerprints(columns)
        if column_fingerprints and name not in schema.ids:
            raise InputError(
                f"The model reads the values of {name!r}, but the export holds only their hashes. "
                "Use the original log, or a model that was trained on the export."
            )
        if column_fingerprints or (key and name in schema.ids):
            hashed.append(name)
            fingerprints |= column_fingerprints
            is_derived_anew = len(columns) < len(tables)
            has_raw_ids = has_raw_ids or is_derived_anew or not all(map(_is_all_tokens, columns))

    payment_ids = [t.frame[schema.id] for t in tables if schema.id and schema.id in t.frame]
    if reported_ids is not None:
        payment_ids.append(reported_ids)
    if len(payment_ids) > 1 and (id_fingerprints := _fingerprints(payment_ids)):
        fingerprints |= id_fingerprints
        has_raw_ids = has_raw_ids or any(map(_holds_raw_card, payment_ids))

    if len(fingerprints | ({key.fingerprint} if key else set())) > 1:
        raise InputError("These files hold ids that were hashed with different keys. Keep to one.")
    if key is None and has_raw_ids:
        key = find_key(tables, fingerprints.pop())
    return Hashing(hashed, key)


def _fingerprints(columns: Sequence[pl.Series]) -> set[str]:
    return set().union(*map(key_fingerprints, columns))


def _is_all_tokens(column: pl.Series) -> bool:
    return bool(cells.text(column).str.starts_with(TOKEN_PREFIX).all())


def _holds_raw_card(ids: pl.Series) -> bool:
    text = ids.cast(pl.String)
    return any(map(holds_card, text.filter(text.str.contains(PAYMENT_CARD))))


def find_key(tables: Sequence[Table], fingerprint: str) -> Key:
    """Look in the environment, and in the state that each export names."""
    states: list[Path | None] = [None]
    for table in tables:
        if STATE_COLUMN in table.frame:
            states += [Path(str(name)) for name in table.frame[STATE_COLUMN].drop_nulls().head(1)]
    for state in states:
        key = Key.find(state)
        if key and key.fingerprint == fingerprint:
            return key
    raise InputError(
        "These files hold both raw ids and the service's hashes of them, and its key is "
        f"not at hand. Set {KEY_VARIABLE} to the service's key, which is in STATE/{KEY_FILE}."
    )
