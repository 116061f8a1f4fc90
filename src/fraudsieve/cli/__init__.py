"""The `fraudsieve` command: running a command line, and turning its end into an exit status."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from fraudsieve.card_numbers import mask
from fraudsieve.cli.commands import app
from fraudsieve.cli.progress import showing_progress
from fraudsieve.cli.signals import Terminated, raising_on_sigterm
from fraudsieve.cli.status import ExitStatus
from fraudsieve.errors import InputError, interrupt_behind
from fraudsieve.messages import Interface


def main() -> NoReturn:
    """Run the process's command line, and exit with its status."""
    # Importing Numba and Polars makes many lasting objects, which the collector need not walk.
    gc.set_threshold(200_000)
    # By default LightGBM's idle threads spin so long that one other busy process stalls training.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # After each small product, OpenBLAS's threads would spin for 2**28 cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> ExitStatus:
    """Run one command line, with results on standard output and progress on standard error."""
    try:
        with raising_on_sigterm(), showing_progress():
            return _dispatch(arguments)
    except SystemExit:  # which is how `serve` stops
        raise
    except BaseException as error:  # a Polars panic is not an Exception
        return _report_failure(error)


def _dispatch(arguments: Sequence[str]) -> ExitStatus:
    status: ExitStatus | None = None
    try:
        status = app(
            arguments, exit_on_error=False, print_error=False, result_action="return_value"
        )
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`: what is left to print goes nowhere
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return status or ExitStatus.SUCCESS


def _report_failure(error: BaseException) -> ExitStatus:
    """Tell the user what stopped the command, and choose the exit status."""
    interrupt = interrupt_behind(error)
    if isinstance(interrupt, Terminated):
        return ExitStatus.TERMINATED
    if interrupt is not None:
        return ExitStatus.INTERRUPTED
    if isinstance(error, InputError):
        print(f"error: {error.message.spelled(Interface.COMMAND)}", file=sys.stderr)
        return ExitStatus.BAD_INPUT
    if isinstance(error, CycloptsError | OSError):
        print(f"error: {mask(str(error))}", file=sys.stderr)
        return ExitStatus.BAD_INPUT
    print(mask("".join(traceback.format_exception(error))), end="", file=sys.stderr)
    return ExitStatus.CRASH
