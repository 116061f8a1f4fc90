"""JSON files: one object a line, an array of objects, or an object that holds such an array."""

import re
from collections.abc import Sequence

import msgspec
import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.sources import DataFile
from fraudsieve.io.text_files import read_text

_JSON_START = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_ARRAY_OF_OBJECTS = re.compile(rb"\s*\[\s*\{")


def scan_json(file: DataFile, known_names: Sequence[str]) -> pl.LazyFrame:
    """Read one row from each object."""
    return parse_json(file, read_text(file).encode())


def scan_json_document(file: DataFile, known_names: Sequence[str]) -> pl.LazyFrame:
    """Do the same for a file that may be an API's answer, such as `{"data": [...]}`."""
    content = read_text(file).encode()
    try:
        fields = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, RecursionError):
        return parse_json(file, content)
    arrays = [name for name, value in fields.items() if _ARRAY_OF_OBJECTS.match(bytes(value))]
    is_one_payment = not fields.keys().isdisjoint(known_names)
    if is_one_payment or not arrays:
        return parse_json(file, b"[" + content + b"]")
    if len(arrays) > 1:
        raise InputError(f"{file} holds several arrays of objects. Save the payments' by itself.")
    return parse_json(file, bytes(fields[arrays[0]]))


def is_json(content: bytes) -> bool:
    """Tell whether text starts as JSON objects do, which no CSV header does."""
    return _JSON_START.match(content) is not None


def parse_json(file: DataFile, content: bytes) -> pl.LazyFrame:
    """Read an array of objects, or one object from each line. The types come from all of them."""
    if not content or content.isspace():
        raise InputError(f"{file} is empty.")
    read = pl.read_json if _ARRAY_OF_OBJECTS.match(content) else pl.read_ndjson
    try:
        return read(content, infer_schema_length=None).lazy()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(
            f"Cannot read {file}: a row is not a JSON object like the others. "
            "Write one object a line, or an array of them, with null for NaN."
        ) from None
