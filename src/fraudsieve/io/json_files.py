"""JSON Lines files."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from fraudsieve.errors import InputError
from fraudsieve.io.text_files import read_text


def scan_json_lines(path: Path, known_names: Sequence[str]) -> pl.LazyFrame:
    """Read one row from each line. The types come from all lines."""
    content = read_text(path).encode()
    if not content or content.isspace():
        raise InputError(f"{path} is empty.")
    try:
        return pl.read_ndjson(content, infer_schema_length=None).lazy()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(
            f"Cannot read {path}: a line is not a JSON object like the others. "
            "Write one object a line, with null for NaN."
        ) from None
