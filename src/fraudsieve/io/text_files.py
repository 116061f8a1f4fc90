"""Decoding a file of text."""

import io
import logging

from fraudsieve.errors import InputError
from fraudsieve.io.sources import DataFile

logging.getLogger("bs4").addHandler(logging.NullHandler())  # what it cannot decode is refused


def read_text(file: DataFile) -> str:
    """Read UTF-8, Windows-1252 or what a byte-order mark names, with every line ending in LF."""
    from bs4 import UnicodeDammit  # slow to import, and Parquet does without it

    decoded = UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    encoding = decoded.original_encoding or ""
    if "\0" in text:
        raise InputError(
            f"{file} holds a NUL byte, so it is damaged, or is UTF-16 without a byte-order mark. "
            "Save it as CSV UTF-8."
        )
    if text and (decoded.contains_replacement_characters or not _is_supported(encoding)):
        raise InputError(f"{file} is not UTF-8, UTF-16 or Windows-1252 text. Save it as CSV UTF-8.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)


def _is_supported(encoding: str) -> bool:
    return encoding.startswith("utf") or encoding == "windows-1252"
