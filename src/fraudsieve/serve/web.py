"""The HTTP endpoints. Requests that arrive together are decided, and written, together.

This is a bare ASGI application: six fixed paths need no framework, which would cost a tenth of
the throughput.
"""

import asyncio
import hmac
import json
import os
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import prometheus_client as prometheus

from fraudsieve.serve import openapi
from fraudsieve.serve.refusals import MAX_BODY, MAX_QUEUE, RequestError
from fraudsieve.serve.service import Service

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]

_DECISIONS = "/v1/decisions/"
_TEXT = prometheus.CONTENT_TYPE_LATEST.encode()
_ADVICE = {401: [(b"www-authenticate", b"Bearer")]} | {
    n: [(b"retry-after", b"1")] for n in (429, 503)
}
_ENOUGH = 128  # requests for one write to disk
_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2)


class _Endpoint(NamedTuple):
    method: str
    answer: Callable[[Any], Awaitable[Any]]
    """From the body of a POST, or the path of a GET."""
    path: str
    seconds: prometheus.Histogram
    done: prometheus.Counter


class Web:
    """With a `token`, every endpoint but /healthz asks for it."""

    def __init__(self, service: Service, token: str | None) -> None:
        self.service, self.token = service, token
        self.waiting: list[tuple[Any, asyncio.Future[Any]]] = []
        self.queued = 0
        self.registry = registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        own: dict[str, Any] = {"namespace": "fraudsieve", "registry": registry}
        self.requests = prometheus.Counter("requests", "Requests.", ["path", "status"], **own)
        self.decisions = prometheus.Counter("decisions", "Answers.", ["decision", "model"], **own)
        self.labels = prometheus.Counter("labels", "Labels taken.", **own)
        self.swaps = prometheus.Counter("swaps", "Changes of model.", ["outcome"], **own)
        self.seconds = prometheus.Histogram(
            "request_seconds", "Time to answer.", ["path"], buckets=_SECONDS, **own
        )
        self.endpoints = {
            path: _Endpoint(
                method, answer, path, self.seconds.labels(path), self.requests.labels(path, 200)
            )
            for method, path, answer in (
                ("POST", "/v1/score", self.score),
                ("POST", "/v1/labels", self.label),
                ("GET", _DECISIONS, self.decision),
                ("GET", "/healthz", self.health),
                ("GET", "/metrics", self.metrics),
                ("GET", "/openapi.json", self.description),
            )
        }

    async def __call__(
        self, scope: Message, receive: Receive, send: Callable[[Message], Awaitable[None]]
    ) -> None:
        path, start, status, headers = scope["path"], time.perf_counter(), 200, []
        endpoint = self.endpoints.get(_DECISIONS if path.startswith(_DECISIONS) else path)
        try:
            if endpoint is None:
                raise RequestError("No such path. See /openapi.json.", 404)
            if scope["method"] != endpoint.method:
                headers.append((b"allow", endpoint.method.encode()))
                raise RequestError(f"This path takes {endpoint.method}.", 405)
            if path != "/healthz":
                self._admit(dict(scope["headers"]))
            answer = await endpoint.answer(
                await _body(receive) if endpoint.method == "POST" else path
            )
        except RequestError as error:
            answer, status = {"error": str(error)}, error.status
            headers += _ADVICE.get(status, ())
        is_text = isinstance(answer, bytes)
        body = answer if is_text else msgspec.json.encode(answer)
        lines = [(b"content-type", _TEXT if is_text else b"application/json")]
        lines += [(b"content-length", b"%d" % len(body)), *headers]
        await send({"type": "http.response.start", "status": status, "headers": lines})
        await send({"type": "http.response.body", "body": body})
        if endpoint:
            (endpoint.done if status == 200 else self.requests.labels(endpoint.path, status)).inc()
            endpoint.seconds.observe(time.perf_counter() - start)

    async def score(self, body: Any) -> Any:
        loop = asyncio.get_running_loop()
        size = len(body) if isinstance(body, list) else 1
        if self.queued and self.queued + size > MAX_QUEUE:
            raise RequestError(f"{MAX_QUEUE:,} payments are waiting. Try again shortly.", 429)
        if not self.waiting:
            loop.call_soon(self._gather, 0)
        answer = loop.create_future()
        self.waiting.append((body, answer))
        self.queued += size
        return await answer

    async def label(self, body: Any) -> Any:
        self._decide()  # payments that came first go first
        count = self.service.label(body)
        self.labels.inc(count)
        return {"labels": count}

    async def decision(self, path: str) -> Any:
        return self.service.decision(path.removeprefix(_DECISIONS))

    async def health(self, _: str) -> Any:
        return {"status": "ok", "model": self.service.model}

    async def metrics(self, _: str) -> Any:
        return prometheus.generate_latest(self.registry)

    async def description(self, _: str) -> Any:
        return openapi.document(self.service.state_schema, has_token=bool(self.token))

    def _admit(self, headers: dict[bytes, bytes]) -> None:
        if self.token:
            scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
            is_right = hmac.compare_digest(given, os.fsencode(self.token))
            if not (is_right and scheme.lower() == b"bearer"):
                raise RequestError("The header 'Authorization' needs the bearer token.", 401)
        elif b"origin" in headers:
            # Any page in a browser on this machine could otherwise post payments and labels.
            raise RequestError(
                "Without a token, a request with the header 'Origin' is refused.", 403
            )

    def _gather(self, before: int) -> None:
        """Wait for as long as each turn of the loop brings more requests."""
        if before < len(self.waiting) < _ENOUGH:
            asyncio.get_running_loop().call_soon(self._gather, len(self.waiting))
        else:
            self._decide()

    def _decide(self) -> None:
        if not self.waiting:
            return
        waiting, self.waiting, self.queued = self.waiting, [], 0
        try:
            answers = self.service.score_together([body for body, _ in waiting])
        except Exception as error:  # no request may be left waiting
            answers = [error] * len(waiting)
        given: Counter[tuple[str, str]] = Counter()
        for (_, future), answer in zip(waiting, answers, strict=True):
            if future.cancelled():
                continue
            if isinstance(answer, Exception):
                future.set_exception(answer)
                continue
            future.set_result(answer)
            for decision in answer if isinstance(answer, list) else [answer]:
                given[decision["decision"], decision["model"]] += 1
        for labels, count in given.items():
            self.decisions.labels(*labels).inc(count)


async def _body(receive: Receive) -> Any:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RequestError("The client has left.", 400)
        body += message.get("body", b"")
        if len(body) > MAX_BODY:
            raise RequestError(f"The body is larger than {MAX_BODY >> 20} MiB.", 413)
        if not message.get("more_body"):
            break
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        return msgspec.json.decode(body)
    try:
        return json.loads(body)  # slower, but it takes NaN, so that the error can name the field
    except (ValueError, RecursionError):
        raise RequestError("The body is not JSON.", 400) from None
