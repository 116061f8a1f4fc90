"""Every command and public class on a small and a large simulated log, once Numba has compiled."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

import fraudsieve
from fraudsieve import balance, models, select

COMMANDS = [
    "--help",
    "simulate -o other.csv --rows {rows}",
    "inspect log.csv",
    "features log.csv -o features.parquet",
    "train log.csv -o model",
    "score model day.csv --history log.csv",
    "score model day.csv --history log.parquet",
    "evaluate model day.csv --history log.parquet --report report.html",
    "threshold model --recall 0.5",
]


def command(line: str) -> None:
    subprocess.run(
        [sys.executable, "-m", "fraudsieve", *line.split()], check=True, capture_output=True
    )


def work(rows: int, seed: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield each job with its name. The day is a hundredth of the log."""
    whole = fraudsieve.simulate(rows + rows // 100, seed=seed)
    log = whole[:rows]
    day = whole[rows:]
    log.write_csv("log.csv")
    log.write_parquet("log.parquet")
    day.write_csv("day.csv")
    for line in COMMANDS:
        yield f"`{line.format(rows='N')}`", partial(command, line.format(rows=rows))

    detector = fraudsieve.load("model")
    payments = day.to_dicts()[:100]
    yield "`load`", partial(fraudsieve.load, "model")
    yield "`Detector.score`", partial(detector.score, day, history=log)
    yield "`summary_.to_html`", detector.summary_.to_html
    yield (
        "`Service`, with the log as history",
        lambda: fraudsieve.Service(detector, "state", history=log).close(),
    )
    with fraudsieve.Service(detector, "state") as service:
        yield "`Service.score`, 100 payments one by one", lambda: [*map(service.score, payments)]
    yield "`export state -o export.parquet`", partial(command, "export state -o export.parquet")
    yield from estimator_work(log)


def estimator_work(log: pl.DataFrame) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield a job for each public estimator, on ten features of all rows."""
    X = np.nan_to_num(fraudsieve.build_features(log)[:, 1:11].to_numpy())
    y = log["is_fraud"].to_numpy()
    for name in balance.__all__:
        sampler = getattr(balance, name)()
        yield f"`{name}`", partial(sampler.fit_resample, X, y)
    one_fold = [np.split(np.arange(len(y)), [len(y) * 3 // 4])]
    for name in select.__all__:
        selector = getattr(select, name)(DecisionTreeClassifier(), cv=one_fold)
        yield f"`{name}`, a tree", partial(selector.fit, X, y)
    yield "`RecallRuleClassifier`", lambda: models.RecallRuleClassifier().fit(X, y).predict(X[::10])
    deep = models.DeepClassifier(epochs=5)
    yield "`DeepClassifier`, 5 epochs", lambda: deep.fit(X, y).predict(X[::10])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 1_000_000])
    parser.add_argument("--seed", type=int, default=11)
    args = parser.parse_args()
    seconds: dict[str, list[str]] = {}
    for rows in [min(args.rows), *args.rows]:  # the first round compiles and imports
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name, job in work(rows, args.seed):
                start = time.perf_counter()
                job()
                seconds.setdefault(name, []).append(f"{time.perf_counter() - start:.2f}")
    print("| Seconds |", *(f"{rows:,} payments |" for rows in args.rows))
    print("|---" * (len(args.rows) + 1) + "|")
    for name, (_, *after_warm_up) in seconds.items():
        print("|", " | ".join([name, *after_warm_up]), "|")


if __name__ == "__main__":
    main()
