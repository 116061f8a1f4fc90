"""The statuses with which the command exits."""

from enum import IntEnum


class ExitStatus(IntEnum):
    """How a command ended. Each outcome has a number of its own, for scripts to act on."""

    SUCCESS = 0
    KEEP_OLD_MODEL = 1
    BAD_INPUT = 2
    DRIFT = 3
    CRASH = 70  # EX_SOFTWARE of sysexits.h
    INTERRUPTED = 130  # 128 + SIGINT, as shells report it
    TERMINATED = 143  # 128 + SIGTERM
