"""Setting aside the rows of a training log that are no payments with a true time."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from fraudsieve.durations import DAY, YEAR
from fraudsieve.errors import InputError
from fraudsieve.io import periods
from fraudsieve.io.tables import SetAside, Table
from fraudsieve.io.time_formats import EARLIEST, LATEST
from fraudsieve.io.time_rules import EARLIEST_EPOCH_TIME
from fraudsieve.io.times import TimeColumn
from fraudsieve.messages import Option
from fraudsieve.payments.line_items import find_order_column, one_row_an_order
from fraudsieve.schema.schema import Schema

MOST_WITHOUT_TIME = 0.02  # the share of a log's rows

_LONG_GAP = 2 * YEAR
_IMPOSSIBLE_GAP = 20 * YEAR  # which no quiet stretch lasts
_FEW_ROWS = 20


class RowFilter(NamedTuple):
    """Which rows of a log are payments. It holds for any part of the log, such as one period."""

    earliest: int = EARLIEST
    latest: int = LATEST
    """Times outside of these two are strays."""
    order_column: str | None = None
    """The id that the line items of one order share, if the log has a row for each."""

    @classmethod
    def of(cls, tables: Sequence[Table], schema: Schema) -> "RowFilter":
        """Decide from a log's tables.

        Evenly spaced rows show the range of times. Line items show only in rows that are adjacent.
        """
        clock = schema.time
        if clock is None or not tables:
            return cls()
        tables = [periods.with_written_times(table, clock) for table in tables]
        times = pl.concat(periods.written_times(table, clock) for table in tables)
        by_time = cls(*_valid_range(times, clock))
        orders = (find_order_column(by_time.apply(table, schema), schema) for table in tables)
        return by_time._replace(order_column=next(filter(None, orders), None))

    def apply(self, table: Table, schema: Schema) -> Table:
        """Keep the table's payments, with their times read. The rest go to its `set_aside`."""
        if schema.time is None:
            return table
        table = periods.with_written_times(table, schema.time)
        is_blank = periods.written_times(table, schema.time).is_null()
        table = table.without(is_blank, SetAside.BLANK_TIME)
        is_valid = periods.written_times(table, schema.time).is_between(self.earliest, self.latest)
        table = table.without(~is_valid, SetAside.STRAY_TIME)
        if self.order_column is None:
            return table
        orders = one_row_an_order(table, self.order_column, schema)
        is_merged = ~table.row_numbers.is_in(orders.row_numbers.implode())
        return table.without(is_merged, SetAside.LINE_ITEM)._replace(frame=orders.frame)


def set_aside_rows(
    tables: Sequence[Table], schema: Schema, row_filter: RowFilter | None = None
) -> tuple[list[Table], RowFilter]:
    """Drop the rows with a blank or stray time, and all but one row of each order.

    Returns the payments, with their times read, and the filter. Unless that is given, it is
    decided from these tables.
    """
    if schema.time:
        tables = [periods.with_written_times(table, schema.time) for table in tables]
    row_filter = row_filter or RowFilter.of(tables, schema)
    kept = [row_filter.apply(table, schema) for table in tables]
    rows = sum(len(table.frame) for table in tables)
    check_few_lack_times(schema, count_set_aside(kept), rows, _first_without_time(kept))
    return kept, row_filter


def count_set_aside(tables: Sequence[Table]) -> Counter[SetAside]:
    """Count the rows that were set aside for each reason, the readers' totals included."""
    counts: Counter[SetAside] = Counter()
    for table in tables:
        counts.update({reason: len(rows) for reason, rows in table.set_aside.items()})
    return counts


def as_history(table: Table, schema: Schema) -> Table:
    """Keep the payments of a table of history, which may be the very file of training."""
    return RowFilter(order_column=schema.order_column).apply(table, schema)


def check_few_lack_times(
    schema: Schema, counts: Mapping[SetAside, int], rows: int, example: str = ""
) -> None:
    """Refuse a log of this many rows if more than a small share has a blank or stray time.

    `example` says where the first of them stands.
    """
    blank = counts.get(SetAside.BLANK_TIME, 0)
    stray = counts.get(SetAside.STRAY_TIME, 0)
    if schema.time and blank + stray > MOST_WITHOUT_TIME * rows:
        causes = {"blank": blank, "years away from all the rest": stray}
        cause = " or ".join(cause for cause, count in causes.items() if count)
        raise InputError(
            f"In {blank + stray:,} of {rows:,} rows, the time in column {schema.time.name!r} is "
            f"{cause}{example}. At most {MOST_WITHOUT_TIME:.0%} can be set aside. Correct or "
            "remove those rows, or name another column with ",
            Option("time"),
            ".",
        )


def _first_without_time(tables: Sequence[Table]) -> str:
    for table in tables:
        for reason in (SetAside.BLANK_TIME, SetAside.STRAY_TIME):
            if reason in table.set_aside:
                return f", as in {table.name}, row {table.set_aside[reason][0] + 1:,}"
    return ""


def _valid_range(times: pl.Series, clock: TimeColumn) -> tuple[int, int]:
    """Cut the times at each long gap, and span the stretches that hold real payments.

    The margin lets a range that was found from a sample hold for all rows.
    """
    possible = times.filter(times.is_between(EARLIEST, LATEST))
    if possible.is_empty():
        return EARLIEST, LATEST
    days, counts = (possible // DAY * DAY).alias("day").value_counts().sort("day").to_numpy().T
    starts = np.flatnonzero(np.diff(days, prepend=-np.inf) > _LONG_GAP)
    first = days[starts]
    last = np.maximum.reduceat(days, starts)
    sizes = np.add.reduceat(counts, starts)
    main = sizes.argmax()
    if clock.unit and first[main] < EARLIEST_EPOCH_TIME:  # it counts from its own zero
        return EARLIEST, LATEST

    gaps = np.maximum(first - last[main], first[main] - last)
    is_few = sizes <= _FEW_ROWS
    if sizes[is_few].sum() > MOST_WITHOUT_TIME * len(times):  # the whole log is sparse
        is_few[:] = False
    is_real = (gaps < _IMPOSSIBLE_GAP) & ~is_few
    earliest = int(first[is_real].min()) - _LONG_GAP + DAY
    latest = int(last[is_real].max()) + _LONG_GAP
    return max(earliest, EARLIEST), min(latest, LATEST)
