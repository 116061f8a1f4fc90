"""The Fraud Detection Handbook's 12 window features: our kernels, Polars and DuckDB.

Each side starts from the same frame in memory, sorted by time, and ends with the features in the
frame's order. The peers' windows are set to the rules of time, and all answers are compared.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from fraudsieve.durations import DAY, NEVER, SECOND
from fraudsieve.features.families import FeatureGroup
from fraudsieve.features.plan import Plan
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.log import Log
from fraudsieve.schema.schema import Column, Schema

DAYS = (1, 7, 30)
DELAY = 7
S = DAY // SECOND
HANDBOOK_FEATURES = [
    *(f"card.{name}_{days}d" for days in DAYS for name in ("count", "average_amount")),
    *(f"terminal.{name}_{days}d" for days in DAYS for name in ("fraud_rate", "labelled_count")),
]


def read(path: Path) -> pl.DataFrame:
    names = {"TX_TIME_SECONDS": "t", "CUSTOMER_ID": "card", "TERMINAL_ID": "terminal"}
    names |= {"TX_AMOUNT": "amount", "TX_FRAUD": "fraud"}
    return pl.read_parquet(path, columns=list(names)).rename(names)


def grown(frame: pl.DataFrame, rows: int) -> pl.DataFrame:
    """The frame, followed by itself later in time, to this many rows."""
    step = pl.col("t").max() + 1
    copies = [frame.with_columns(pl.col("t") + n * step) for n in range(rows // len(frame) + 1)]
    return pl.concat(copies).head(rows).rechunk()


def with_fraudsieve(frame: pl.DataFrame) -> list[np.ndarray]:
    """The product's own blocks, which compute seven further features on the way."""
    windows = tuple(days * DAY for days in DAYS)
    plan = Plan(
        [],
        [
            FeatureGroup("velocity", ("card",), windows),
            FeatureGroup("known_fraud", ("terminal",), windows),
        ],
    )
    columns = dict.fromkeys(["card", "terminal"], Column("identifier"))
    log = Log(
        schema=Schema(amount="amount", columns=columns, delay=DELAY * DAY),
        time=frame["t"].to_numpy() * SECOND,
        amount=frame["amount"].to_numpy(),
        label=frame["fraud"].to_numpy().astype(np.int8),
        label_time=np.full(len(frame), NEVER),
        label_source=np.full(len(frame), LabelSource.DISPUTE, np.int8),
        failed=np.zeros(len(frame), bool),
        served=None,
        frame=frame.select(pl.col("card", "terminal").cast(pl.Int64), "amount"),
    )
    matrix = plan.compute_in_log(log, np.arange(len(frame)))
    return [matrix[:, plan.names.index(name)] for name in HANDBOOK_FEATURES]


def with_polars(frame: pl.DataFrame) -> list[np.ndarray]:
    def total(value: pl.Expr, seconds: int, entity: str, closed: str) -> pl.Expr:
        summed = value.rolling_sum_by("t", f"{seconds}i", closed=closed, min_samples=0)
        return summed.over(entity).fill_null(0)

    one, amount, fraud = pl.col("one"), pl.col("amount"), pl.col("fraud")
    sums = {
        "n": total(one, DELAY * S, "terminal", "right"),
        "f": total(fraud, DELAY * S, "terminal", "right"),
    }
    for d in DAYS:
        sums[f"count{d}"] = total(one, d * S, "card", "left")
        sums[f"spent{d}"] = total(amount, d * S, "card", "left")
        sums[f"n{d}"] = total(one, (d + DELAY) * S, "terminal", "both")
        sums[f"f{d}"] = total(fraud, (d + DELAY) * S, "terminal", "both")
    out = frame.with_columns(one=pl.lit(1)).select(**sums)
    cards = [c for d in DAYS for c in (out[f"count{d}"], out[f"spent{d}"] / out[f"count{d}"])]
    settled = {d: out[f"n{d}"] - out["n"] for d in DAYS}
    terminals = [c for d in DAYS for c in ((out[f"f{d}"] - out["f"]) / settled[d], settled[d])]
    return [column.to_numpy() for column in cards + terminals]


def with_duckdb(frame: pl.DataFrame) -> list[np.ndarray]:
    def over(entity: str, start: int, end: int) -> str:
        span = f"range between {start} preceding and {end} preceding"
        return f"over (partition by {entity} order by t {span})"

    cards = [f"{f} {over('card', d * S, 1)}" for d in DAYS for f in ("count(*)", "avg(amount)")]
    terminals = [
        f"{f} {over('terminal', (d + DELAY) * S, DELAY * S)}"
        for d in DAYS
        for f in ("avg(fraud)", "count(*)")
    ]
    connection = duckdb.connect()
    connection.register("payments", frame.with_row_index("row"))
    out = connection.sql(f"select {', '.join(cards + terminals)} from payments order by row").pl()
    return [column.to_numpy() for column in out]


def best_of(runs: int, work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("handbook", type=Path, help="the Handbook's simulated payments, as Parquet")
    parser.add_argument("--rows", type=int, default=1_750_000)
    args = parser.parse_args()
    frame = grown(read(args.handbook), args.rows)
    # Each side gets the ids as it holds them: text for fraudsieve, integers for the peers.
    as_text = frame.cast({"card": pl.String, "terminal": pl.String})
    sides = {
        "fraudsieve": lambda: with_fraudsieve(as_text),
        "Polars": lambda: with_polars(frame),
        "DuckDB": lambda: with_duckdb(frame),
    }
    ours = np.column_stack(sides["fraudsieve"]())
    seconds = {name: best_of(15, work) for name, work in sides.items()}
    for name, work in sides.items():
        theirs = np.nan_to_num(np.column_stack(work()), nan=-1, posinf=-1, neginf=-1)
        same = np.isclose(np.nan_to_num(ours, nan=-1), theirs, rtol=1e-5, atol=1e-4).all(axis=1)
        ratio = seconds[name] / seconds["fraudsieve"]
        print(f"{name:11} {seconds[name]:.3f} s  {ratio:5.1f}x  {(~same).sum()} rows differ")


if __name__ == "__main__":
    main()
