"""Where the commands' results go, and checking that before any long work.

Modules that need Polars are imported where they are used, so that `--help` answers at once.
"""

import logging
import shlex
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fraudsieve.errors import InputError
from fraudsieve.io.atomic import replacing
from fraudsieve.messages import Interface, Option
from fraudsieve.settings import Recipe

if TYPE_CHECKING:
    import polars as pl

    from fraudsieve.evaluation.results import Entry
    from fraudsieve.report.printable import Printable

_TABLE_SUFFIXES = (".csv", ".parquet")
_REPORT_SUFFIXES = (".html", ".htm")

logger = logging.getLogger(__name__)


def check_report_path(report: Path | None) -> None:
    """Refuse a path that a page cannot be written to."""
    from fraudsieve.io.write import check_destination

    if report:
        check_destination(report, _REPORT_SUFFIXES)


def check_table_path(output: Path | None, inputs: list[Path]) -> None:
    """Refuse a path that a table cannot be written to, or that is one of the inputs."""
    from fraudsieve.io.write import check_destination

    if output:
        check_destination(output, _TABLE_SUFFIXES, inputs)


def check_rules_path(output: Path) -> None:
    """Refuse to write suggested rules over any but earlier ones that nobody has edited."""
    from fraudsieve.decisions.rules.rule_file import read_rule_file
    from fraudsieve.io.write import check_destination
    from fraudsieve.report.suggestion import first_line

    check_destination(output, (".toml",))
    if not output.is_file():
        return
    with suppress(InputError):
        version = read_rule_file(output).version
        if output.read_bytes().startswith(first_line(version).encode()):
            return
    raise InputError(f"{output} was written or edited by hand. Write to another file.")


def show(
    result: "Printable", json: bool, report: Path | None = None, model: Path | None = None
) -> None:
    """Print a result as text or JSON, and write its page, about `model`, if `report` is a file."""
    if report:
        write_text(result.to_html(Interface.COMMAND, model_folder=model), report)
    print(result.to_json(Interface.COMMAND) if json else result.to_text(Interface.COMMAND))


def write_text(text: str, output: Path) -> None:
    """Write a file in UTF-8, whole or not at all."""
    with replacing(output) as file:
        file.write(text.encode())


def write_rows(frame: "pl.DataFrame", output: Path | None) -> None:
    """Write a table to a file, or without one as CSV to standard output."""
    from fraudsieve.io.write import write_csv, write_table

    if output is None:
        write_csv(frame, sys.stdout.buffer)
    else:
        write_table(frame, output)
        log_written(len(frame), output)


def log_written(rows: int, output: Path | None) -> None:
    logger.info("Wrote %s rows to %s", f"{rows:,}", output)


class LiveLeaderboard:
    """Prints each entry of `compare` on standard error as it finishes, under one header."""

    def __init__(self) -> None:
        self.has_header = False

    def add(self, entry: "Entry") -> None:
        from fraudsieve.report import leaderboard

        if not self.has_header:
            print(leaderboard.HEADER, file=sys.stderr)
            self.has_header = True
        print(leaderboard.entry_text(entry, Interface.COMMAND), file=sys.stderr)


def train_line(data: list[Path], settings: dict[str, Any]) -> str:
    """Write the command line that trains on the data with these settings, less the defaults."""
    defaults = asdict(Recipe()) | {"seed": 0}
    words = [shlex.join(["fraudsieve", "train", *map(str, data), "-o", "model"])]
    for name, setting in settings.items():
        if setting is None or setting == defaults.get(name):
            continue
        values = setting if isinstance(setting, list | tuple) else [setting]
        words += [
            Option(name, value if isinstance(value, bool) else str(value)).spelled(
                Interface.COMMAND
            )
            for value in values
        ]
    return " ".join(words)
