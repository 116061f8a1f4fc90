"""Files, folders and frames as tables, with each cell still as it was written."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, Union

import polars as pl
import polars.selectors as cs

from fraudsieve.card_numbers import is_card_number, mask, mask_numbers
from fraudsieve.errors import InputError
from fraudsieve.io.column_types import UNREADABLE, flattened, with_simple_types
from fraudsieve.io.extra_rows import find_extra_rows
from fraudsieve.io.folders import files_in, partition_values, unpacked
from fraudsieve.io.forks import check_not_broken_by_fork
from fraudsieve.io.formats import EXCEL, format_of, list_formats
from fraudsieve.io.headers import holds_data, name_key
from fraudsieve.io.limits import MAX_CELL, check_width
from fraudsieve.io.pandas_frames import from_pandas, is_pandas
from fraudsieve.io.sources import DataFile
from fraudsieve.io.tables import SetAside, Table

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = Union[str, os.PathLike[str], pl.DataFrame, pl.LazyFrame, "pd.DataFrame"]
Data: TypeAlias = Union[Source, Sequence[Source]]  # noqa: UP007

ROW = " fraudsieve row"

_ROWS_NAMED = 10

logger = logging.getLogger(__name__)


class Scan(NamedTuple):
    """A table whose rows have not been picked yet. Of Parquet, only those that are get read."""

    name: str
    frame: pl.LazyFrame
    """With the column ROW, which numbers the rows."""
    format_name: str | None = None
    """The file's format, or None for a frame."""
    set_aside: Mapping[SetAside, Sequence[int]] = {}
    """The rows that the reader has passed over, by their ROW. They are not in `frame`."""
    unreadable: tuple[str, ...] = ()
    """The columns that hold lists or objects. In `frame`, they are blank."""

    @classmethod
    def of(cls, table: Table) -> "Scan":
        """Make a scan of a table that is already in memory."""
        frame = table.frame.select(table.row_numbers.alias(ROW), pl.all()).lazy()
        return cls(table.name, frame, set_aside=table.set_aside, unreadable=table.unreadable)

    def read(self, wanted: pl.Expr | None = None) -> Table:
        """Read all rows, or those for which `wanted` is true."""
        frame = self.collect(self.frame if wanted is None else self.frame.filter(wanted))
        rows = frame.drop_in_place(ROW)
        is_whole_file = wanted is None and (rows.is_empty() or rows[-1] == len(rows) - 1)
        _check_cell_sizes(self.name, frame)
        with _reading(self.name, self.format_name):
            return Table(
                self.name,
                with_simple_types(frame),
                None if is_whole_file else rows,
                set_aside=self.set_aside,
                unreadable=self.unreadable,
            )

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
        Column names to expect. A column takes its spelling from these, or else from the first
        table that has it.
    """
    check_not_broken_by_fork()
    scans = []
    known_names = list(like)
    for source in _files_and_frames(data):
        if isinstance(source, DataFile):
            scan = _open_file(source, known_names)
        else:
            scan = _open_frame(source, name)
        with _reading(scan.name, scan.format_name):
            frame = flattened(scan.frame)
            renames = _clean_names(scan.name, frame.collect_schema().names()[1:], known_names)
        frame = frame.rename({old: new for old, new in renames.items() if old != new})
        unreadable = tuple(frame.select(UNREADABLE).collect_schema())
        frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in unreadable)
        scans.append(scan._replace(frame=frame, unreadable=unreadable))
        known_names = list(dict.fromkeys([*known_names, *renames.values()]))
    return scans


def with_sheet(data: Data, sheet: str | None) -> Data:
    """Name the sheet to read in each workbook among the sources. None changes nothing."""
    if sheet is None:
        return data
    sources: list[Source] = []
    for source in _files_and_frames(data):
        if isinstance(source, DataFile) and format_of(source.full_path) is EXCEL:
            sources.append(replace(source, sheet=sheet))
        else:
            sources.append(source)
    return sources


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Put one frame under another. A column whose type differs between them becomes text."""
    types: dict[str, pl.DataType] = {}
    for frame in frames:
        for name, dtype in frame.schema.items():
            types[name] = dtype if types.get(name, dtype) == dtype else pl.String()
    alike = [frame.cast({name: types[name] for name in frame.columns}) for frame in frames]
    return pl.concat(alike, how="diagonal")


def _files_and_frames(data: Data | None) -> Iterator[Source]:
    if data is None:
        return
    sources = data if isinstance(data, list | tuple) else [data]
    for source in sources:
        if isinstance(source, DataFile):
            yield source
        elif isinstance(source, str | os.PathLike):
            for path in files_in(Path(source)):
                with _reading(str(path), "ZIP"):
                    files = unpacked(DataFile(path))
                yield from files
        else:
            yield source


def _open_file(file: DataFile, known_names: Sequence[str]) -> Scan:
    file_format = format_of(file.full_path)
    if file_format is None:
        raise InputError(f"Cannot tell what kind of file {file} is. Give {list_formats()}.")
    with _reading(str(file), file_format.name):
        frame = file_format.scan(file, known_names)
        # Numbered any later, the rows of Parquet could no longer be skipped.
        scan = Scan(str(file), frame.with_row_index(ROW), file_format.name)
        if file_format.has_extra_rows:
            scan = _without_extra_rows(scan, find_extra_rows(frame.drop(UNREADABLE).collect()))
        present = set(map(name_key, frame.collect_schema()))
    partitions = [
        pl.lit(value, pl.String).alias(name)
        for name, value in partition_values(file).items()
        if name_key(name) not in present
    ]
    return scan._replace(frame=scan.frame.with_columns(partitions))


def _without_extra_rows(scan: Scan, extra: Mapping[int, SetAside | None]) -> Scan:
    if not extra:
        return scan
    set_aside = defaultdict(list)
    for row, reason in sorted(extra.items()):
        if reason:
            set_aside[reason].append(row)
    for reason, rows in set_aside.items():
        named = ", ".join(f"row {row + 1:,}" for row in rows[:_ROWS_NAMED])
        more = f" and {len(rows) - _ROWS_NAMED:,} more" if len(rows) > _ROWS_NAMED else ""
        logger.warning("Passing over %s, %s%s: %s.", scan.name, named, more, reason.description)
    payments = scan.collect(scan.frame.filter(~pl.col(ROW).is_in(list(extra))))
    return scan._replace(frame=payments.lazy(), set_aside=dict(set_aside))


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
        if format_name is None:  # the error's own text may quote cells
            cause = f"its query fails with a {type(error).__name__}. Collect it to see why"
        elif isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        else:
            cause = f"it is damaged or cut short, or is not {format_name}"
        raise InputError(f"Cannot read {name}: {cause}.") from None


def _clean_names(
    table_name: str, header: Sequence[str], known_names: Sequence[str]
) -> dict[str, str]:
    """Give each column its trimmed name, spelled as it is known where that leaves no doubt."""
    check_width(table_name, len(header))
    names = [name.strip() for name in header]
    if any(is_card_number(name) or mask(name) != mask_numbers(name) for name in names):
        raise holds_data(table_name)
    for key in (str.casefold, name_key):
        absent = _by_key(set(known_names).difference(names), key)
        unknown = _by_key(set(names).difference(known_names), key)
        respelled = {unknown[shared]: absent[shared] for shared in absent.keys() & unknown.keys()}
        names = [respelled.get(name, name) for name in names]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{table_name} has two columns named {name!r}. Rename one.")
    return dict(zip(header, names, strict=True))


def _by_key(names: set[str], key: Callable[[str], str]) -> dict[str, str]:
    """Index the names by their keys, less those that share one."""
    counts = Counter(map(key, names))
    return {key(name): name for name in names if counts[key(name)] == 1}


def _check_cell_sizes(table_name: str, frame: pl.DataFrame) -> None:
    for longest in frame.select(cs.string().str.len_bytes().max()):
        if (longest.item() or 0) > MAX_CELL:
            raise InputError(
                f"{table_name}, column {longest.name!r} has a cell of over {MAX_CELL:,} bytes. "
                "Check that each quote is closed, or remove the column."
            )
