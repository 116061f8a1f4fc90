"""Where the commands' results go, and checking that before any long work."""

import logging
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fraudsieve.io.atomic import replacing
from fraudsieve.messages import Interface
from fraudsieve.settings import Recipe

if TYPE_CHECKING:
    import polars as pl

    from fraudsieve.report.printable import Printable

_TABLES = (".csv", ".parquet")

logger = logging.getLogger(__name__)


def train_line(data: list[Path], settings: dict[str, Any]) -> str:
    words = ["fraudsieve", "train", *map(str, data), "-o", "model"]
    defaults = asdict(Recipe()) | {"seed": 0}
    for name, value in settings.items():
        if value is not None and value != defaults.get(name):
            for item in value if isinstance(value, list | tuple) else [value]:
                words += [f"--{name.replace('_', '-')}", str(item)]
    return shlex.join(words)


def show(result: "Printable", json: bool, report: Path | None = None) -> None:
    if report:
        with replacing(report) as file:
            file.write(result.to_html(Interface.COMMAND).encode())
    print(result.to_json(Interface.COMMAND) if json else result.to_text(Interface.COMMAND))


def check_report(report: Path | None) -> None:
    from fraudsieve.io.write import check_destination

    if report:
        check_destination(report, (".html", ".htm"))


def check_table(output: Path | None, inputs: list[Path]) -> None:
    from fraudsieve.io.write import check_destination

    if output:
        check_destination(output, _TABLES, inputs)


def write(frame: "pl.DataFrame", output: Path | None) -> None:
    from fraudsieve.io.write import write_csv, write_table

    if output is None:
        write_csv(frame, sys.stdout.buffer)
    else:
        write_table(frame, output)
        wrote(len(frame), output)


def wrote(rows: int, output: Path | None) -> None:
    logger.info("Wrote %s rows to %s", f"{rows:,}", output)
