"""The whole path on a simulated log, leaving files to try the other commands on."""

import logging
import shlex
from datetime import timedelta
from pathlib import Path

import polars as pl

import fraudsieve
from fraudsieve.detector import persistence
from fraudsieve.errors import InputError
from fraudsieve.io.write import write_table
from fraudsieve.messages import Interface
from fraudsieve.report.printable import PrintableSummary

_MARKER = ".fraudsieve-demo"

logger = logging.getLogger(__name__)


def run_demo(folder: Path, seed: int) -> tuple[PrintableSummary, str]:
    """The training summary, and a text that says what to look at next."""
    if (
        folder.exists()
        and not (folder / _MARKER).exists()
        and (folder.is_file() or any(folder.iterdir()))
    ):
        raise InputError(f"{folder} exists and is not an earlier demo. Choose another with -o.")
    history, week, model, alerts = (
        folder / n for n in ("history.csv", "week.csv", "model", "alerts.csv")
    )

    logger.info("Simulating payments")
    log = fraudsieve.simulate(seed=seed)
    is_new = pl.col("time") > pl.col("time").max() - timedelta(days=7)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    write_table(log.filter(~is_new), history)
    write_table(log.filter(is_new), week)

    detector = fraudsieve.Detector(label_delay="7d", seed=seed).fit(history)
    detector.save(model, interface=Interface.COMMAND)
    queue = detector.score(week, history=history, keep=["card_id", "amount"], alerts_only=True)
    write_table(queue, alerts)

    first = [
        f"  {row['amount']:>8}  {row['reasons']}" for row in queue.head(3).iter_rows(named=True)
    ]
    evaluate = ["fraudsieve", "evaluate", str(model), str(week), "--history", str(history)]
    lines = [
        f"\nThe last week raised {len(queue):,} alerts. The most urgent, with their amounts:",
        *first,
        f"\nReport:        {model / persistence.REPORT}",
        f"Review queue:  {alerts}",
        f"Try next:      {shlex.join(evaluate)}",
    ]
    return detector.summary_, "\n".join(lines)
