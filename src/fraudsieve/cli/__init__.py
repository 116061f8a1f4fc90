"""The `fraudsieve` command: its exit statuses, progress and errors."""

import gc
import logging
import os
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from fraudsieve.card_numbers import mask
from fraudsieve.cli.commands import app
from fraudsieve.errors import InputError
from fraudsieve.messages import Interface

BAD_INPUT = 2
INTERRUPTED = 130


def main() -> NoReturn:
    # Importing Numba and Polars makes many lasting objects, which the collector need not walk.
    gc.set_threshold(200_000)
    # By default LightGBM's idle threads spin so long that one other busy process stalls training.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, with results on standard output and progress on standard error."""
    progress, logger = _Progress(), logging.getLogger("fraudsieve")
    logger.setLevel(logging.INFO)
    logger.addHandler(progress)
    status = 0
    try:
        status = app(
            arguments,
            exit_on_error=False,
            print_error=False,
            result_action="return_value",
        )
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except InputError as error:
        print(f"error: {error.message.spelled(Interface.COMMAND)}", file=sys.stderr)
        return BAD_INPUT
    except (CycloptsError, OSError) as error:
        print(f"error: {mask(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        logger.removeHandler(progress)
    return status or 0


class _Progress(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.start = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        message = "".join(filter(str.isprintable, record.getMessage()))
        print(f"[{time.monotonic() - self.start:5.1f} s] {mask(message)}", file=sys.stderr)
