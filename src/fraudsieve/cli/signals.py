"""Stopping on SIGTERM as on Ctrl-C, so that drafts are removed on the way out."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn


class Terminated(KeyboardInterrupt):
    """The process got SIGTERM."""


@contextmanager
def raising_on_sigterm() -> Iterator[None]:
    """Make SIGTERM raise `Terminated` within the block, unless the block sets its own handler."""
    previous_handler = signal.signal(signal.SIGTERM, _raise_terminated)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _raise_terminated(number: int, frame: FrameType | None) -> NoReturn:
    raise Terminated


def interrupt_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """Find the interrupt that is this error or led to it.

    Compiled code may wrap one: Numba turns it into a `SystemError`.
    """
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error
