"""Labels in a file of their own: an id, and optionally a verdict, reason, date and source."""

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
from fraudsieve.payments import disputes, label_sources
from fraudsieve.payments.labels import GENUINE, LabelSource
from fraudsieve.payments.typed_frame import ID, LABEL, LABEL_SOURCE, LABEL_TIME, TIME
from fraudsieve.schema import names
from fraudsieve.schema.exports import key_fingerprints
from fraudsieve.schema.roles import named_column, repeats_payment_time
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
        raise InputError(
            _LABELS,
            " matches payments by their id. Name it with ",
            Option("id"),
            ". For labels of customers or cards, use ",
            Option("join"),
            ".",
        )
    ids_by_table = [_payment_ids(table, schema.id) for table in payments]
    payment_ids = pl.concat(ids_by_table)

    frames = []
    notes = []
    for table in read_tables(source, "the labels", [schema.id]):
        with located(table):
            frame, table_notes = _read_table(table, schema, payments, ids_by_table)
        frames.append(frame)
        notes += table_notes
    reports = pl.concat(frames).drop_nulls(ID)
    if whole:
        notes += _check_matches(reports[ID].unique(), payment_ids, schema.id)
    reports = reports.drop_nulls(LABEL)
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
    table: Table, schema: Schema, payments: Sequence[Table], ids_by_table: Sequence[pl.Series]
) -> tuple[pl.DataFrame, list[Message]]:
    """Read one table's reports, and write notes on how it was read."""
    frame = table.frame
    id_column = disputes.find_id(table, schema, pl.concat(ids_by_table), payments)
    rest = frame.drop(id_column)
    is_queue = label_sources.is_review_queue(rest)
    if is_queue:
        rest = rest.drop(label_sources.queue_columns(rest))
    source = None if is_queue else label_sources.find_source(rest)
    rest = rest.drop(source or [])
    verdict = disputes.find_verdict(rest, schema)
    reasons = [] if is_queue else disputes.find_reasons(rest.drop(verdict or []))
    if is_queue and not verdict:
        raise InputError(
            f"{table.name} is a review queue without verdicts. Add a column 'verdict' that says "
            "fraud or genuine, and is blank where nobody has looked."
        )
    if not (verdict or reasons):
        disputes.refuse_possible_verdicts(table.name, rest)
    label, is_other = disputes.read_verdicts(frame, verdict, reasons, schema)
    reports = pl.DataFrame({ID: cells.keys(frame[id_column]), LABEL: label})

    dates = {name: _read_dates(rest, name, schema) for name in disputes.find_dates(rest, schema)}

    def lateness(name: str) -> tuple[bool, float]:
        dated = reports.with_columns(dates[name])
        is_own = schema.time and _has_payments_dates(dated, payments, ids_by_table, schema.time)
        return bool(is_own), dates[name].quantile(0.5) or NEVER

    date = min(dates, key=lateness) if len(dates) > 1 else next(iter(dates), None)
    reports = reports.with_columns(
        dates[date] if date else pl.lit(None, pl.Int64).alias(LABEL_TIME),
        _read_sources(frame, source, is_queue=is_queue).alias(LABEL_SOURCE),
    )
    if schema.label and not names.matches(schema.label, "fraud", "plain_label"):
        reports = _with_others_as_genuine(reports, is_other)
    reports = reports.with_columns(pl.when(pl.col(LABEL_SOURCE) != LabelSource.ASSUMED).then(LABEL))

    roles = [f"id {id_column}", *_verdict_roles(frame, verdict, reasons), f"date {date or 'none'}"]
    if source:
        roles.append(f"source {source}")
    reading = "as a review queue, with" if is_queue else "with"
    notes = [Message(_LABELS, f" was read {reading} {', '.join(roles)}.")]
    if is_other.any():
        notes.append(
            Message(
                f"{is_other.sum():,} of {len(frame):,} disputes are set aside, since their reason "
                "is not fraud. To count a reason as fraud, pass ",
                Option("fraud_value"),
                ".",
            )
        )
    return reports, notes


def _verdict_roles(frame: pl.DataFrame, verdict: str | None, reasons: list[str]) -> list[str]:
    """Word which columns say whether a row is a fraud."""
    roles = []
    if verdict and not disputes.is_stage(frame[verdict]):
        roles.append(f"verdict {verdict}")
    if reasons:
        roles.append(f"reason {' and '.join(reasons)}")
    return roles or ["verdict none (all are frauds)"]


def _read_sources(frame: pl.DataFrame, name: str | None, *, is_queue: bool) -> pl.Series:
    if name:
        return label_sources.read_sources(frame[name])
    source = LabelSource.REVIEW if is_queue else LabelSource.DISPUTE
    return pl.repeat(source.value, len(frame), dtype=pl.Int8, eager=True)


def _read_dates(frame: pl.DataFrame, name: str, schema: Schema) -> pl.Series:
    time_column = find_label_time(frame, name, schema.time)
    if time_column is None:
        return cells.blanks(len(frame), pl.Int64).alias(LABEL_TIME)
    return times.read_label_times(frame, time_column).alias(LABEL_TIME)


def _with_others_as_genuine(reports: pl.DataFrame, is_other: pl.Series) -> pl.DataFrame:
    """Overrule a log that marks every chargeback, where none of a payment's is about fraud."""
    has_verdict = pl.col(LABEL).is_not_null().any().over(ID)
    is_genuine = pl.lit(is_other) & ~has_verdict
    label = pl.when(is_genuine).then(pl.lit(GENUINE, pl.Int8)).otherwise(LABEL)
    return reports.with_columns(label.alias(LABEL))
