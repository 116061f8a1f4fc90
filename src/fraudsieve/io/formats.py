"""The formats of file that can be read.

A new format is a module with a `scan` function, and a line in `FORMATS`.
"""

from collections.abc import Callable, Sequence
from enum import IntEnum, auto
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fraudsieve.io.csv_files import scan_csv
from fraudsieve.io.excel_files import scan_excel
from fraudsieve.io.json_files import scan_json, scan_json_document
from fraudsieve.io.parquet_files import scan_parquet
from fraudsieve.io.sources import DataFile, content_suffix


class InFolder(IntEnum):
    """When a file that is found in a folder counts as part of the log."""

    ALWAYS = auto()
    IF_NO_OTHER = auto()
    """Beside files of the usual kinds, it is more often a note."""
    LAST_RESORT = auto()
    NEVER = auto()
    """Only in an archive that holds nothing else."""


class FileFormat(NamedTuple):
    """How files with one suffix are read."""

    name: str
    scan: Callable[[DataFile, Sequence[str]], pl.LazyFrame]
    """Opens a file. It is also given the column names to expect, which help to find a header."""
    in_folder: InFolder = InFolder.ALWAYS
    has_extra_rows: bool = False
    """Whether empty rows, totals and the like may stand among the payments."""


EXCEL = FileFormat("Excel", scan_excel, InFolder.IF_NO_OTHER, has_extra_rows=True)

FORMATS = {
    ".csv": FileFormat("CSV", scan_csv, has_extra_rows=True),
    ".tsv": FileFormat("CSV", scan_csv, InFolder.IF_NO_OTHER, has_extra_rows=True),
    ".txt": FileFormat("CSV", scan_csv, InFolder.NEVER, has_extra_rows=True),
    ".xlsx": EXCEL,
    ".xlsm": EXCEL,
    ".parquet": FileFormat("Parquet", scan_parquet),
    ".jsonl": FileFormat("JSON", scan_json),
    ".ndjson": FileFormat("JSON", scan_json),
    ".json": FileFormat("JSON", scan_json_document, InFolder.LAST_RESORT),
}


def format_of(path: Path) -> FileFormat | None:
    """Find a file's format by its name, which may also end in `.gz` or `.zst`."""
    return FORMATS.get(content_suffix(path))


def list_formats(*, in_folder: bool = False) -> str:
    """List the formats for a message, or only those that are looked for in a folder."""
    suffixes: dict[str, list[str]] = {}
    for suffix, file_format in FORMATS.items():
        if not (in_folder and file_format.in_folder is InFolder.NEVER):
            suffixes.setdefault(file_format.name, []).append(suffix)
    *others, last = [f"{name} ({', '.join(suffixes[name])})" for name in suffixes]
    return f"{', '.join(others)} or {last}"
