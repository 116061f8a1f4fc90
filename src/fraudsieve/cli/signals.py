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
