"""Finding the files of a log in a folder."""

import logging
from collections import defaultdict
from pathlib import Path

from fraudsieve.errors import InputError
from fraudsieve.io.formats import InFolder, format_of, list_formats

_HIDDEN = (".", "_", "~$")

logger = logging.getLogger(__name__)


def files_in(path: Path) -> list[Path]:
    """List the file itself, or a folder's data files at any depth, less hidden ones and notes."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    files: defaultdict[InFolder, list[Path]] = defaultdict(list)
    for file in sorted(path.rglob("*")):
        file_format = format_of(file)
        is_hidden = any(part.startswith(_HIDDEN) for part in file.relative_to(path).parts)
        if file_format and file.is_file() and not is_hidden:
            files[file_format.in_folder].append(file)
    if files[InFolder.ALWAYS]:
        for file in files[InFolder.IF_NO_OTHER]:
            logger.warning("Passing over %s. If it is part of the log, name it.", file)
        return files[InFolder.ALWAYS]
    if not files[InFolder.IF_NO_OTHER]:
        raise InputError(f"The folder {path} holds no {list_formats(in_folder=True)} file.")
    return files[InFolder.IF_NO_OTHER]
