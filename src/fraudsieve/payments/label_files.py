"""Labels that come in a file of their own: an id, and optionally a verdict and a date."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fraudsieve.card_numbers import holds_card
from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.periods import payment_times
from fraudsieve.io.read import Data, Scan, Table, read_tables
from fraudsieve.payments import tokens
from fraudsieve.payments.log import ID, LABEL, REPORTED, TIME, repeats_payment_time
from fraudsieve.schema import names
from fraudsieve.schema.roles import Schema, find_label, resolve
from fraudsieve.schema.time_columns import find_label_time

_VERDICT = r"(?:\w+_)?(?:status|outcome|result|decision|resolution|confirmed)"


class Chargebacks(NamedTuple):
    labels: pl.DataFrame | None
    """One row for each id: its latest verdict, and the first date on which that was given."""
    notes: list[str]


def read_chargebacks(
    source: Data | None, schema: Schema, payments: Sequence[Table], *, whole: bool = True
) -> Chargebacks:
    """Unless the `payments` are the `whole` log, ids that match none of them are no surprise."""
    if source is None:
        return Chargebacks(None, [])
    if schema.id is None:
        raise InputError("--labels matches payments by their id. Name that column with --id.")
    known = []
    for table in payments:
        with cells.located(table):
            known.append(
                cells.keys(table.frame[resolve(schema.id, table.frame.columns, "--id")[0]])
            )
    ids = pl.concat(known).implode()

    frames, notes = [], []
    for table in read_tables(source, "the labels", [schema.id]):
        with cells.located(table):
            frame, note = _typed(table, schema, ids)
        frames.append(frame)
        notes.append(note)
    rows = pl.concat(frames).drop_nulls([ID, LABEL]).sort(REPORTED, maintain_order=True)
    last_verdict = pl.col(LABEL).rle_id() == pl.col(LABEL).rle_id().max()
    labels = rows.group_by(ID).agg(pl.last(LABEL), pl.col(REPORTED).filter(last_verdict).min())
    is_found = labels[ID].is_in(ids)
    if any(map(tokens.fingerprints, known)):  # such ids match once they are hashed
        is_found |= pl.Series(map(holds_card, labels[ID]), dtype=pl.Boolean)
    if whole and (unmatched := int((~is_found).sum())):
        if unmatched == len(labels):
            raise InputError(f"No id in --labels matches the payments' column {schema.id!r}.")
        notes.append(f"{unmatched:,} of the ids in --labels match no payment.")
    if schema.time and labels[REPORTED].count():
        is_listed = (own.is_in(labels[ID].implode()).fill_null(False) for own in known)
        listed = pl.concat(
            pl.DataFrame(
                {ID: own.filter(flags), TIME: payment_times(table.where(flags), schema.time)}
            )
            for table, own, flags in zip(payments, known, is_listed, strict=True)
        ).join(labels, on=ID)
        if repeats_payment_time(listed[TIME], listed[REPORTED]):
            labels = labels.with_columns(pl.lit(None, pl.Int64).alias(REPORTED))
            notes.append("The dates in --labels are the payments' own, so the label delay applies.")
    return Chargebacks(labels, list(dict.fromkeys(notes)))


def read_against(source: Data | None, schema: Schema, scans: Sequence[Scan]) -> Chargebacks:
    """For a log of which only parts will be read. This reads the ids and times of all of it."""
    columns = [schema.id or "", *(schema.time.columns if schema.time else ())]
    tables = [] if source is None else [scan.only(columns).read() for scan in scans]
    return read_chargebacks(source, schema, tables)


def _typed(table: Table, schema: Schema, ids: pl.Series) -> tuple[pl.DataFrame, str]:
    """The table's labels, and a note on how it was read."""
    frame = table.frame
    candidates = [name for name in frame.columns if name == schema.id]
    candidates += names.matching(frame.columns, f"{names.PAYMENT_ID}|{names.IDENTIFIER}")
    if not candidates:
        raise InputError(f"{table.name} needs a header row with the column {schema.id!r}.")
    # A dispute may have an id of its own beside the payment's.
    matches = {name: int(cells.text(frame[name]).is_in(ids).sum()) for name in candidates}
    id_column = max(matches, key=lambda name: (matches[name], name != "id", name == schema.id))
    rest = frame.drop(id_column)
    verdict, date = _find_verdict(table.name, rest, schema), _find_date(table.name, rest, schema)
    clock = find_label_time(rest, date, schema.time) if date else None

    typed = pl.DataFrame({ID: cells.keys(frame[id_column])}).with_columns(
        (cells.labels(frame[verdict]) if verdict else pl.lit(1, pl.Int8)).alias(LABEL),
        (times.read_deadlines(frame, clock) if clock else pl.lit(None, pl.Int64)).alias(REPORTED),
    )
    read = f"id {id_column}, verdict {verdict or 'none (all are frauds)'}, date {date or 'none'}"
    return typed, f"--labels was read with {read}."


def _find_verdict(file: str, frame: pl.DataFrame, schema: Schema) -> str | None:
    verdict = schema.label if schema.label in frame.columns else find_label(frame, None)
    verdict = verdict or next(iter(names.matching(frame.columns, _VERDICT)), None)
    for column in () if verdict else frame:
        read = cells.try_labels(column)
        if read.count() == cells.text(column).count() and read.drop_nulls().n_unique() == 2:
            raise InputError(
                f"{file}: cannot tell whether {column.name!r} says which rows are frauds. "
                "If so, rename it to verdict. If not, remove it."
            )
    return verdict


def _find_date(file: str, frame: pl.DataFrame, schema: Schema) -> str | None:
    if schema.time is None:
        return None
    dated = [
        name
        for name in frame.columns
        if times.looks_like_dates(frame[name]) or names.matches(name, "time|date|timestamp|created")
    ]
    others = [name for name in dated if name not in schema.time.columns]
    found = names.matching(frame.columns, names.LABEL_TIME) or others or dated[:1]
    if len(found) > 1:
        options = " or ".join(map(repr, found))
        raise InputError(f"{file}: the label's date could be {options}. Keep only one.")
    return found[0] if found else None
