"""Exports with one row for each item of an order, of which each order is one payment."""

import numpy as np
import polars as pl

from fraudsieve.arrays import Ints
from fraudsieve.errors import InputError
from fraudsieve.io import cells, periods
from fraudsieve.io.tables import Table, located
from fraudsieve.messages import Option
from fraudsieve.schema import names
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Schema
from fraudsieve.schema.statuses import read_labels

_FEWEST_ORDERS = 0.02  # the share with several different rows; fewer are chance repeats
_AT_ONE_TIME = 0.9  # the share of repeats that have their order's time


def find_order_column(table: Table, schema: Schema) -> str | None:
    """Find the id that repeats, with the same time, in rows that are not copies of each other."""
    if schema.time is None:
        return None
    candidates = [schema.id] if schema.id else names.matching(table.frame.columns, "payment_id")
    for name in sorted(candidates):
        if schema.left_out.get(name) is LeftOut.IGNORED:
            continue
        if name in table.frame and _repeats_for_items(table, name, schema):
            return name
    return None


def one_row_an_order(table: Table, order_column: str, schema: Schema) -> Table:
    """Keep one row of each order, with the order's amount. It is a fraud if any of its rows is."""
    if order_column not in table.frame:
        return table
    orders = _orders(table, order_column, schema)
    is_item = orders.is_duplicated() & orders.struct.field("id").is_not_null()
    if not is_item.any():
        return table
    items = table.where(is_item)
    orders = orders.filter(is_item)
    amounts = _amounts(items, orders, order_column, schema)
    with located(items):
        ranking = _best_first(items.frame, schema)
    chosen = ranking.filter(orders.gather(ranking).is_first_distinct())

    item_places = is_item.arg_true()
    if amounts is not None:
        column = table.frame[amounts.name].clone().scatter(item_places, amounts)
        table = table._replace(frame=table.frame.with_columns(column))
    return table.where((~is_item).scatter(item_places.gather(chosen), True))


def merged_orders(table: Table, schema: Schema) -> tuple[Table, Ints]:
    """Keep one row of each order to score, and give each row of the table its order's place."""
    name = schema.order_column
    if name is None or name not in table.frame:
        return table, np.arange(len(table.frame))
    orders = one_row_an_order(table, name, schema)
    is_kept = table.row_numbers.is_in(orders.row_numbers.implode())
    rows = pl.DataFrame({"order": _orders(table, name, schema), "is_kept": is_kept})
    rows = rows.with_columns(place=pl.when("is_kept").then(pl.col("is_kept").cum_sum() - 1))
    places = rows.select(pl.coalesce("place", pl.col("place").max().over("order"))).to_series()
    return orders, places.cast(pl.Int64).to_numpy()


def _best_first(items: pl.DataFrame, schema: Schema) -> pl.Series:
    """Rank the rows: frauds first, then the fullest, then by content and never by their order."""
    keys = [pl.sum_horizontal(pl.all().is_not_null()), *map(pl.lit, items)]
    if schema.label and schema.label in items:
        keys.insert(0, pl.lit(read_labels(items[schema.label], schema)))
    return items.select(pl.arg_sort_by(keys, descending=True, nulls_last=True)).to_series()


def _orders(table: Table, order_column: str, schema: Schema) -> pl.Series:
    """Give each row its order's id and time. A retry with another status is a payment apart."""
    assert schema.time is not None
    parts = {
        "id": cells.text(table.frame[order_column]),
        "time": periods.payment_times(table, schema.time),
    }
    if schema.status and schema.status in table.frame:
        parts["status"] = table.frame[schema.status]
    return pl.DataFrame(parts).to_struct()


def _repeats_for_items(table: Table, name: str, schema: Schema) -> bool:
    ids = table.frame[name].drop_nulls()
    if ids.n_unique() > (1 - _FEWEST_ORDERS) * len(ids):
        return False
    table = table.where(cells.text(table.frame[name]).is_not_null())
    table = table.where(table.frame.select(pl.struct(pl.all()).is_first_distinct()).to_series())
    orders = _orders(table, name, schema)
    order_count = orders.n_unique()
    items = len(orders) - order_count
    repeats = len(orders) - orders.struct.field("id").n_unique()
    return items > max(_FEWEST_ORDERS * order_count, _AT_ONE_TIME * repeats, 5)


def _amounts(
    items: Table, orders: pl.Series, order_column: str, schema: Schema
) -> pl.Series | None:
    """Give each item its order's amount as written, and refuse an order whose items disagree."""
    if schema.amount is None or schema.amount not in items.frame:
        return None
    written = items.frame[schema.amount]
    with located(items):
        amounts = cells.numbers(written, schema.columns[schema.amount].format)
    frame = pl.DataFrame({"order": orders, "amount": amounts, "written": written})
    amount = pl.col("amount")
    disagrees = frame.select((amount.min() != amount.max()).over("order")).to_series()
    if disagrees.any():
        row = items.row_numbers[disagrees.arg_true()[0]]
        raise InputError(
            f"{items.name} has one row for each line item: {order_column!r} repeats with the same "
            f"time, and {schema.amount!r} differs within an order, as in row {row + 1:,}. Name the "
            "column of the order's total with ",
            Option("amount"),
            ", or export one row an order. If each row is a payment of its own, pass ",
            Option("ignore", order_column),
            ".",
        )
    filled = pl.col("written").filter(amount.is_not_null()).first().over("order")
    return frame.select(filled.alias(schema.amount)).to_series()
