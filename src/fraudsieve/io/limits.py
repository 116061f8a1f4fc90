"""The sizes past which a file is refused."""

from pathlib import Path

from fraudsieve.errors import InputError

MAX_COLUMNS = 5000
MAX_CELL = 100_000  # bytes
MAX_CONTENT = 16 * 2**30  # bytes in one file, once decompressed
FREE_GROWTH = 2**27  # bytes to which any compressed file may grow
MAX_GROWTH = 250  # times its size on disk, past those


def check_width(name: str, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def check_size(path: Path, size: int) -> None:
    """Refuse a file whose content, of `size` bytes, is too large or has grown too much."""
    if size > min(MAX_CONTENT, FREE_GROWTH + MAX_GROWTH * path.stat().st_size):
        raise InputError(
            f"{path} holds over {MAX_CONTENT >> 30} GiB of text, or over {MAX_GROWTH} times its "
            "own size. Split it, or save it as Parquet."
        )
