"""Gathering the requests that arrive together, so that they are decided and written together."""

import asyncio
from typing import Any

from fraudsieve.serve.deciding import Answer
from fraudsieve.serve.metrics import ServiceMetrics
from fraudsieve.serve.refusals import MAX_QUEUE, RequestError
from fraudsieve.serve.service import Service

_ENOUGH = 128  # requests for one write to disk


class Batcher:
    """The queue of requests to score. It belongs to one event loop."""

    def __init__(self, service: Service, metrics: ServiceMetrics) -> None:
        self._service = service
        self._metrics = metrics
        self._bodies: list[Any] = []
        self._futures: list[asyncio.Future[Any]] = []
        self._payments = 0

    def submit(self, body: Any) -> asyncio.Future[Any]:
        """Queue a request, and give the future of what `Service.score` returns for it."""
        payments = len(body) if isinstance(body, list) else 1
        if self._payments and self._payments + payments > MAX_QUEUE:
            raise RequestError(f"{MAX_QUEUE:,} payments are waiting. Try again shortly.", 429)
        loop = asyncio.get_running_loop()
        if not self._bodies:
            loop.call_soon(self._gather, 0)
        future = loop.create_future()
        self._bodies.append(body)
        self._futures.append(future)
        self._payments += payments
        return future

    def flush(self) -> None:
        """Decide the waiting requests now."""
        bodies = self._bodies
        futures = self._futures
        if not bodies:
            return
        self._bodies = []
        self._futures = []
        self._payments = 0
        replies: list[Any]
        try:
            replies = self._service.score_together(bodies)
        except Exception as error:  # no request may be left waiting
            replies = [error] * len(bodies)

        answers: list[Answer] = []
        for future, reply in zip(futures, replies, strict=True):
            if future.cancelled():
                continue
            if isinstance(reply, Exception):
                future.set_exception(reply)
            else:
                future.set_result(reply)
                answers += reply if isinstance(reply, list) else [reply]
        self._metrics.count_answers(answers)

    def _gather(self, waiting_before: int) -> None:
        """Wait for as long as each turn of the loop brings more requests."""
        if waiting_before < len(self._bodies) < _ENOUGH:
            asyncio.get_running_loop().call_soon(self._gather, len(self._bodies))
        else:
            self.flush()
