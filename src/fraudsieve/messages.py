"""Text for users that names settings, which Python and the command spell differently."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Self


class Interface(Enum):
    """The way in which a user called fraudsieve."""

    PYTHON = "python"
    COMMAND = "command"


@dataclass(frozen=True)
class Option:
    """A setting under its Python name, with the value to give it if there is one.

    >>> Option("label_delay", "7d").spelled(Interface.PYTHON)
    "label_delay='7d'"
    >>> Option("label_delay", "7d").spelled(Interface.COMMAND)
    '--label-delay 7d'
    """

    name: str
    value: str | bool | int | float | None = None

    def spelled(self, interface: Interface) -> str:
        """Write the setting as a user of this interface would type it."""
        if interface is Interface.PYTHON:
            return f"`{self.name}`" if self.value is None else f"{self.name}={self.value!r}"
        flag = "--" + self.name.replace("_", "-")
        if self.value is False:
            return flag.replace("--", "--no-")
        if self.value is None or self.value is True:
            return flag
        return f"{flag} {shlex.quote(str(self.value))}"


class Message(str):
    """Pieces of text and options. As a string, it reads as Python users need it.

    Formatting or adding one gives a plain string, which has lost its options. To build on a
    message, pass it as a part of another.

    >>> message = Message("Name the column with ", Option("label_time"), ".")
    >>> print(message)
    Name the column with `label_time`.
    >>> message.spelled(Interface.COMMAND)
    'Name the column with --label-time.'
    """

    parts: tuple[str | Option, ...]

    def __new__(cls, *parts: str | Option) -> Self:
        flat_parts: list[str | Option] = []
        for part in parts:
            flat_parts.extend(part.parts if isinstance(part, Message) else [part])
        message = super().__new__(cls, _spelled(flat_parts, Interface.PYTHON))
        message.parts = tuple(flat_parts)
        return message

    def __reduce__(self) -> tuple[type[Self], tuple[str | Option, ...]]:
        return type(self), self.parts

    @classmethod
    def joined(cls, separator: str, items: Iterable[str | Option]) -> Self:
        """Put a separator between the items, as `str.join` does."""
        parts: list[str | Option] = []
        for item in items:
            parts += [separator, item]
        return cls(*parts[1:])

    def spelled(self, interface: Interface) -> str:
        """Write the message for a user of this interface."""
        return _spelled(self.parts, interface)


def _spelled(parts: Iterable[str | Option], interface: Interface) -> str:
    return "".join(part if isinstance(part, str) else part.spelled(interface) for part in parts)
