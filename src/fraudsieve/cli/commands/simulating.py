"""The commands that make their own payments, to try the others on."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import fraudsieve
from fraudsieve.cli.options import (
    OUTPUT,
    Json,
    Seed,
)
from fraudsieve.cli.output import (
    check_table_path,
    show,
    write_rows,
)


def demo(
    *,
    output: Annotated[Path, OUTPUT] = Path("fraudsieve-demo"),
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Simulate a log, train on it, score its last week and write a report.

    Parameters
    ----------
    output
        The folder to work in. Default: fraudsieve-demo.
    """
    from fraudsieve.cli.demo import run_demo

    summary, next_steps = run_demo(output, seed)
    show(summary, json)
    print(next_steps, file=sys.stderr)


def simulate(
    *,
    output: Annotated[Path, OUTPUT],
    kind: Literal["cards", "checkout"] = "cards",
    rows: int = 200_000,
    days: int | None = None,
    seed: Seed = 0,
) -> None:
    """Write a simulated log of payments, with several kinds of attack.

    Parameters
    ----------
    output
        For cards, a .csv or .parquet file. For checkout, a folder.
    kind
        cards (the default): a labelled card log. checkout: a processor's raw export, as
        payments.csv, disputes.csv and customers.csv.
    rows
        How many payments. Default: 200000.
    days
        Over how many days. Default: 150 for cards, and 365 for checkout.
    """
    span = {} if days is None else {"days": days}
    if kind == "cards":
        check_table_path(output, [])
        write_rows(fraudsieve.simulate(rows, seed=seed, **span), output)
        return
    export = fraudsieve.simulate_checkout(rows, seed=seed, **span)
    for name in ("payments", "disputes", "customers"):
        write_rows(getattr(export, name), output / f"{name}.csv")
