"""The service's errors, each with its HTTP status, and the limits that requests must keep."""

from typing import Any

from fraudsieve.errors import InputError
from fraudsieve.schema.values import FieldError

MAX_BODY = 4 * 2**20  # bytes
MAX_BATCH = 1000  # payments or labels in one request
MAX_QUEUE = 10_000  # payments that wait for a decision


class RequestError(InputError):
    """A request that was refused, and changed nothing."""

    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


def in_field(error: FieldError, name: str) -> RequestError:
    """Make the refusal of a request whose field cannot be read."""
    return RequestError(f"The field {name!r} {error.problem}")


def as_items(body: object, noun: str) -> list[dict[str, object]]:
    """One object, or an array of them."""
    items: list[Any] = body if isinstance(body, list) else [body]
    if len(items) > MAX_BATCH:
        raise RequestError(f"A request takes at most {MAX_BATCH:,} {noun}s.", 413)
    for item in items:
        if not isinstance(item, dict):
            raise RequestError(f"Expected a {noun} as an object, or an array of them.")
    return items


def in_item(error: RequestError, body: object, place: int) -> RequestError:
    """The same error, with the item's place if the request holds an array."""
    return RequestError(f"Item {place}: {error}", error.status) if isinstance(body, list) else error
