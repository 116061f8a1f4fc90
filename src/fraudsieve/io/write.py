"""Writing results as CSV or Parquet."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from fraudsieve.errors import InputError
from fraudsieve.io.atomic import replacing
from fraudsieve.io.folders import files_in


def check_destination(path: Path, suffixes: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, an output of the wrong kind or one that is also an input."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    input_files = (file for source in inputs for file in files_in(source))
    if path.exists() and any(map(path.samefile, input_files)):
        raise InputError(f"{path} is one of the inputs. Write to another file.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write Parquet if the name says so, and otherwise CSV."""
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(file)
        else:
            write_csv(frame, file)


def write_csv(frame: pl.DataFrame, file: BinaryIO) -> None:
    """Write CSV in which text that a spreadsheet would run as a formula is made inert."""
    header = pl.select(_inert(pl.lit(pl.Series(frame.columns)))).to_series()
    inert = frame.with_columns(_inert(cs.string()))
    inert.columns = header.to_list()
    inert.write_csv(file, datetime_format="%Y-%m-%d %H:%M:%S%.f")


def _inert(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that starts like a formula and is not a signed number."""
    is_formula = text.str.contains(r"^\s*[-+=@]|^[\t\r]") & ~text.str.contains(r"^[-+][\d.,]+$")
    return pl.when(~is_formula).then(text).otherwise("'" + text)
