"""The service's payments as a log that `train`, `score` and `evaluate` take."""

import os
from contextlib import closing
from pathlib import Path

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.errors import InputError
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema.exports import ASSUMED_COLUMN, OWN_PREFIX, STATE_COLUMN, as_exported
from fraudsieve.serve.requests import StateSchema
from fraudsieve.serve.stream_clock import StreamClock, wall_clock
from fraudsieve.store.sqlite import REPEAT, TYPES, Store, unpacked


def export(state: str | os.PathLike[str]) -> pl.DataFrame:
    """Every payment of a state, its history included. The service may be running.

    A served payment that is past the label delay with no report is genuine, unless it was blocked.
    """
    with closing(Store(Path(state))) as store, store.reported(), store.transaction():
        if not store.version or (state_schema := store.state_schema) is None:
            raise InputError(f"No service has run on {state} yet.")
        now = StreamClock(store).newest() if state_schema.schema.time else wall_clock()
        parts = store.frames([*TYPES], "true order by time, row")
        log = pl.concat(
            _as_log(part, state_schema, now - state_schema.schema.delay) for part in parts
        )
    return log.with_columns(pl.lit(str(Path(state).resolve())).alias(STATE_COLUMN))


def _as_log(frame: pl.DataFrame, state_schema: StateSchema, settled: int) -> pl.DataFrame:
    schema, forms = (
        as_exported(state_schema.schema, has_label_times=state_schema.has_label_times),
        state_schema.stored,
    )
    went_through = pl.col("decision").is_in(["allow", "review"]) & (pl.col("time") <= settled)
    first = [pl.col("id").str.split(REPEAT).list.first().alias(state_schema.id)]
    last = [pl.col("label").fill_null(pl.when(went_through).then(0)).alias(schema.label or "")]
    if schema.time and len(schema.time.columns) == 1:
        first.append(_written(frame["time"], schema.time))
    if schema.label_time:
        last.append(_written(frame["reported"], schema.label_time))
    last.append((pl.col("label").is_null() & went_through).fill_null(False).alias(ASSUMED_COLUMN))
    last += [
        pl.col(name).alias(OWN_PREFIX + name) for name in ("score", "decision", "reasons", "model")
    ]
    own = frame.select(*first, *last)
    cells = unpacked(frame["cells"], forms).drop(own.columns, strict=False)
    cells = cells.cast({n: pl.Datetime("us") for n in cells.columns if forms[n].kind == "date"})
    return pl.DataFrame([*own[:, : len(first)], *cells, *own[:, len(first) :]])


def _written(times: pl.Series, clock: TimeColumn) -> pl.Expr:
    if clock.unit is None:
        return pl.lit(times).cast(pl.Datetime("us")).alias(clock.name)
    return (pl.lit(times) / UNITS[clock.unit]).alias(clock.name)
