"""Parquet files, of which only the rows and columns that are wanted get read."""

from collections.abc import Sequence

import polars as pl

from fraudsieve.io.sources import DataFile


def scan_parquet(file: DataFile, known_names: Sequence[str]) -> pl.LazyFrame:
    """Open the file, whatever its name says about patterns or partitions."""
    source = file.read_bytes() if file.member else file.path
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)
