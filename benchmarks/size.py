"""The time and the most memory that `train` and `score` take on simulated logs of each size."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir


def run(line: str) -> tuple[float, float]:
    """Seconds, and gigabytes as Linux counts them."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "fraudsieve", *line.split()], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, line
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    args = parser.parse_args()
    for rows in args.rows:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            log = f"log.{args.format}"
            run(f"simulate -o {log} --rows {rows}")
            for line in (f"train {log} -o model", f"score model {log} -o scores.parquet"):
                print(
                    "{:,} rows, {}: {:.0f} s, {:.1f} GB".format(rows, line[:5], *run(line)),
                    flush=True,
                )


if __name__ == "__main__":
    main()
