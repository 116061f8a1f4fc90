"""Finding the files of a log in a folder or a ZIP archive, and the columns in folders' names."""

import logging
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from fraudsieve.errors import InputError
from fraudsieve.io.formats import InFolder, format_of, list_formats
from fraudsieve.io.sources import DataFile, open_zip

_HIDDEN = (".", "_", "~$")
_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"

logger = logging.getLogger(__name__)


def files_in(path: Path) -> list[Path]:
    """List the file itself, or a folder's data files at any depth, less hidden ones and notes."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    files = [file for file in path.rglob("*") if file.is_file()]
    log_files = _log_files(path, files, InFolder.LAST_RESORT)
    if not log_files:
        raise InputError(f"The folder {path} holds no {list_formats(in_folder=True)} file.")
    return log_files


def unpacked(file: DataFile) -> list[DataFile]:
    """List the file itself, or the data files in it if it is a ZIP archive."""
    if file.member or not _is_archive(file.path):
        return [file]
    with file.path.open("rb") as content, open_zip(file, content, "a ZIP archive") as archive:
        names = [part.filename for part in archive.infolist() if not part.is_dir()]
    members = [DataFile(file.path, name, file.sheet) for name in names]
    by_path = {member.full_path: member for member in members if format_of(member.full_path)}
    log_files = _log_files(file.path, by_path, InFolder.NEVER)
    if not log_files:
        raise InputError(f"The archive {file} holds no {list_formats()} file.")
    return [by_path[path] for path in log_files]


def partition_values(file: DataFile) -> dict[str, str | None]:
    """Read the columns that stand in the names of the folders right above a file.

    >>> partition_values(DataFile(Path("log/country=DE/shop=A%2FB/part-0.parquet")))
    {'country': 'DE', 'shop': 'A/B'}
    """
    names = (folder.name for folder in file.full_path.absolute().parents)
    values = {}
    for folder_name in reversed(list(takewhile(lambda name: "=" in name[1:], names))):
        column, _, value = folder_name.partition("=")
        values[unquote(column)] = None if value == _BLANK_PARTITION else unquote(value)
    return values


def _is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _log_files(folder: Path, files: Iterable[Path], least_likely: InFolder) -> list[Path]:
    """Pick the files of the kinds that are likeliest to be a log, and name the others."""
    ranks = {}
    for file in sorted(files):
        file_format = format_of(file)
        if any(part.startswith(_HIDDEN) for part in file.relative_to(folder).parts):
            continue
        if file_format:
            ranks[file] = file_format.in_folder
        elif _is_archive(file):
            ranks[file] = InFolder.LAST_RESORT
    likeliest = min([least_likely, *ranks.values()])
    for file, rank in ranks.items():
        if rank > likeliest:
            logger.warning("Passing over %s. If it is part of the log, name it.", file)
    return [file for file, rank in ranks.items() if rank == likeliest]
