"""Which values of a category a model knows by name, and the numbers that stand for them."""

import polars as pl

from fraudsieve.arrays import Flags
from fraudsieve.payments.privacy import may_stand_in_model

Categories = tuple[str | None, ...]
"""Values in rising order of fraud rate. None stands for every rare or unseen value."""

MAX_CATEGORIES = 200
MIN_CATEGORY_ROWS = 20
_PRIOR_FRAUDS = 5  # a value's fraud rate is pulled towards the overall one by this much


def rank_categories(column: pl.Series, fraud: Flags) -> Categories:
    """Order the common values, and all others as one, by their smoothed fraud rates."""
    rows = pl.DataFrame({"value": column, "fraud": fraud}).drop_nulls()
    counts = rows.group_by("value").agg(rows=pl.len(), frauds=pl.sum("fraud"))
    counts = counts.sort("rows", "value", descending=True)
    common = counts.head(MAX_CATEGORIES).filter(pl.col("rows") >= MIN_CATEGORY_ROWS)
    common = common.filter(pl.Series(map(may_stand_in_model, common["value"]), dtype=pl.Boolean))
    prior_rows = _PRIOR_FRAUDS * (len(fraud) + 1) / (fraud.sum() + 1)

    def smoothed_rate(size: float, frauds: float) -> float:
        return float((frauds + _PRIOR_FRAUDS) / (size + prior_rows))

    rates = {value: smoothed_rate(size, frauds) for value, size, frauds in common.iter_rows()}
    rates[None] = smoothed_rate(
        size=int(counts["rows"].sum()) - int(common["rows"].sum()),
        frauds=int(counts["frauds"].sum()) - int(common["frauds"].sum()),
    )
    return tuple(sorted(rates, key=rates.__getitem__))
