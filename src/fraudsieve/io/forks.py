"""Refusing to work in a forked process where Polars would hang.

A fork copies Polars' pools of threads without the threads, so a query waits for ever. A child whose
parent never started them is unharmed, and only a trial can tell the two apart.
"""

import io
import multiprocessing
import os
import threading

import polars as pl

from fraudsieve.errors import InputError

_PATIENCE = 5  # seconds, for a trial that takes milliseconds


class _Process:
    """What is known of the running process."""

    def __init__(self) -> None:
        # This module may be imported for the first time in a child.
        is_child = multiprocessing.parent_process() is not None
        self.is_forked = is_child and multiprocessing.get_start_method(allow_none=True) == "fork"
        self.trial: threading.Thread | None = None

    def note_fork(self) -> None:
        self.is_forked = True
        self.trial = None


_process = _Process()
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_process.note_fork)


def check_not_broken_by_fork() -> None:
    """Refuse to go on in a forked process whose parent had started Polars' threads.

    Call it before the first use of Polars. Where nothing is wrong, it returns at once.
    """
    if not _process.is_forked:
        return
    if _process.trial is None:
        trial = threading.Thread(target=_use_every_pool, daemon=True)
        trial.start()
        trial.join(_PATIENCE)
        _process.trial = trial
    if _process.trial.is_alive():
        raise InputError(
            "This process was forked after Polars had started its threads, so reading data would "
            "hang. Start it with the 'spawn' method: multiprocessing.get_context('spawn')."
        )


def _use_every_pool() -> None:
    """Compute, read a file and stream, since Polars has separate threads for each."""
    file = io.BytesIO()
    pl.DataFrame({"value": [2, 1]}).sort("value").write_parquet(file)
    pl.scan_parquet(file.getvalue()).sort("value").collect(engine="streaming")
