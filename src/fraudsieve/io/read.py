"""Files, folders and frames as tables, with each cell still as it was written."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, Union

import numpy as np
import polars as pl
import polars.selectors as cs

from fraudsieve.card_numbers import is_card_number
from fraudsieve.errors import InputError
from fraudsieve.io import sheets
from fraudsieve.io.cells import Table as Table

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Union[str, os.PathLike[str], pl.DataFrame, pl.LazyFrame, "pd.DataFrame"]
Data: TypeAlias = Union[Source, Sequence[Source]]  # noqa: UP007

ROW = " fraudsieve row"

logger = logging.getLogger(__name__)


def _read_json_lines(path: Path, _: list[str]) -> pl.LazyFrame:
    return pl.read_ndjson(sheets.read_text(path), infer_schema_length=None).lazy()


_READERS: dict[str, Callable[[Path, list[str]], pl.LazyFrame]] = {
    ".csv": lambda path, known: sheets.read_csv(path, known).lazy(),
    ".tsv": lambda path, known: sheets.read_csv(path, known).lazy(),
    ".txt": lambda path, known: sheets.read_csv(path, known).lazy(),
    ".xlsx": lambda path, known: sheets.read_xlsx(path, known).lazy(),
    ".parquet": lambda path, _: pl.scan_parquet(path, glob=False, hive_partitioning=False),
    ".jsonl": _read_json_lines,
    ".ndjson": _read_json_lines,
}
_KINDS = "CSV (.csv, .tsv, .txt), Excel (.xlsx), Parquet (.parquet) or JSON Lines (.jsonl)"


class Scan(NamedTuple):
    """A table whose rows have not been picked yet. Of Parquet, only those that are get read."""

    name: str
    frame: pl.LazyFrame
    """With the column ROW, which numbers the rows."""

    @classmethod
    def of(cls, table: Table) -> "Scan":
        return cls(table.name, table.frame.lazy().with_row_index(ROW))

    def read(self, wanted: pl.Expr | None = None) -> Table:
        frame = self.collect(self.frame.drop(ROW) if wanted is None else self.frame.filter(wanted))
        rows = None if wanted is None else frame.drop_in_place(ROW)
        for name, longest in frame.select(cs.string().str.len_bytes().max()).to_dict().items():
            if (longest.item() or 0) > sheets.MAX_CELL:
                raise InputError(
                    f"{self.name}, column {name!r} has a cell of over {sheets.MAX_CELL:,} bytes. "
                    "Check that each quote is closed, or remove the column."
                )
        return Table(self.name, _simplified(frame), rows)

    def only(self, columns: Sequence[str]) -> "Scan":
        """With those of the columns that it has."""
        return Scan(self.name, self.frame.select(cs.by_name(ROW, *columns, require_all=False)))

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        try:
            return query.collect()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise _unreadable(self.name, error) from None


def read_tables(
    data: Data | None, name: str = "the frame", like: Iterable[str] = ()
) -> list[Table]:
    return [scan.read() for scan in scan_tables(data, name, like)]


def scan_tables(data: Data | None, name: str = "the frame", like: Iterable[str] = ()) -> list[Scan]:
    """Open paths, folders and pandas or Polars frames, in the order given.

    A column takes its letter case from `like`, or else from the first table that has it.
    """
    scans: list[Scan] = []
    known = list(like)
    for source in [] if data is None else data if isinstance(data, list | tuple) else [data]:
        if isinstance(source, str | os.PathLike):
            opened = [(str(path), _open(path, known)) for path in files_in(Path(source))]
        elif isinstance(source, pl.DataFrame | pl.LazyFrame):
            opened = [(name, source.lazy().with_row_index(ROW))]
        elif is_pandas(source):
            opened = [(name, _from_pandas(source).lazy().with_row_index(ROW))]
        else:
            kind = type(source).__name__
            raise InputError(f"Expected a path or a pandas or Polars frame; got {kind}.")
        scans += [Scan(title, _with_clean_header(title, frame, known)) for title, frame in opened]
    return scans


def files_in(path: Path) -> list[Path]:
    """The file itself, or a folder's data files, less hidden ones and notes."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file()
        and _suffix(file) in _READERS.keys() - {".txt"}
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(path).parts)
    ]
    # Beside files of the usual kinds, a workbook is more often a note than a part of the log.
    if usual := [file for file in found if _suffix(file) not in (".xlsx", ".tsv")]:
        for file in sorted(set(found) - set(usual)):
            logger.warning("Passing over %s. If it is part of the log, name it.", file)
        return usual
    if not found:
        raise InputError(f"The folder {path} holds no {_KINDS.replace(', .txt', '')} file.")
    return found


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One frame under another. A column whose type differs between them becomes text."""
    types: dict[str, pl.DataType] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            types[name] = dtype if types.get(name, dtype) == dtype else pl.String()
    alike = [frame.cast({name: types[name] for name in frame.columns}) for frame in frames]
    return pl.concat(alike, how="diagonal")


def is_pandas(source: object) -> bool:
    return "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix


def _open(path: Path, known: list[str]) -> pl.LazyFrame:
    if _suffix(path) not in _READERS:
        raise InputError(f"Cannot tell what kind of file {path} is. Give {_KINDS}.")
    try:
        # Numbered any later, the rows of Parquet could no longer be skipped.
        frame = _READERS[_suffix(path)](path, known).with_row_index(ROW)
        frame.collect_schema()
    except (pl.exceptions.PolarsError, *sheets.BROKEN) as error:
        raise _unreadable(path, error) from None
    return frame


def _unreadable(name: object, error: BaseException) -> InputError:
    cause = str(error).partition("\n")[0][:120].rstrip(".")
    if "TapeError" in cause:
        cause = "a line is not JSON. Write one object a line, with null for NaN"
    elif "more fields" in cause or "not specified in schema" in cause:
        cause = "a row has more cells than the header has names. Quote those that hold a separator"
    elif "could not parse" in cause or "malformed" in cause:
        cause = "a quote is not closed, or stands inside a cell that is not quoted"
    return InputError(f"Cannot read {name}: {cause}.")


def _from_pandas(frame: "pd.DataFrame") -> pl.DataFrame:
    """Convert without PyArrow. Mixed and nullable columns go through text, which keeps digits."""
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The frame has two columns named {twice!r}. Rename one.")

    def convert(column: "pd.Series") -> pl.Series:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
            dtype = "datetime64[us]" if column.dtype.kind == "M" else None
            return pl.Series(column.to_numpy(dtype), nan_to_null=True)
        return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist())

    return pl.DataFrame({str(name): convert(column) for name, column in frame.items()})


def _with_clean_header(name: str, frame: pl.LazyFrame, known: list[str]) -> pl.LazyFrame:
    """New names are added to `known`."""
    while nested := frame.select(cs.struct()).collect_schema().names():
        frame = frame.unnest(nested, separator=".")
    written = frame.collect_schema().names()[1:]
    sheets.check_width(name, len(written))
    names = [column.strip() for column in written]
    present, familiar = set(names), set(known)
    missing = {column.casefold(): column for column in known if column not in present}
    names = [n if n in familiar else missing.get(n.casefold(), n) for n in names]
    for column, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{name} has two columns named {column!r}. Rename one.")
        if is_card_number(column):
            raise InputError(f"The first row of {name} holds data. Add a row of column names.")
    known += [column for column in names if column not in familiar]
    renamed = {old: new for old, new in zip(written, names, strict=True) if old != new}
    return frame.rename(renamed).drop(cs.nested() | cs.binary() | cs.object())


def _simplified(frame: pl.DataFrame) -> pl.DataFrame:
    """With the column types brought down to numbers, times and text."""
    spelled = cs.categorical() | cs.enum() | cs.boolean() | cs.decimal() | cs.time()
    return frame.with_columns(
        (spelled | cs.by_dtype(pl.Null)).cast(pl.String),
        cs.duration().dt.total_seconds(),
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None),
    )
