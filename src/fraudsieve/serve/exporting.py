"""The service's payments as a log that `train`, `score` and `evaluate` take."""

import os
from contextlib import closing
from pathlib import Path

import polars as pl

from fraudsieve.durations import UNITS
from fraudsieve.errors import InputError
from fraudsieve.io.times import Clock
from fraudsieve.payments.tokens import ASSUMED_COLUMN, OWN, STATE_COLUMN, as_exported
from fraudsieve.serve.intake import Schema
from fraudsieve.serve.stream_clock import Pace, wall_clock
from fraudsieve.store.sqlite import REPEAT, TYPES, Store, unpacked


def export(state: str | os.PathLike[str]) -> pl.DataFrame:
    """Every payment of a state, its history included. The service may be running.

    A served payment that is past the label delay with no report is genuine, unless it was blocked.
    """
    with closing(Store(Path(state))) as store, store.reported(), store.transaction():
        if not store.version or (schema := store.schema) is None:
            raise InputError(f"No service has run on {state} yet.")
        now = Pace(store).newest() if schema.roles.time else wall_clock()
        parts = store.frames([*TYPES], "true order by time, row")
        log = pl.concat(_as_log(part, schema, now - schema.roles.delay) for part in parts)
    return log.with_columns(pl.lit(str(Path(state).resolve())).alias(STATE_COLUMN))


def _as_log(frame: pl.DataFrame, schema: Schema, settled: int) -> pl.DataFrame:
    roles, forms = as_exported(schema.roles, has_label_times=schema.has_label_times), schema.stored
    went_through = pl.col("decision").is_in(["allow", "review"]) & (pl.col("time") <= settled)
    first = [pl.col("id").str.split(REPEAT).list.first().alias(schema.id)]
    last = [pl.col("label").fill_null(pl.when(went_through).then(0)).alias(roles.label or "")]
    if roles.time and len(roles.time.columns) == 1:
        first.append(_written(frame["time"], roles.time))
    if roles.label_time:
        last.append(_written(frame["reported"], roles.label_time))
    last.append((pl.col("label").is_null() & went_through).fill_null(False).alias(ASSUMED_COLUMN))
    last += [pl.col(name).alias(OWN + name) for name in ("score", "decision", "reasons", "model")]
    own = frame.select(*first, *last)
    cells = unpacked(frame["cells"], forms).drop(own.columns, strict=False)
    cells = cells.cast({n: pl.Datetime("us") for n in cells.columns if forms[n].kind == "date"})
    return pl.DataFrame([*own[:, : len(first)], *cells, *own[:, len(first) :]])


def _written(times: pl.Series, clock: Clock) -> pl.Expr:
    if clock.unit is None:
        return pl.lit(times).cast(pl.Datetime("us")).alias(clock.name)
    return (pl.lit(times) / UNITS[clock.unit]).alias(clock.name)
