"""Counting once a payment that stands in several files. Repeats within one file stay apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.errors import InputError
from fraudsieve.payments import labels
from fraudsieve.payments.row_hashes import row_hashes
from fraudsieve.payments.served import DECISION, SERVED_COLUMNS
from fraudsieve.payments.typed_frame import FAILED, ID, TIME, verdicts_of, with_verdicts
from fraudsieve.schema.schema import Schema


class TypedFile(NamedTuple):
    """One file's typed frame."""

    name: str
    frame: pl.DataFrame
    reach: int
    """The time of the file's last payment, whether or not that was read."""


def count_once(files: Sequence[TypedFile], schema: Schema) -> tuple[pl.DataFrame, Ints | None]:
    """Stack the files and merge their copies of a payment.

    Returns the payments and, if any were merged, each input row's place among them. Of two copies,
    the one in the file that reaches further is the more recent.
    """
    frame = pl.concat((file.frame for file in files), how="diagonal")
    if len(files) == 1:
        return frame, None
    key = _matching_key(files, frame, schema)
    sorted_keys = key.sort()
    if not (sorted_keys == sorted_keys.shift()).any():
        return frame, None

    file_of_row = np.repeat(np.arange(len(files)), [len(file.frame) for file in files])
    copies = key.is_duplicated().arg_true().to_numpy().astype(np.int64)
    reach = np.array([file.reach for file in files])[file_of_row[copies]]
    kept_row = np.arange(len(frame))
    kept_row[copies] = _most_recent_copy(frame, key, copies, file_of_row[copies], reach, schema)

    clashes = (frame[TIME] != frame[TIME].gather(kept_row)).arg_true()
    if len(clashes):
        row = clashes[0]
        raise InputError(
            f"{files[file_of_row[row]].name} and {files[file_of_row[kept_row[row]]].name} give the "
            f"payment {frame[ID][row]!r} different times. If ids start again in each file, remove "
            f"the column {schema.id!r}."
        )
    verdicts = verdicts_of(frame[copies], payment=kept_row[copies], recency=reach)
    frame = with_verdicts(frame, labels.standing(verdicts))
    failed_rows = kept_row[frame[FAILED].to_numpy()]  # one copy may be from before the outcome
    frame = frame.with_columns(frame[FAILED].clone().scatter(failed_rows, True))
    if DECISION in frame:
        frame = _with_first_decisions(frame, copies, kept_row[copies], reach)
    is_kept = kept_row == np.arange(len(frame))
    return frame.filter(is_kept), (np.cumsum(is_kept) - 1)[kept_row]


def _with_first_decisions(
    frame: pl.DataFrame, copies: Ints, kept_rows: Ints, reach: Ints
) -> pl.DataFrame:
    """Give each kept row the decision that any of its copies records, the oldest file's first."""
    decided = frame.select(SERVED_COLUMNS)[copies].with_columns(row=kept_rows, reach=reach)
    decided = decided.drop_nulls(DECISION).sort("reach", *SERVED_COLUMNS)
    decided = decided.unique("row", keep="first").sort("row")
    return frame.with_columns(
        frame[name].clone().scatter(decided["row"], decided[name]) for name in SERVED_COLUMNS
    )


def _matching_key(files: Sequence[TypedFile], frame: pl.DataFrame, schema: Schema) -> pl.Series:
    """Match by id, a blank id by content, and everything by content if a file has no ids."""
    by_id = frame[ID].hash()
    if not frame[ID].has_nulls():
        return by_id
    by_content = frame.select(TIME, *schema.columns).hash_rows()
    if all(file.frame[ID].count() for file in files if len(file.frame)):
        return by_id.zip_with(frame[ID].is_not_null(), by_content)
    return by_content


def _most_recent_copy(
    frame: pl.DataFrame, key: pl.Series, copies: Ints, file: Ints, reach: Ints, schema: Schema
) -> Ints:
    """Find for each copy the row that is kept. One file's second repeat meets another's second."""
    content = row_hashes((frame[name][copies] for name in sorted(schema.columns)), len(copies))
    rows = pl.DataFrame({
        "row": copies,
        "key": key[copies],
        "time": frame[TIME][copies],
        "file": file,
        "reach": reach,
        "content": content,
    })  # fmt: skip
    rows = rows.with_columns(repeat=pl.int_range(pl.len()).over("key", "file", order_by="time"))
    latest = pl.col("row").last().over("key", "repeat", order_by=["reach", "content"])
    return rows.select(latest).to_series().to_numpy()
