"""What the remaining columns hold, and which of them a model could only memorise."""

import numpy as np
import polars as pl

from fraudsieve.card_numbers import LONG_NUMBER
from fraudsieve.io import cells, times
from fraudsieve.messages import Message, Option
from fraudsieve.schema import names
from fraudsieve.schema.exports import key_fingerprints
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Column

_FEW_VALUES = 20


def classify(column: pl.Series, date_format: str | None) -> Column:
    """How to read a column, going by its name and its values."""
    if key_fingerprints(column):
        return Column("identifier")
    if times.looks_like_dates(column):
        remedy = Message("Write it as 2024-01-31, or pass ", Option("ignore", column.name), ".")
        return Column("date", times.find_format(column, remedy, date_format))
    if names.matches(column.name, "moment") and times.epoch_unit(cells.try_numbers(column, ".")):
        return Column("date")
    if _is_named_identifier(column) or holds_long_numbers(column) or _is_serial(column):
        return Column("identifier")
    if names.matches(column.name, "code", "identifier"):
        return Column("category")
    return as_value(column)


def as_value(column: pl.Series) -> Column:
    """A number if nearly all cells are, so that the rest get an error. Else a category or an id."""
    if column.dtype.is_numeric():
        return Column("number")
    sample = cells.text(_spread(column)).drop_nulls()
    numbers = cells.try_numbers(sample, cells.decimal_mark(sample))
    if numbers.count() >= 0.99 * len(sample) and not sample.str.contains(r"^0\d+$").any():
        return Column("number", cells.decimal_mark(column))
    counts = sample.alias("value").value_counts(sort=True)["count"]
    coded = sample.unique().str.contains(r"^\S*[\d@]\S*$").sum() > 0.8 * len(counts)
    scattered = len(counts) > 200 and counts.head(_FEW_VALUES).sum() < 0.3 * len(sample)
    scattered |= len(counts) > 60 and counts[0] < 0.05 * len(sample)
    return Column(
        "identifier" if scattered or (coded and len(counts) > _FEW_VALUES) else "category"
    )


def reason_to_drop(column: pl.Series) -> LeftOut | None:
    """Why the column should be neither an input nor part of an entity, if it should not."""
    name = column.name
    if names.matches(name, "protected_trait"):
        return LeftOut.PROTECTED_TRAIT
    if names.matches(name, "secret") or name.lower() in ("cvv", "cvc"):
        return LeftOut.SECRET
    if names.matches(name, "row_index"):
        return LeftOut.ROW_INDEX
    if names.matches(name, "calendar"):
        return LeftOut.ABSOLUTE_TIME
    personal = names.matches(name, "person", "street_address")
    if personal and as_value(column).kind != "number":
        return LeftOut.NAME_OR_ADDRESS
    if cells.text(column.unique().head(20)).n_unique() <= 1:
        return LeftOut.CONSTANT
    return None


def reason_it_is_an_id(column: pl.Series) -> LeftOut | None:
    """Why a column of one file, in that file's order, only numbers or names its rows."""
    rows = len(column)
    if rows < 50 or column.head(5000).n_unique() < min(rows, 5000) or column.n_unique() < rows:
        return None
    values = column.cast(pl.Float64, strict=False)
    if values.has_nulls():
        return LeftOut.UNIQUE if as_value(column).kind == "identifier" else None
    if (values != values.round()).any():
        return None
    if values.is_sorted() or values.is_sorted(descending=True):
        return LeftOut.ROW_INDEX
    # Measurements that spread over so narrow a range would have repeated by chance.
    narrow = values.to_numpy().max() - values.to_numpy().min() < rows**2 / 20
    return LeftOut.UNIQUE if narrow else None


def holds_long_numbers(column: pl.Series) -> bool:
    """Whether many cells are numbers as long as a card's, whole or ruined by a spreadsheet."""
    sample = cells.text(_spread(column)).drop_nulls()
    shape = rf"^(?:{LONG_NUMBER})(?:\.0)?$|^\d[.,]\d+[eE]\+1[1-8]$"
    return 2 * sample.str.contains(shape).sum() > len(sample)


def could_name_entities(column: pl.Series) -> bool:
    """Whether the column has many values, none of them fractions, as ids do."""
    values = column.unique().drop_nulls()
    numbers = values.cast(pl.Float64, strict=False)
    return len(values) > _FEW_VALUES and not (numbers != numbers.round()).any()


def _is_named_identifier(column: pl.Series) -> bool:
    noun = names.entity_noun(column.name)
    suffixed = names.matches(column.name, "identifier")
    if noun and suffixed:
        return True
    if not (noun or suffixed):
        return False
    values = cells.text(column.unique()).drop_nulls()
    # `card` may hold Visa and Amex, `device` mobile and desktop, `phone` 0 and 1.
    if noun in names.PAYERS and len(values) > 2 and values.str.contains(r"\d").all():
        return True
    return len(values) > _FEW_VALUES


def _is_serial(column: pl.Series) -> bool:
    """Whether it holds whole numbers of one width, six or more, that recur and are not round."""
    sample = _spread(column).cast(pl.Float64, strict=False).to_numpy()
    if len(sample) == 0 or not (np.isfinite(sample) & (sample >= 1e5)).all() or (sample % 1).any():
        return False
    values, width = np.unique(sample), np.floor(np.log10(sample))
    recur = _FEW_VALUES < len(values) < 0.9 * len(sample)
    return bool(recur and np.ptp(width) == 0 and np.mean(values % 10 == 0) < 0.3)


def _spread(column: pl.Series) -> pl.Series:
    """Up to about 10,000 filled cells, the same ones in whatever order the rows stand."""
    filled = column.drop_nulls()
    step = len(filled) // 10_000 + 1
    if step == 1 or filled.head(1000).cast(pl.Float64, strict=False).null_count() == 0:
        return filled.gather_every(step)
    return filled.sort().gather_every(step)
