"""Writing a file so that it appears whole or not at all."""

import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fraudsieve.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden draft beside `path`, and move it there once the block has succeeded.

    After an error, an interrupt or SIGTERM, the draft is gone and `path` is as it was.
    """
    try:
        target = path.resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is not a plain file. Give a file name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with _exiting_on_sigterm(), _draft_of(target) as draft:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    """Give a name for a draft, and remove whatever still has that name after the block."""
    # Only the start of the target's name, so that the draft's is not too long.
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Have SIGTERM raise SystemExit, where it would end the process with no cleaning up."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGTERM) is not signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
