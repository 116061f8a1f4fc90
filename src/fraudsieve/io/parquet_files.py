"""Parquet files, of which only the rows and columns that are wanted get read."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl


def scan_parquet(path: Path, known_names: Sequence[str]) -> pl.LazyFrame:
    """Open the file, whatever its name says about patterns or partitions."""
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)
