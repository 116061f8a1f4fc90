"""Labels that come in a file of their own: an id, and optionally a verdict and a date."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from fraudsieve.card_numbers import holds_card
from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.periods import payment_times
from fraudsieve.io.read import Data, Scan, read_tables
from fraudsieve.io.tables import Table, located
from fraudsieve.io.times import TimeColumn
from fraudsieve.messages import Message, Option
from fraudsieve.payments.labels import FRAUD, LabelSource
from fraudsieve.payments.typed_frame import ID, LABEL, LABEL_SOURCE, LABEL_TIME, TIME
from fraudsieve.schema import names
from fraudsieve.schema.exports import key_fingerprints
from fraudsieve.schema.roles import find_label, named_column, repeats_payment_time
from fraudsieve.schema.schema import Schema
from fraudsieve.schema.time_columns import find_label_time

_LABELS = Option("labels")


class LabelFile(NamedTuple):
    """What was read from the files of labels."""

    reports: pl.DataFrame | None
    """A typed frame with one row for each verdict, in the files' order. None without a file."""
    notes: list[Message]

    @property
    def is_dated(self) -> bool:
        return self.reports is not None and (self.reports[LABEL_TIME] != NEVER).any()


def read_label_file(
    source: Data | None, schema: Schema, payments: Sequence[Table], *, whole: bool = True
) -> LabelFile:
    """Read the labels, and check them against the payments.

    Unless those are the `whole` log, ids that match none of them are no surprise.
    """
    if source is None:
        return LabelFile(None, [])
    if schema.id is None:
        raise InputError(_LABELS, " matches payments by their id. Name it with ", Option("id"), ".")
    ids_by_table = [_payment_ids(table, schema.id) for table in payments]
    payment_ids = pl.concat(ids_by_table)

    frames = []
    notes = []
    for table in read_tables(source, "the labels", [schema.id]):
        with located(table):
            frame, note = _read_table(table, schema, payment_ids)
        frames.append(frame)
        notes.append(note)
    reports = pl.concat(frames).drop_nulls([ID, LABEL])
    if whole:
        notes += _check_matches(reports[ID].unique(), payment_ids, schema.id)
    if schema.time and _has_payments_dates(reports, payments, ids_by_table, schema.time):
        reports = reports.with_columns(pl.lit(None, pl.Int64).alias(LABEL_TIME))
        notes.append(
            Message("The dates in ", _LABELS, " are the payments' own, so the label delay applies.")
        )
    reports = reports.with_columns(pl.col(LABEL_TIME).fill_null(NEVER))
    return LabelFile(reports, list(dict.fromkeys(notes)))


def read_label_file_for_scans(
    source: Data | None, schema: Schema, scans: Sequence[Scan]
) -> LabelFile:
    """Do the same for a log of which only parts will be read, from all its ids and times."""
    if source is None:
        return LabelFile(None, [])
    columns = [schema.id or "", *schema.time_columns]
    return read_label_file(source, schema, [scan.only(columns).read() for scan in scans])


def _payment_ids(table: Table, name: str) -> pl.Series:
    with located(table):
        return cells.keys(table.frame[named_column(name, table.frame.columns, Option("id"))])


def _check_matches(reported: pl.Series, payment_ids: pl.Series, id_column: str) -> list[Message]:
    is_matched = reported.is_in(payment_ids.implode())
    if key_fingerprints(payment_ids):  # ids that hold a card number match once they are hashed
        is_matched |= pl.Series(map(holds_card, reported), dtype=pl.Boolean)
    if is_matched.all():
        return []
    if not is_matched.any():
        raise InputError("No id in ", _LABELS, f" matches the payments' column {id_column!r}.")
    return [Message(f"{(~is_matched).sum():,} of the ids in ", _LABELS, " match no payment.")]


def _has_payments_dates(
    reports: pl.DataFrame,
    payments: Sequence[Table],
    ids_by_table: Sequence[pl.Series],
    time_column: TimeColumn,
) -> bool:
    if reports[LABEL_TIME].count() == 0:
        return False
    reported_payments = []
    for table, ids in zip(payments, ids_by_table, strict=True):
        is_reported = ids.is_in(reports[ID].implode()).fill_null(False)
        time = payment_times(table.where(is_reported), time_column)
        reported_payments.append(pl.DataFrame({ID: ids.filter(is_reported), TIME: time}))
    pairs = pl.concat(reported_payments).join(reports, on=ID)
    return repeats_payment_time(pairs[TIME], pairs[LABEL_TIME])


def _read_table(
    table: Table, schema: Schema, payment_ids: pl.Series
) -> tuple[pl.DataFrame, Message]:
    """Read one table's reports, and write a note on how it was read."""
    frame = table.frame
    id_column = _find_id(table, schema, payment_ids)
    rest = frame.drop(id_column)
    verdict = _find_verdict(table.name, rest, schema)
    date = _find_date(table.name, rest, schema)
    date_column = find_label_time(rest, date, schema.time) if date else None

    label = cells.labels(frame[verdict]) if verdict else pl.lit(FRAUD, pl.Int8)
    label_time = (
        times.read_label_times(frame, date_column) if date_column else pl.lit(None, pl.Int64)
    )
    reports = pl.DataFrame({ID: cells.keys(frame[id_column])}).with_columns(
        label.alias(LABEL),
        label_time.alias(LABEL_TIME),
        pl.lit(LabelSource.REPORT.value, pl.Int8).alias(LABEL_SOURCE),
    )
    roles = f"id {id_column}, verdict {verdict or 'none (all are frauds)'}, date {date or 'none'}"
    return reports, Message(_LABELS, f" was read with {roles}.")


def _find_id(table: Table, schema: Schema, payment_ids: pl.Series) -> str:
    """Find the column of the payments' ids. A dispute may have an id of its own beside it."""
    frame = table.frame
    candidates = [name for name in frame.columns if name == schema.id]
    candidates += names.matching(frame.columns, "payment_id", "identifier")
    if not candidates:
        raise InputError(f"{table.name} needs a header row with the column {schema.id!r}.")

    def fitness(name: str) -> tuple[int, bool, bool]:
        matches = int(cells.text(frame[name]).is_in(payment_ids.implode()).sum())
        return matches, name != "id", name == schema.id

    return max(candidates, key=fitness)


def _find_verdict(file: str, frame: pl.DataFrame, schema: Schema) -> str | None:
    if schema.label in frame.columns:
        return schema.label
    if label := find_label(frame, None):
        return label
    if named := names.matching(frame.columns, "verdict"):
        return named[0]
    for column in frame:
        parsed = cells.try_labels(column)
        if parsed.count() == cells.text(column).count() and parsed.drop_nulls().n_unique() == 2:
            raise InputError(
                f"{file}: cannot tell whether {column.name!r} says which rows are frauds. "
                "If so, rename it to verdict. If not, remove it."
            )
    return None


def _find_date(file: str, frame: pl.DataFrame, schema: Schema) -> str | None:
    if schema.time is None:
        return None
    dated = [
        name
        for name in frame.columns
        if times.looks_like_dates(frame[name]) or names.matches(name, "time")
    ]
    not_the_payments = [name for name in dated if name not in schema.time.columns]
    candidates = names.matching(frame.columns, "label_time") or not_the_payments or dated[:1]
    if len(candidates) > 1:
        options = " or ".join(map(repr, candidates))
        raise InputError(f"{file}: the label's date could be {options}. Keep only one.")
    return candidates[0] if candidates else None
