"""Files, folders and frames as tables, with each cell still as it was written."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, Union

import polars as pl
import polars.selectors as cs

from fraudsieve.card_numbers import is_card_number
from fraudsieve.errors import InputError
from fraudsieve.io.folders import files_in
from fraudsieve.io.forks import check_not_broken_by_fork
from fraudsieve.io.formats import format_of, list_formats
from fraudsieve.io.limits import MAX_CELL, check_width
from fraudsieve.io.pandas_frames import from_pandas, is_pandas
from fraudsieve.io.tables import Table

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Union[str, os.PathLike[str], pl.DataFrame, pl.LazyFrame, "pd.DataFrame"]
Data: TypeAlias = Union[Source, Sequence[Source]]  # noqa: UP007

ROW = " fraudsieve row"


class Scan(NamedTuple):
    """A table whose rows have not been picked yet. Of Parquet, only those that are get read."""

    name: str
    frame: pl.LazyFrame
    """With the column ROW, which numbers the rows."""
    format_name: str | None = None
    """The file's format, or None for a frame."""

    @classmethod
    def of(cls, table: Table) -> "Scan":
        """Make a scan of a table that is already in memory."""
        return cls(table.name, table.frame.lazy().with_row_index(ROW))

    def read(self, wanted: pl.Expr | None = None) -> Table:
        """Read all rows, or those for which `wanted` is true."""
        if wanted is None:
            frame = self.collect(self.frame.drop(ROW))
            rows = None
        else:
            frame = self.collect(self.frame.filter(wanted))
            rows = frame.drop_in_place(ROW)
        _check_cell_sizes(self.name, frame)
        with _reading(self.name, self.format_name):
            return Table(self.name, _with_simple_types(frame), rows)

    def only(self, columns: Sequence[str]) -> "Scan":
        """Keep those of the columns that the table has."""
        return self._replace(frame=self.frame.select(cs.by_name(ROW, *columns, require_all=False)))

    def collect(self, query: pl.LazyFrame) -> pl.DataFrame:
        """Run a query on this table, and refuse the table if it cannot be read."""
        with _reading(self.name, self.format_name):
            return query.collect()


def read_tables(
    data: Data | None, name: str = "the frame", like: Iterable[str] = ()
) -> list[Table]:
    """Read the whole of every table that `scan_tables` opens."""
    return [scan.read() for scan in scan_tables(data, name, like)]


def scan_tables(data: Data | None, name: str = "the frame", like: Iterable[str] = ()) -> list[Scan]:
    """Open paths, folders and pandas or Polars frames, in the order given.

    Parameters
    ----------
    data
        One source or several.
    name
        What messages call a frame.
    like
        Column names to expect. A column takes its letter case from these, or else from the first
        table that has it.
    """
    check_not_broken_by_fork()
    scans = []
    known_names = list(like)
    for source in _files_and_frames(data):
        if isinstance(source, Path):
            scan = _open_file(source, known_names)
        else:
            scan = _open_frame(source, name)
        with _reading(scan.name, scan.format_name):
            frame = _flattened(scan.frame)
            renames = _clean_names(scan.name, frame.collect_schema().names()[1:], known_names)
        frame = frame.rename({old: new for old, new in renames.items() if old != new})
        scans.append(scan._replace(frame=frame.drop(cs.nested() | cs.binary() | cs.object())))
        known_names = list(dict.fromkeys([*known_names, *renames.values()]))
    return scans


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Put one frame under another. A column whose type differs between them becomes text."""
    types: dict[str, pl.DataType] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            types[name] = dtype if types.get(name, dtype) == dtype else pl.String()
    alike = [frame.cast({name: types[name] for name in frame.columns}) for frame in frames]
    return pl.concat(alike, how="diagonal")


def _files_and_frames(data: Data | None) -> Iterator[object]:
    if data is None:
        return
    sources = data if isinstance(data, list | tuple) else [data]
    for source in sources:
        if isinstance(source, str | os.PathLike):
            yield from files_in(Path(source))
        else:
            yield source


def _open_file(path: Path, known_names: Sequence[str]) -> Scan:
    file_format = format_of(path)
    if file_format is None:
        raise InputError(f"Cannot tell what kind of file {path} is. Give {list_formats()}.")
    with _reading(str(path), file_format.name):
        # Numbered any later, the rows of Parquet could no longer be skipped.
        frame = file_format.scan(path, known_names).with_row_index(ROW)
    return Scan(str(path), frame, file_format.name)


def _open_frame(frame: object, name: str) -> Scan:
    if is_pandas(frame):
        frame = from_pandas(frame)
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        kind = type(frame).__name__
        raise InputError(f"Expected a path or a pandas or Polars frame; got {kind}.")
    return Scan(name, frame.lazy().with_row_index(ROW))


@contextmanager
def _reading(name: str, format_name: str | None) -> Iterator[None]:
    """Turn a failure to read a file or a lazy frame into an `InputError`."""
    try:
        yield
    except PermissionError:
        raise InputError(f"Cannot read {name}: permission is denied.") from None
    except FileNotFoundError:
        raise InputError(f"Cannot read {name}: a file is missing.") from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        if format_name is None:
            cause = str(error).partition("\n")[0][:120].rstrip(".")
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        else:
            cause = f"it is damaged or cut short, or is not {format_name}"
        raise InputError(f"Cannot read {name}: {cause}.") from None


def _flattened(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Make the fields of nested objects into columns named `parent.child`."""
    while nested := frame.select(cs.struct()).collect_schema().names():
        frame = frame.unnest(nested, separator=".")
    return frame


def _clean_names(
    table_name: str, header: Sequence[str], known_names: Sequence[str]
) -> dict[str, str]:
    """Give each column its trimmed name, in the letter case in which that is known."""
    check_width(table_name, len(header))
    trimmed = [name.strip() for name in header]
    absent = set(known_names).difference(trimmed)
    new = set(trimmed).difference(known_names)
    spellings = {name.casefold(): name for name in known_names if name in absent}
    names = [spellings.get(name.casefold(), name) if name in new else name for name in trimmed]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{table_name} has two columns named {name!r}. Rename one.")
        if is_card_number(name):
            raise InputError(
                f"The first row of {table_name} holds data. Add a row of column names."
            )
    return dict(zip(header, names, strict=True))


def _check_cell_sizes(table_name: str, frame: pl.DataFrame) -> None:
    for longest in frame.select(cs.string().str.len_bytes().max()):
        if (longest.item() or 0) > MAX_CELL:
            raise InputError(
                f"{table_name}, column {longest.name!r} has a cell of over {MAX_CELL:,} bytes. "
                "Check that each quote is closed, or remove the column."
            )


def _with_simple_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Bring the columns' types down to numbers, times in UTC and text."""
    spelled = cs.categorical() | cs.enum() | cs.boolean() | cs.decimal() | cs.time()
    return frame.with_columns(
        (spelled | cs.by_dtype(pl.Null)).cast(pl.String),
        cs.duration().dt.total_seconds(),
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None),
    )
