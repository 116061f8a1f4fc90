"""Tables of customers, cards or merchants as users give them, and finding how they join."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.read import Data, Source, read_tables, stack
from fraudsieve.io.tables import CellError, Table, located
from fraudsieve.io.times import TimeColumn
from fraudsieve.messages import Message, Option
from fraudsieve.schema.roles import named_column
from fraudsieve.schema.schema import Join
from fraudsieve.schema.vocabulary import words

JoinData: TypeAlias = Data | Mapping[str, Source]
"""Paths, each perhaps with `:COL=KEY`, or frames. A mapping also names them."""

_JOIN = Option("join")
_WITH_KEYS = re.compile(r"(.+):([^:=/\\]+)=([^:=/\\]+)")
_SAMPLE = 20_000
_LEAST_MATCH = 0.5
_CLEAR_LEAD = 0.1
_VERSION_WORDS = {"from", "start", "effective", "updated", "modified", "changed", "as", "since"}
_END_WORDS = {"to", "until", "end", "till"}


class SideTable(NamedTuple):
    """One table to join, with its cells as they were written."""

    name: str | None
    """What its columns' names start with. None for a frame that was given no name."""
    table: Table
    keys: tuple[str, str] | None
    """The payments' column and the table's, where the user has named them."""


def read_side_tables(join: JoinData | None) -> list[SideTable]:
    """Read each table that the user has given."""
    if join is None:
        return []
    if isinstance(join, Mapping):
        return [_read(source, str(name)) for name, source in join.items()]
    sources = join if isinstance(join, list | tuple) else [join]
    return [_read(source, None) for source in sources]


def split_keys(source: str | os.PathLike[str]) -> tuple[Path, tuple[str, str] | None]:
    """Take `FILE:COL=KEY` apart, unless a file has that very name."""
    match = _WITH_KEYS.fullmatch(os.fspath(source))
    if match is None or Path(source).exists():
        return Path(source), None
    return Path(match[1]), (match[2], match[3])


def find_join(side: SideTable, payments: pl.DataFrame) -> Join:
    """Find the columns by which a table joins the payments, and the date of its versions."""
    if side.keys:
        column = named_column(side.keys[0], payments.columns, _JOIN)
        key = named_column(side.keys[1], side.table.frame.columns, _JOIN)
    else:
        column, key = _find_keys(side, payments)
    name = side.name or re.sub(r"_(id|key|number)$", "", "_".join(words(column))) + "s"
    with located(side.table):
        return Join(name, column, key, _find_versions(side.table, key))


def _read(source: Source, name: str | None) -> SideTable:
    keys = None
    if isinstance(source, str | os.PathLike):
        source, keys = split_keys(source)
        name = name or source.name.lstrip(".").partition(".")[0]
    tables = read_tables(source, f"the table {name}" if name else "the table to join")
    table = tables[0] if len(tables) == 1 else Table(str(source), stack([t.frame for t in tables]))
    if table.frame.is_empty():
        raise InputError(f"{table.name} holds no rows to join.")
    return SideTable(name, table, keys)


def _find_keys(side: SideTable, payments: pl.DataFrame) -> tuple[str, str]:
    """Choose the pair of columns that share the most values. Names settle a near tie."""
    rows = len(side.table.frame)
    keys = _distinct_keys(side.table.frame)
    most_values = max(map(len, keys.values()), default=0)
    # A key tells nearly all rows apart, or as many as any column does where rows are versions.
    keys = {
        name: values for name, values in keys.items() if 2 * len(values) >= min(rows, most_values)
    }
    columns = _distinct_keys(payments.gather_every(len(payments) // _SAMPLE + 1))
    overlap = {}
    for key, key_values in keys.items():
        for column, values in columns.items():
            shared = int(values.is_in(key_values.implode()).sum())
            if shared >= max(_LEAST_MATCH * min(len(values), len(key_values)), 2):
                overlap[column, key] = shared / (len(values) * len(key_values)) ** 0.5
    if not overlap and len(payments) > _SAMPLE:
        overlap = _overlap_of_sparse_table(keys, payments)
    if not overlap:
        raise InputError(
            f"No column of {side.table.name} matches one of the payments. ", _how(side)
        )

    def name_fit(pair: tuple[str, str]) -> int:
        column, key = pair
        expected = {word.removesuffix("s") for word in words(f"{side.name or ''} {key}")}
        actual = {word.removesuffix("s") for word in words(column)}
        return len((expected & actual) - {"id"})

    best_fit = max(map(name_fit, overlap))
    first, *others = sorted(
        (pair for pair in overlap if name_fit(pair) == best_fit),
        key=overlap.__getitem__,
        reverse=True,
    )
    if (
        others
        and overlap[others[0]] > overlap[first] * (1 - _CLEAR_LEAD)
        and others[0][1] == first[1]
    ):
        choices = f"{first[0]!r} or {others[0][0]!r}"
        raise InputError(f"{side.table.name} could join by {choices}. ", _how(side))
    return first


def _overlap_of_sparse_table(
    keys: dict[str, pl.Series], payments: pl.DataFrame
) -> dict[tuple[str, str], float]:
    """Look in all the payments, for a table that holds only a few of their ids."""
    overlap = {}
    for column, values in _distinct_keys(payments).items():
        for key, key_values in keys.items():
            share = key_values.is_in(values.implode()).sum() / len(key_values)
            if share >= _LEAST_MATCH:
                overlap[column, key] = float(share)
    return overlap


def _distinct_keys(frame: pl.DataFrame) -> dict[str, pl.Series]:
    """Read as ids each column that could hold some: no dates, and no fractions."""
    distinct = {}
    for column in frame:
        numbers = column.head(1000).cast(pl.Float64, strict=False)
        if times.looks_like_dates(column) or (numbers % 1 > 0).any():
            continue
        try:
            values = cells.keys(column.unique()).drop_nulls().unique()
        except CellError:
            continue
        if len(values):
            distinct[column.name] = values
    return distinct


def _find_versions(table: Table, key: str) -> TimeColumn | None:
    """Find the date from which each row holds, if a key has several different rows."""
    frame = table.frame.with_columns(cells.keys(table.frame[key])).drop_nulls(key).unique()
    dates = [name for name in frame.columns if times.looks_like_dates(frame[name])]
    starts = [name for name in dates if _END_WORDS.isdisjoint(words(name))]
    named = [name for name in starts if _VERSION_WORDS & set(words(name))]
    has_versions = not frame[key].is_unique().all()
    if not has_versions:
        named = starts = [name for name in named if "from" in words(name)]
    for name in named + starts:
        if frame.select(key, name).is_unique().all():
            remedy = "Write it as 2024-01-31."
            return TimeColumn((name,), format=times.find_format(table.frame[name], remedy))
    if not has_versions:
        return None
    raise InputError(
        f"{table.name} has several different rows for one {key!r}, and no date that tells them "
        "apart. Keep one row for each, or add a column such as valid_from."
    )


def later_columns(join: Join, frame: pl.DataFrame) -> list[str]:
    """List a versioned table's columns that say when a row stopped holding, which nobody knew."""
    if join.valid_from is None:
        return []
    named = [name for name in frame.columns if _END_WORDS & set(words(name))]
    return [name for name in named if times.looks_like_dates(frame[name])]


def _how(side: SideTable) -> Message:
    example = f"{side.name or 'FILE'}.csv:COLUMN=KEY"
    return Message(
        "Name the payments' column and the table's, as in ", Option("join", example), "."
    )
