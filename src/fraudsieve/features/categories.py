"""Which values of a category a model knows by name, and the numbers that stand for them."""

import polars as pl

from fraudsieve.arrays import Codes, Flags
from fraudsieve.payments.privacy import may_stand_in_model

Categories = tuple[str | None, ...]
"""Values in rising order of fraud rate. None stands for every rare or unseen value."""

MAX_CATEGORIES = 200
MIN_CATEGORY_ROWS = 20
MIN_CATEGORY_PAYERS = 10
"""A value that fewer payers share could point to one of them, so no model knows it."""
_LEAST_LIFT = 2  # an attacked value's fraud rate, as a multiple of the overall one
_FALSE_ALARMS = 0.01  # the chance that any value is taken for attacked when none is
_PRIOR_FRAUDS = 5  # a value's fraud rate is pulled towards the overall one by this much


def rank_categories(column: pl.Series, fraud: Flags, payer: Codes) -> Categories:
    """Order the common values, and all others as one, by their smoothed fraud rates.

    `payer` tells the rows' payers apart.
    """
    rows = pl.DataFrame({"value": column, "fraud": fraud, "payer": payer}).drop_nulls()
    counts = rows.group_by("value").agg(
        rows=pl.len(), frauds=pl.sum("fraud"), payers=pl.n_unique("payer")
    )
    counts = counts.sort("rows", "value", descending=True)
    least_payers = min(MIN_CATEGORY_PAYERS, max(rows["payer"].n_unique() // 2, 2))
    common = counts.filter(pl.col("rows") >= MIN_CATEGORY_ROWS, pl.col("payers") >= least_payers)
    common = common.head(MAX_CATEGORIES).drop("payers")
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


def attacked_categories(column: pl.Series, fraud: Flags, payer: Codes) -> Categories:
    """List only the values with far more defrauded payers than chance gives, after all others.

    Among hundreds of values, the fraud rates of the rest would be noise for a model to memorise.
    """
    from scipy.stats import poisson  # slow to import, and scoring does without it

    rows = pl.DataFrame({"value": column, "fraud": fraud, "payer": payer}).drop_nulls()
    payers = rows.group_by("value", "payer").agg(pl.col("fraud").any())
    counts = payers.group_by("value").agg(payers=pl.len(), defrauded=pl.sum("fraud"))
    expected = counts["payers"].to_numpy() * payers["fraud"].sum() / max(len(payers), 1)
    chance = poisson.sf(counts["defrauded"].cast(pl.Int64) - 1, _LEAST_LIFT * expected)
    attacked = counts.filter(
        pl.Series(chance * len(counts) < _FALSE_ALARMS), pl.col("payers") >= MIN_CATEGORY_PAYERS
    )
    ranked = attacked.sort(pl.col("defrauded") / pl.col("payers"), "value").tail(MAX_CATEGORIES)
    return (None, *filter(may_stand_in_model, ranked["value"]))
