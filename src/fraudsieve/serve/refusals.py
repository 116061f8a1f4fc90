"""The service's errors, each with its HTTP status, and the limits that requests must keep."""

import logging
from typing import Any

from fraudsieve.errors import InputError
from fraudsieve.store.interface import StoreError

MAX_BODY = 4 * 2**20  # bytes
MAX_BATCH = 1000  # payments or labels in one request
MAX_QUEUE = 10_000  # payments that wait for a decision

logger = logging.getLogger(__name__)


class RequestError(InputError):
    """A request that was refused, and changed nothing."""

    def __init__(self, message: str, status: int = 422) -> None:
        super().__init__(message)
        self.status = status


def in_field(name: str, problem: str) -> RequestError:
    """Make the refusal of a request for the value of one field."""
    return RequestError(f"The field {name!r} {problem}")


def in_item(error: RequestError, body: object, place: int) -> RequestError:
    """Add the item's place to an error, if the request holds an array."""
    return RequestError(f"Item {place}: {error}", error.status) if isinstance(body, list) else error


def unknown_payment() -> RequestError:
    return RequestError("No payment has this 'id'.", 404)


def unavailable(error: StoreError) -> RequestError:
    """Log a failure of the store, and make the refusal that asks the client to try again."""
    logger.error("Cannot use the state: %s", error.cause)
    return RequestError(f"Cannot use the state ({error.cause}). Try again.", 503)


def as_items(body: object, noun: str) -> list[dict[str, Any]]:
    """Take one object, or an array of them."""
    items: list[Any] = body if isinstance(body, list) else [body]
    if len(items) > MAX_BATCH:
        raise RequestError(f"A request takes at most {MAX_BATCH:,} {noun}s.", 413)
    for item in items:
        if not isinstance(item, dict):
            raise RequestError(f"Expected a {noun} as an object, or an array of them.")
    return items
