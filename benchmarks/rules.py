"""What 100 rules and a list of a million cost the service and `score`.

Each figure is taken with and without the rules, by turns. It needs `wrk` on the path.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import polars as pl
from serving import Client, as_lines, handbook, load, start, stop, train

ENTRIES = 1_000_000
SIDES = {"without": [], "with": ["--rules", "rules.toml"]}
COUNTRIES = ["DE", "FR", "GB", "US", "BR", "NG", "IN"]
HEAD = """
[columns]
email = "email"
country = "text"

[lists]
stolen = "stolen.csv"

[[rule]]
name = "stolen card"
when = "CUSTOMER_ID in @stolen"
action = "block"
"""
# The model reads neither the email nor the country, and lacks the windows of 10 minutes and 3 days.
CONDITIONS = [
    "amount > {n} + 400 and CUSTOMER_ID.count_1d >= 3",
    "CUSTOMER_ID.count_10m >= 2 and amount < {n} / 10",
    "TERMINAL_ID.count_3d > {n} + 12 and score > 0.01",
    "TERMINAL_ID.fraud_rate_30d > 0.5 and amount between {n} and {n} + 1",
    "amount / CUSTOMER_ID.average_amount_30d > 4 + {n} / 10",
    "country in ('BR', 'NG') and time.hour < 4 and amount > 200 + {n}",
    "email.domain = 'shop{n}.example' and score > 0.05",
    "email like 'buyer{n}_@%' and amount > 150",
    "TERMINAL_ID = {n} and country != 'DE'",
]


def write_rules() -> None:
    """One customer in 500 is on the list. Few rules fire, so most payments meet all of them."""
    customers = [*range(0, 5000, 500), *range(10**9, 10**9 + ENTRIES - 10)]
    Path("stolen.csv").write_text("\n".join(map(str, customers)))
    text = HEAD
    for number in range(99):
        when = CONDITIONS[number % len(CONDITIONS)].format(n=number)
        text += f'\n[[rule]]\nname = "rule {number}"\nwhen = "{when}"\naction = "review"\n'
    Path("rules.toml").write_text(text)


def with_buyers(payments: pl.DataFrame) -> pl.DataFrame:
    customer = pl.col("CUSTOMER_ID")
    return payments.with_columns(
        email=pl.format("buyer{}@shop{}.example", customer, customer % 200),
        country=(customer % len(COUNTRIES)).replace_strict(dict(enumerate(COUNTRIES))),
    )


def show(measure: str, figures: dict[str, list[float]]) -> None:
    ratios = [ruled / plain for plain, ruled in zip(*figures.values(), strict=True)]
    plain, ruled = map(statistics.median, figures.values())
    print(
        f"{measure}: {plain:,.1f} without rules, {ruled:,.1f} with them; ratio "
        f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    )


def service(later: pl.DataFrame, rounds: int) -> None:
    """Each round starts from the same state, and sends the same payments."""
    stop(start("--history", "past.parquet")[0])
    Path("state").rename("filled")
    lines = as_lines(later[:100_000])
    start_ups = {side: [] for side in SIDES}
    rates = {side: [] for side in SIDES}
    for _ in range(rounds):
        for side, options in SIDES.items():
            shutil.copytree("filled", "state")
            process, port, seconds = start(*options)
            try:
                assert ("rule" in Client(port).call("/v1/score", lines[0])) == bool(options)
                rate, sent = load(port, lines[1:], seconds=5)
            finally:
                stop(process)
            assert sent < len(lines) - 1, "some payments were sent twice"
            start_ups[side].append(seconds)
            rates[side].append(rate)
            shutil.rmtree("state")
    show("requests a second", rates)
    show("seconds to start", start_ups)


def score(later: pl.DataFrame, rounds: int) -> None:
    later.write_parquet("later.parquet")
    line = "-m fraudsieve score model later.parquet --history past.parquet -o scores.parquet"
    seconds = {side: [] for side in SIDES}
    for _ in range(rounds):
        for side, options in SIDES.items():
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, *line.split(), *options], check=True, capture_output=True
            )
            seconds[side].append(time.perf_counter() - began)
    show(f"seconds to score {len(later):,} payments", seconds)
    print(f"rules decided {pl.read_parquet('scores.parquet')['rule'].is_not_null().mean():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("handbook", type=Path, help="its simulated payments")
    parser.add_argument("--history", type=int, default=1_000_000, help="payments to train on")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    log = handbook(args.handbook)
    later = with_buyers(log[args.history :])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        train(log[: args.history])
        write_rules()
        service(later, args.rounds)
        score(later, args.rounds)


if __name__ == "__main__":
    main()
