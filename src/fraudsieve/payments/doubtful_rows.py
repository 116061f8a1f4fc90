"""Notes on rows that count as payments that went through, although they may be something else."""

from collections.abc import Sequence

import polars as pl

from fraudsieve.io import cells
from fraudsieve.io.tables import Table, shown
from fraudsieve.messages import Message, Option
from fraudsieve.payments.log import Log
from fraudsieve.schema import names, statuses
from fraudsieve.schema.schema import Schema

_STATUSES_LISTED = 3
_FEWEST_ROWS = 200
_ROWS_FOR_ONE_ID = (1.1, 10)  # on average; with more, the column is some category


def find_doubtful_rows(tables: Sequence[Table], log: Log) -> list[Message]:
    """Write notes on unknown statuses, on several rows for one payment, and on money paid back."""
    largest_file = max((table.frame for table in tables), key=len)
    notes = (
        _unknown_statuses(largest_file, log.schema),
        _repeated_id(largest_file, log.schema),
        _negative_amounts(log),
    )
    return [note for note in notes if note]


def _unknown_statuses(frame: pl.DataFrame, schema: Schema) -> Message | None:
    if schema.status is None or schema.status not in frame or schema.failed_values:
        return None
    if names.matches(schema.status, "decline_code", "response_code"):
        return None
    column = cells.text(frame[schema.status])
    counts = statuses.few_values(column)
    unknown = [
        value
        for value in sorted(counts, key=counts.__getitem__, reverse=True)
        if statuses.term_of(value) is None and not statuses.is_among(value, schema.fraud_values)
    ]
    if not unknown:
        return None
    rows = [(column == value).arg_true()[0] for value in unknown[:_STATUSES_LISTED]]
    examples = " or ".join(shown(column, row) for row in rows)
    return Message(
        f"A payment whose {schema.status} is not a known word, such as {examples}, counts as "
        "having gone through. If it failed, pass ",
        Option("failed_value"),
        ".",
    )


def _repeated_id(frame: pl.DataFrame, schema: Schema) -> Message | None:
    if schema.id and names.matches(schema.id, "payment_id"):
        return None
    fewest, most = _ROWS_FOR_ONE_ID
    for name in sorted(names.matching(frame.columns, "payment_id")):
        ids = frame[name].drop_nulls()
        if len(ids) >= _FEWEST_ROWS and fewest < len(ids) / ids.n_unique() < most:
            return Message(
                f"{name} repeats, and each row counts as a payment. If rows are steps such as an "
                "authorisation and its capture, keep only the first of each payment."
            )
    return None


def _negative_amounts(log: Log) -> Message | None:
    negative = int((log.amount < 0).sum())
    if not 0 < negative < (log.amount > 0).sum():
        return None
    return Message(
        "Some amounts are negative, and their rows count as payments. If they are refunds, "
        "chargebacks or payouts, remove them."
    )
