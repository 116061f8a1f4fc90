"""A hidden folder beside the output, in which workers leave its parts."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from fraudsieve.errors import InputError

# Workers may run as other users. Anyone may add a file, or read one whose name they know, but
# only the client may list the folder, and the names are random.
_FOLDER_MODE = 0o733
_FILE_MODE = 0o644


@contextmanager
def draft_folder(output: Path) -> Iterator[Path]:
    """Make the folder, and remove it for good even while workers are still writing."""
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=f".{output.name}.", dir=output.parent))
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror or error}.") from None
    try:
        folder.chmod(_FOLDER_MODE)
        yield folder
    finally:
        # Under another name, no worker can add a file to it while it is being emptied.
        shutil.rmtree(folder.rename(f"{folder}.done"))


def write_draft(rows: pl.LazyFrame, folder: Path) -> Path:
    """Write a new file in the folder, which fails if the client has given up and removed it."""
    path = folder / f"{secrets.token_hex(16)}.parquet"
    try:
        with path.open("xb") as file:
            path.chmod(_FILE_MODE)
            rows.sink_parquet(file)
    except OSError as error:
        raise InputError(f"A worker cannot write in {folder.parent}: {error.strerror}.") from None
    return path


def scan_draft(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)
