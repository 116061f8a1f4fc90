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
_HISTORY = "history.csv"
_LAST_WEEK = "week.csv"
_MODEL = "model"
_ALERTS = "alerts.csv"
_RULES = "rules.toml"
_EXAMPLE_RULES = """\
# Three rules such as a team may run today. The first that is true of a payment decides it.

[[rule]]
name = "card testing"
when = "card_id.count_1h >= 3 and amount < 5"
action = "block"

[[rule]]
name = "large amount"
when = "amount > 400"
action = "review"

[[rule]]
name = "fuel at night"
when = "category = 'fuel' and time.hour < 5"
action = "block"
"""

logger = logging.getLogger(__name__)


def run_demo(folder: Path, seed: int) -> tuple[PrintableSummary, str]:
    """Simulate, train and score. Return the training summary, and what to look at next."""
    _check_folder(folder)
    history = folder / _HISTORY
    last_week = folder / _LAST_WEEK

    logger.info("Simulating payments")
    payments = fraudsieve.simulate(seed=seed)
    is_last_week = pl.col("time") > pl.col("time").max() - timedelta(days=7)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    write_table(payments.filter(~is_last_week), history)
    write_table(payments.filter(is_last_week), last_week)

    detector = fraudsieve.Detector(label_delay="7d", seed=seed).fit(history)
    detector.save(folder / _MODEL, interface=Interface.COMMAND)
    queue = detector.score(last_week, history=history, keep=["card_id", "amount"], alerts_only=True)
    write_table(queue, folder / _ALERTS)
    (folder / _RULES).write_text(_EXAMPLE_RULES, "utf-8")
    return detector.summary_, _next_steps(folder, queue)


def _check_folder(folder: Path) -> None:
    """Refuse to write among files that an earlier demo did not make."""
    if not folder.exists() or (folder / _MARKER).exists():
        return
    if folder.is_file() or any(folder.iterdir()):
        raise InputError(f"{folder} exists and is not an earlier demo. Choose another with -o.")


def _next_steps(folder: Path, queue: pl.DataFrame) -> str:
    most_urgent = queue.head(3).select("amount", "reasons").rows()
    model = folder / _MODEL
    evaluate = ["fraudsieve", "evaluate", model, folder / _LAST_WEEK]
    evaluate += ["--history", folder / _HISTORY, "--rules", folder / _RULES]
    lines = [
        "",
        f"The last week raised {len(queue):,} alerts. The most urgent, with their amounts:",
        *(f"  {amount:>8}  {reasons}" for amount, reasons in most_urgent),
        "",
        f"Report:        {model / persistence.REPORT}",
        f"Review queue:  {folder / _ALERTS}",
        f"Rules:         {folder / _RULES}",
        f"Try next:      {shlex.join(map(str, evaluate))}",
    ]
    return "\n".join(lines)
