"""pandas frames, read without importing pandas or PyArrow."""

import sys
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.column_types import LARGEST_FRACTION

if TYPE_CHECKING:
    import pandas as pd


def is_pandas(source: object) -> TypeGuard["pd.DataFrame"]:
    """Tell whether something is a pandas frame."""
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def from_pandas(frame: "pd.DataFrame") -> pl.DataFrame:
    """Convert a frame, with the named levels of its index as columns."""
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    if levels:
        frame = frame.reset_index(levels)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The frame has two columns named {repeated!r}. Rename one.")
    return pl.DataFrame({str(name): _converted(column) for name, column in frame.items()})


def _converted(column: "pd.Series") -> pl.Series:
    """Convert a column. Mixed and nullable ones go through text, which keeps every digit."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        dtype = "datetime64[us]" if column.dtype.kind == "M" else None
        return pl.Series(column.to_numpy(dtype), nan_to_null=True)
    pandas = sys.modules["pandas"]
    if isinstance(column.dtype, pandas.CategoricalDtype):
        codes = pl.Series(column.cat.codes.to_numpy(np.int64)).replace(-1, None)
        return _converted(column.cat.categories.to_series()).gather(codes)
    held = pandas.api.types.infer_dtype(column)
    if held == "bytes":
        return pl.Series(column.to_numpy(object, na_value=None).tolist(), dtype=pl.Binary)
    text = pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist())
    if held in ("decimal", "floating", "mixed-integer-float"):
        numbers = text.cast(pl.Float64)  # whose decimal mark is then in no doubt
        if (numbers.abs() < LARGEST_FRACTION).all():
            return numbers
    return text
