"""The library's log records as progress lines on standard error."""

import copy
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from fraudsieve.card_numbers import mask
from fraudsieve.errors import InputError
from fraudsieve.messages import Interface, Message


@contextmanager
def showing_progress() -> Iterator[None]:
    """Print what the `fraudsieve` logger gets within the block."""
    handler = _ProgressHandler()
    logger = logging.getLogger("fraudsieve")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


class _ProgressHandler(logging.Handler):
    """Prints each record after the seconds since the start, without control characters."""

    def __init__(self) -> None:
        super().__init__()
        self.start = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        seconds = time.monotonic() - self.start
        text = "".join(filter(str.isprintable, _text_of(record)))
        print(f"[{seconds:5.1f} s] {mask(text)}", file=sys.stderr)


def _text_of(record: logging.LogRecord) -> str:
    """Format a record with its options spelled for the command."""
    record = copy.copy(record)  # other handlers get the same record
    record.msg = _spelled(record.msg)
    if isinstance(record.args, tuple):
        record.args = tuple(map(_spelled, record.args))
    return record.getMessage()


def _spelled(value: object) -> object:
    if isinstance(value, InputError):
        return value.message.spelled(Interface.COMMAND)
    if isinstance(value, Message):
        return value.spelled(Interface.COMMAND)
    return value
