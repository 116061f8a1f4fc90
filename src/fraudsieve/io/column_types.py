"""Bringing the types of a typed file's columns down to numbers, times in UTC and text."""

import uuid

import polars as pl
import polars.selectors as cs

UNREADABLE = cs.nested() | cs.object()

LARGEST_FRACTION = 1e11  # past which a decimal may be an id, whose digits a float would lose
_LONGEST_BINARY = 500  # bytes that are kept of a cell
_UUID_BYTES = 16


def flattened(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Make the fields of nested objects into columns named `parent.child`."""
    while True:
        schema = frame.collect_schema()
        extensions = [name for name in schema if isinstance(schema[name], pl.BaseExtension)]
        nested = [name for name in schema if isinstance(schema[name], pl.Struct)]
        if not (extensions or nested):
            return frame
        frame = frame.with_columns(pl.col(name).ext.storage() for name in extensions)
        frame = frame.unnest(nested, separator=".") if nested else frame


def with_simple_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert every column that is not yet numbers, times without a zone, or text."""
    spelled = cs.categorical() | cs.enum() | cs.boolean() | cs.time() | cs.by_dtype(pl.Null)
    return frame.with_columns(
        spelled.cast(pl.String),
        cs.duration().dt.total_seconds(),
        cs.datetime(time_zone="*").dt.convert_time_zone("UTC").dt.replace_time_zone(None),
        *map(_from_decimals, frame.select(cs.decimal())),
        *map(_from_binary, frame.select(cs.binary())),
    )


def _from_decimals(column: pl.Series) -> pl.Series:
    """Keep fractions as numbers, whose decimal mark is then in no doubt, and ids as text."""
    floats = column.cast(pl.Float64)
    has_fractions = isinstance(column.dtype, pl.Decimal) and column.dtype.scale > 0
    if has_fractions and (floats.abs() < LARGEST_FRACTION).all():
        return floats
    return column.cast(pl.String)


def _from_binary(column: pl.Series) -> pl.Series:
    distinct = column.drop_nulls().unique()
    spelled = pl.Series([_binary_as_text(cell) for cell in distinct.to_list()], dtype=pl.String)
    return column.replace_strict(distinct, spelled, default=None, return_dtype=pl.String)


def _binary_as_text(cell: bytes) -> str:
    """Write bytes as the text that they are, else as a UUID or in hexadecimal."""
    decoded = cell.decode(errors="surrogateescape")
    if decoded.isprintable():
        return decoded[:_LONGEST_BINARY]
    if len(cell) == _UUID_BYTES:
        return str(uuid.UUID(bytes=cell))
    return cell[:_LONGEST_BINARY].hex()
