"""Decompressing and decoding a file of text."""

import gzip
import io
import logging
import sys
import zlib
from pathlib import Path

from fraudsieve.errors import InputError
from fraudsieve.io.limits import FREE_GROWTH, check_size

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP_START = b"\x1f\x8b"
_ZSTD_START = b"\x28\xb5"
_COMPRESSED_SUFFIXES = (".gz", ".zst")

logging.getLogger("bs4").addHandler(logging.NullHandler())  # what it cannot decode is refused


def read_text(path: Path) -> str:
    """Read UTF-8, Windows-1252 or what a byte-order mark names, with every line ending in LF."""
    from bs4 import UnicodeDammit  # slow to import, and Parquet does without it

    decoded = UnicodeDammit(_read_bytes(path), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    encoding = decoded.original_encoding or ""
    if "\0" in text:
        raise InputError(
            f"{path} holds a NUL byte, so it is damaged, or is UTF-16 without a byte-order mark. "
            "Save it as CSV UTF-8."
        )
    if text and (decoded.contains_replacement_characters or not _is_supported(encoding)):
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def content_suffix(path: Path) -> str:
    """Give the suffix of what a file holds: `.csv` for both `A.CSV` and `a.csv.gz`."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSED_SUFFIXES else name.suffix


def _is_supported(encoding: str) -> bool:
    return encoding.startswith("utf") or encoding == "windows-1252"


def _read_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(2)
    if start == _GZIP_START:
        return _decompressed(path, gzip.GzipFile(path))
    if start == _ZSTD_START:
        return _decompressed(path, zstd.ZstdFile(path))
    check_size(path, path.stat().st_size)
    return path.read_bytes()


def _decompressed(path: Path, file: io.BufferedIOBase) -> bytes:
    content = io.BytesIO()
    try:
        with file:
            while content.write(file.read(FREE_GROWTH)):
                check_size(path, content.tell())
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError):
        raise InputError(
            f"Cannot read {path}: its compressed data is damaged or cut short."
        ) from None
    return content.getvalue()
