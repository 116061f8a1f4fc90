"""Giving each payment its row of a table of customers, cards or merchants, as of its own time."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from fraudsieve.durations import NEVER
from fraudsieve.errors import InputError
from fraudsieve.io import cells, times
from fraudsieve.io.tables import Table, located
from fraudsieve.io.times import TimeColumn
from fraudsieve.messages import Option
from fraudsieve.payments.side_tables import (
    JoinData,
    SideTable,
    find_join,
    later_columns,
    read_side_tables,
)
from fraudsieve.schema.exports import STATE_COLUMN, key_fingerprints
from fraudsieve.schema.schema import Join, Schema
from fraudsieve.schema.time_columns import find_time
from fraudsieve.settings import Hints

_KEY = " key"
_TIME = " time"
_ROW = " row"


class Lookup:
    """One table, ready to join. Its cells stay as written, to be read like the payments' own."""

    def __init__(self, join: Join, table: Table, wanted: Collection[str] | None = None) -> None:
        self.join = join
        own = (join.key, *(join.valid_from.columns if join.valid_from else ()))
        table.require(own)
        names = {name: f"{join.table}.{name}" for name in table.frame.columns if name not in own}
        names = {old: new for old, new in names.items() if wanted is None or new in wanted}
        self.columns = list(names.values())
        with located(table):
            key = cells.keys(table.frame[join.key])
            start = pl.repeat(-NEVER, len(key), dtype=pl.Int64, eager=True)
            if join.valid_from:
                start = times.read_times(table.frame, join.valid_from).fill_null(-NEVER)
        rows = pl.DataFrame([key.alias(_KEY), start.alias(_TIME)])
        rows = rows.with_columns(table.frame[old].alias(new) for old, new in names.items())
        self._rows = rows.drop_nulls(_KEY).unique().sort(_TIME, _KEY)
        if not self._rows.select(_KEY, _TIME).is_unique().all():
            raise InputError(f"{table.name} has several different rows for one {join.key!r}.")

    def add_to(self, table: Table, time_column: TimeColumn | None) -> Table:
        """Add the columns that the table lacks. A payment without a row gets blanks."""
        missing = [name for name in self.columns if name not in table.frame]
        if not missing:
            return table
        table.require([self.join.column])
        if key_fingerprints(table.frame[self.join.column]):
            return table  # an export's hashed ids match nothing
        with located(table):
            payments = cells.keys(table.frame[self.join.column]).alias(_KEY).to_frame()
            time = pl.repeat(0, len(payments), dtype=pl.Int64, eager=True)
            if self.join.valid_from and time_column:
                time = (
                    table.times
                    if table.times is not None
                    else times.read_times(table.frame, time_column, far_off=True)
                )
        payments = payments.with_columns(time.fill_null(-NEVER).alias(_TIME)).with_row_index(_ROW)
        joined = payments.sort(_TIME).join_asof(
            self._rows.select(_KEY, _TIME, *missing), on=_TIME, by=_KEY, check_sortedness=False
        )
        return table._replace(frame=table.frame.hstack(joined.sort(_ROW).select(missing)))

    def row_for(self, key: str | None, time: int | None) -> dict[str, Any]:
        """Find one payment's cells, as `add_to` does for a table."""
        starts, rows = self._versions.get(key, ((), ()))
        version = bisect_right(starts, time or 0) - 1
        if version < 0:
            return dict.fromkeys(self.columns)
        return dict(zip(self.columns, rows[version], strict=True))

    @cached_property
    def _versions(self) -> dict[str | None, tuple[list[int], list[list[Any]]]]:
        versions: dict[str | None, tuple[list[int], list[list[Any]]]] = {}
        for key, start, *row in self._rows.iter_rows():
            starts, rows = versions.setdefault(key, ([], []))
            starts.append(start)
            rows.append(row)
        return versions


def lookups_for(schema: Schema, join: JoinData | None, keep: Collection[str] = ()) -> list[Lookup]:
    """Prepare the given tables for a model's joins, with only the columns to read or keep."""
    sides = read_side_tables(join)
    read = {*schema.source_columns, *schema.label_columns, schema.status or ""}
    lookups = []
    for known in schema.joins:
        needed = [name for name in read if known.gives(name)]
        kept = [name for name in keep if known.gives(name)]
        side = _side_for(known, needed or kept, sides)
        if side and (needed or kept):
            lookups.append(Lookup(known, side.table, needed + kept))
    return lookups


def find_lookups(
    tables: Sequence[Table], sides: Sequence[SideTable], hints: Hints, earlier: Schema | None
) -> tuple[list[Lookup], TimeColumn | None]:
    """Work out how each table joins a new log, and find the log's time if one has versions."""
    if not sides:
        return [], None
    frames = [table.frame for table in tables]
    with_readable_ids = [frame for frame in frames if STATE_COLUMN not in frame]
    payments = max(with_readable_ids or frames, key=len)
    known = {other.table: other for other in earlier.joins} if earlier else {}
    lookups = []
    for side in sides:
        how = (
            known[side.name] if side.name in known and not side.keys else find_join(side, payments)
        )
        frame = side.table.frame.drop(later_columns(how, side.table.frame))
        lookups.append(Lookup(how, side.table._replace(frame=frame)))
    names = [lookup.join.table for lookup in lookups]
    if len(set(names)) < len(names):
        raise InputError("Two tables in ", Option("join"), " have one name. Rename one.")
    if not any(lookup.join.valid_from for lookup in lookups):
        return lookups, None
    time_column = find_time(payments, hints)
    if time_column is None:
        cause = "A table with dated versions needs the payments' time. Name it with "
        raise InputError(cause, Option("time"), ".")
    return lookups, time_column


def with_joined(tables: Sequence[Table], lookups: Sequence[Lookup], schema: Schema) -> list[Table]:
    """Join each table, and refuse one that then still lacks a joined column."""
    joined = []
    for table in tables:
        for lookup in lookups:
            table = lookup.add_to(table, schema.time)
        for join in schema.joins:
            needed = [name for name in schema.required_in(table.frame.columns) if join.gives(name)]
            if missing := [name for name in needed if name not in table.frame]:
                cause = f"The model reads {missing[0]!r}, which {table.name} lacks."
                raise InputError(f"{cause} Give the table {join.table} with ", Option("join"), ".")
        joined.append(table)
    return joined


def _side_for(join: Join, needed: list[str], sides: Sequence[SideTable]) -> SideTable | None:
    """Find the table by its name or, since a newer file may be named anew, by its columns."""
    columns = {join.key, *(name.removeprefix(f"{join.table}.") for name in needed)}
    named = [side for side in sides if side.name == join.table]
    fitting = [side for side in sides if columns <= set(side.table.frame.columns)]
    return next(iter(named + fitting), None)
