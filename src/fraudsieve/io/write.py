"""Writing results as CSV or Parquet."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from fraudsieve.errors import InputError
from fraudsieve.io.atomic import replacing
from fraudsieve.io.read import files_in


def check_destination(path: Path, suffixes: Iterable[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any long work, an output of the wrong kind or one that is also an input."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if path.exists() and any(path.samefile(file) for given in inputs for file in files_in(given)):
        raise InputError(f"{path} is one of the inputs. Write to another file.")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as file:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(file)
        else:
            write_csv(frame, file)


def write_csv(frame: pl.DataFrame, file: BinaryIO) -> None:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""

    def inert(text: pl.Expr) -> pl.Expr:
        formula = text.str.contains(r"^\s*[-+=@]|^[\t\r]") & ~text.str.contains(r"^[-+][\d.,]+$")
        return pl.when(~formula).then(text).otherwise("'" + text)

    frame = frame.with_columns(inert(cs.string()))
    frame.columns = pl.select(inert(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
    frame.write_csv(file, datetime_format="%Y-%m-%d %H:%M:%S%.f")
