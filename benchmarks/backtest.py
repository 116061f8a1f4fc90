"""`evaluate --rules` against `score`, as whole commands on the same simulated payments."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import polars as pl

import fraudsieve

TRAINING_ROWS = 200_000
LIST_ENTRIES = 1000
CONDITIONS = (
    "amount > {n}0 and category = 'electronics'",
    "card_id.count_1h >= 3 and amount < {n}",
    "score > 0.0{n} and device_id is null and amount > 100",
    "terminal_id.count_10m > 2 and amount > {n}",
)
ACTIONS = ("review", "block", "allow")
COMMANDS = {
    "score": "score model log.parquet -o scores.parquet",
    "score --rules": "score model log.parquet --rules rules.toml -o scores.parquet",
    "evaluate --rules": "evaluate model log.parquet --rules rules.toml --labels-complete",
}


def write_inputs(rows: int, rules: int) -> None:
    """Train on another log, so that every payment of this one is judged."""
    fraudsieve.Detector(label_delay="7d").fit(fraudsieve.simulate(TRAINING_ROWS)).save("model")
    log = fraudsieve.simulate(rows, seed=1)
    log.write_parquet("log.parquet")
    frauds = log.filter(is_fraud=1).unique("card_id", maintain_order=True).head(LIST_ENTRIES)
    frauds.select(value="card_id", start=pl.col("time") + pl.duration(days=7)).write_csv(
        "cards.csv"
    )
    conditions = ["card_id in @stolen"]
    conditions += [CONDITIONS[n % len(CONDITIONS)].format(n=110 - n) for n in range(1, rules)]
    text = '[lists]\nstolen = "cards.csv"\n'
    for number, condition in enumerate(conditions):
        action = ACTIONS[number % len(ACTIONS)]
        text += f'[[rule]]\nname = "rule {number}"\nwhen = "{condition}"\naction = "{action}"\n'
    Path("rules.toml").write_text(text)


def run(line: str) -> tuple[float, float]:
    """Time a command, by the clock and by the CPU."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "fraudsieve", *line.split()], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--rules", type=int, default=100, choices=range(1, 101), metavar="1..100")
    parser.add_argument("--runs", type=int, default=3, help="of which the quickest counts")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(args.rows, args.rules)
        print("| Command | Seconds | CPU seconds |")
        for name, line in COMMANDS.items():
            seconds, cpu_seconds = min(run(line) for _ in range(args.runs))
            print(f"| `{name}` | {seconds:.1f} | {cpu_seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
