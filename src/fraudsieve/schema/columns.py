"""What the remaining columns hold, and which of them a model could only memorise."""

from functools import cached_property

import numpy as np
import polars as pl

from fraudsieve.card_numbers import LONG_NUMBER
from fraudsieve.io import cells, times
from fraudsieve.messages import Message, Option
from fraudsieve.schema import names, recognition, vocabulary
from fraudsieve.schema.afterwards import is_written_afterwards
from fraudsieve.schema.exports import key_fingerprints
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.meanings import PAYERS, Meaning
from fraudsieve.schema.normal_forms import DIGEST_PREFIX, FORMATS
from fraudsieve.schema.schema import Column

_FEW_VALUES = 20
_MOST_CODES = 60
_CATEGORY_MEANINGS = (Meaning.COUNTRY, Meaning.CURRENCY)
_CODE_MEANINGS = (Meaning.POSTCODE, Meaning.BIN, Meaning.LAST_DIGITS)


class RawColumn:
    """A column as it was written, with what several rules need to know about it."""

    def __init__(self, values: pl.Series) -> None:
        self.values = values
        self.name = values.name

    @cached_property
    def sample(self) -> pl.Series:
        """Up to about 10,000 filled cells as text, the same in whatever order the rows stand."""
        filled = self.values.drop_nulls()
        step = len(filled) // 10_000 + 1
        if step > 1 and filled.head(1000).cast(pl.Float64, strict=False).has_nulls():
            filled = filled.sort()
        return cells.text(filled.gather_every(step)).drop_nulls()

    @cached_property
    def meaning(self) -> Meaning | None:
        """What the values show the column to hold, with the help of its name."""
        return recognition.meaning_of(self.sample)


def classify(column: RawColumn, date_format: str | None) -> Column:
    """Work out how to read a column, from its values and its name."""
    values = column.values
    if key_fingerprints(values):
        return identifier(names.identifier_meaning(column.name))
    if column.sample.str.starts_with(DIGEST_PREFIX).any():
        return Column("category")
    if times.looks_like_dates(values):
        remedy = Message("Write it as 2024-01-31, or pass ", Option("ignore", column.name), ".")
        return Column("date", times.find_format(values, remedy, date_format))
    if names.matches(column.name, "moment") and times.epoch_unit(cells.try_numbers(values, ".")):
        return Column("date")
    if column.meaning in _CATEGORY_MEANINGS:
        return Column("category", meaning=column.meaning)
    if column.meaning in _CODE_MEANINGS and values.n_unique() <= _FEW_VALUES:
        return Column("category", meaning=column.meaning)
    if column.meaning:
        return identifier(column.meaning)
    if _is_named_identifier(values) or holds_long_numbers(column) or _is_serial(column):
        return identifier(names.entity_meaning(column.name), is_recognised=False)
    if names.matches(column.name, "code", "identifier"):
        return Column("category")
    return as_value(column)


def identifier(meaning: Meaning | None, *, is_recognised: bool = True) -> Column:
    """Describe an identifier. It gets a normal form only if its values were recognised."""
    normal_form = FORMATS.get(meaning) if meaning and is_recognised else None
    return Column("identifier", normal_form, meaning)


def as_value(column: RawColumn) -> Column:
    """Take a column for a measurement if it is one, else for a category or an id."""
    if column.values.dtype.is_numeric():
        return Column("number")
    sample = column.sample
    if _is_measurement(column):
        return Column("number", cells.decimal_mark(column.values))
    counts = sample.alias("value").value_counts(sort=True)["count"]
    distinct = sample.unique()
    is_coded = distinct.str.contains(r"^\S*[\d@]\S*$").sum() > 0.8 * len(counts)
    most_codes = _MOST_CODES if _are_short_codes(distinct) else _FEW_VALUES
    is_scattered = len(counts) > 200 and counts.head(_FEW_VALUES).sum() < 0.3 * len(sample)
    is_flat = len(counts) > _MOST_CODES and counts[0] < 0.05 * len(sample)
    is_id = is_scattered or is_flat or (is_coded and len(counts) > most_codes)
    return Column("identifier" if is_id else "category")


def is_secret(column: RawColumn) -> bool:
    """Tell whether a column holds security codes or passwords, and not the result of a check."""
    if not names.matches(column.name, "security_code"):
        return False
    distinct = column.sample.unique()
    is_varied = len(distinct) > _FEW_VALUES
    if names.matches(column.name, "secret"):
        return is_varied or distinct.str.contains(r"\d{3}|\S{12}").any()
    codes = int(column.sample.str.contains(r"^\d{3,4}(?:\.0)?$").sum())
    is_result = names.matches(column.name, "check_result") and not is_varied
    return 2 * codes > len(column.sample) and not is_result


def reason_to_drop(column: RawColumn) -> LeftOut | None:
    """Find why the column should be neither an input nor part of an entity, if it should not."""
    name = column.name
    if names.matches(name, "protected_trait"):
        return LeftOut.PROTECTED_TRAIT
    if names.matches(name, "row_index"):
        return LeftOut.ROW_INDEX
    if names.matches(name, "calendar"):
        return LeftOut.ABSOLUTE_TIME
    if names.matches(name, "person") and not column.meaning and as_value(column).kind != "number":
        return LeftOut.NAME_OR_ADDRESS
    if is_constant(column.values):
        return LeftOut.CONSTANT
    return LeftOut.AFTERWARDS if is_written_afterwards(column.values) else None


def is_constant(column: pl.Series) -> bool:
    """Tell whether all cells are the same, or all are blank."""
    if column.head(1000).n_unique() > _FEW_VALUES:
        return False
    return cells.text(column.unique().head(_FEW_VALUES)).n_unique() <= 1


def reason_it_is_an_id(column: pl.Series) -> LeftOut | None:
    """Find why a column of one file, in that file's order, only numbers or names its rows."""
    rows = len(column)
    if rows < 50 or column.head(5000).n_unique() < min(rows, 5000) or column.n_unique() < rows:
        return None
    values = column.cast(pl.Float64, strict=False)
    if values.has_nulls():
        is_date = times.looks_like_dates(column)
        is_id = not is_date and as_value(RawColumn(column)).kind == "identifier"
        return LeftOut.UNIQUE if is_id else None
    if (values != values.round()).any():
        return None
    if values.is_sorted() or values.is_sorted(descending=True):
        return LeftOut.ROW_INDEX
    # Measurements that spread over so narrow a range would have repeated by chance.
    narrow = values.to_numpy().max() - values.to_numpy().min() < rows**2 / 20
    return LeftOut.UNIQUE if narrow else None


def holds_long_numbers(column: RawColumn) -> bool:
    """Tell whether many cells are as long as a card's number, whole or ruined by a spreadsheet."""
    shape = rf"^(?:{LONG_NUMBER})(?:\.0)?$|^\d[.,]\d+[eE]\+1[1-8]$"
    return 2 * column.sample.str.contains(shape).sum() > len(column.sample)


def could_name_entities(column: pl.Series) -> bool:
    """Tell whether the column has many values, none of them fractions, as ids do."""
    values = column.unique().drop_nulls()
    numbers = values.cast(pl.Float64, strict=False)
    return len(values) > _FEW_VALUES and not (numbers != numbers.round()).any()


def _is_measurement(column: RawColumn) -> bool:
    """Tell whether a column of text holds numbers, so that any other cell should get an error."""
    sample = column.sample
    if sample.str.contains(r"^0\d+$").any():
        return False
    if sample.n_unique() <= _MOST_CODES:
        distinct = cells.text(column.values.unique()).drop_nulls()
        if _are_short_codes(distinct) and cells.try_numbers(distinct, ".").has_nulls():
            return False
    numbers = cells.try_numbers(sample, cells.decimal_mark(sample))
    if numbers.count() >= 0.99 * len(sample):
        return True
    if numbers.count() < 0.8 * len(sample) or numbers.n_unique() <= _FEW_VALUES:
        return False
    if (numbers != numbers.round()).any():
        return True
    # Whole numbers are ids if the other cells are codes too, or say that there is no id.
    others = sample.filter(numbers.is_null()).unique()
    if others.str.contains(r"^\S*\d\S*$").any():
        return False
    return not any(vocabulary.says(cell, "placeholder") for cell in others)


def _are_short_codes(distinct: pl.Series) -> bool:
    """Tell whether values are short, and most of them numbers, such as 0 to 6 and U."""
    are_short = distinct.str.contains(r"^[[:alnum:]+<>]{1,3}$").all()
    return are_short and 2 * int(distinct.str.contains(r"^\d+$").sum()) >= len(distinct)


def _is_named_identifier(column: pl.Series) -> bool:
    meaning = names.entity_meaning(column.name)
    suffixed = names.matches(column.name, "identifier")
    if meaning and suffixed:
        return True
    if not (meaning or suffixed):
        return False
    values = cells.text(column.unique()).drop_nulls()
    # `card` may hold Visa and Amex, `device` mobile and desktop, `phone` 0 and 1.
    if meaning in PAYERS and len(values) > 2 and values.str.contains(r"\d").all():
        return True
    return len(values) > _FEW_VALUES


def _is_serial(column: RawColumn) -> bool:
    """Tell whether it holds recurring whole numbers of one width, six or more, and not round."""
    sample = column.sample.cast(pl.Float64, strict=False).to_numpy()
    if len(sample) == 0 or not (np.isfinite(sample) & (sample >= 1e5)).all() or (sample % 1).any():
        return False
    values = np.unique(sample)
    width = np.floor(np.log10(sample))
    recur = _FEW_VALUES < len(values) < 0.9 * len(sample)
    return bool(recur and np.ptp(width) == 0 and np.mean(values % 10 == 0) < 0.3)
