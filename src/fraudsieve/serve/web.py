"""The HTTP endpoints. Requests that arrive together are decided, and written, together."""

import asyncio
import hmac
import json
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
import prometheus_client as prometheus
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import Receive, Scope, Send

from fraudsieve.serve import openapi
from fraudsieve.serve.refusals import MAX_BODY, MAX_QUEUE, RequestError
from fraudsieve.serve.service import Service

Handler = Callable[[Request], Awaitable[Any]]
_SECONDS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.1, 0.5, 2)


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
        endpoints: list[tuple[str, str, Handler]] = [
            ("POST", "/v1/score", self.score),
            ("POST", "/v1/labels", self.label),
            ("GET", "/v1/decisions/{id:path}", self.decision),
            ("GET", "/healthz", self.health),
            ("GET", "/metrics", self.metrics),
            ("GET", "/openapi.json", self.description),
        ]
        routes = [Route(p, _Endpoint(self, p, handler), methods=[m]) for m, p, handler in endpoints]
        self.app = Router(routes, redirect_slashes=False)

    async def score(self, request: Request) -> Any:
        body, loop = await _body(request), asyncio.get_running_loop()
        size = len(body) if isinstance(body, list) else 1
        if self.queued and self.queued + size > MAX_QUEUE:
            raise RequestError(f"{MAX_QUEUE:,} payments are waiting. Try again shortly.", 429)
        if not self.waiting:
            loop.call_soon(self._decide)
        answer = loop.create_future()
        self.waiting.append((body, answer))
        self.queued += size
        return await answer

    async def label(self, request: Request) -> Any:
        body = await _body(request)
        self._decide()  # payments that came first go first
        count = self.service.label(body)
        self.labels.inc(count)
        return {"labels": count}

    async def decision(self, request: Request) -> Any:
        return self.service.decision(request.path_params["id"])

    async def health(self, _: Request) -> Any:
        return {"status": "ok", "model": self.service.model}

    async def metrics(self, _: Request) -> Any:
        text = prometheus.generate_latest(self.registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)

    async def description(self, _: Request) -> Any:
        return openapi.document(self.service.schema, has_token=bool(self.token))

    def admit(self, request: Request) -> None:
        if self.token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.encode("latin-1"), self.token.encode())
            if not (is_right and scheme.lower() == "bearer"):
                raise RequestError("The header 'Authorization' needs the bearer token.", 401)
        elif any(name == b"origin" for name, _ in request.scope["headers"]):
            # Any page in a browser on this machine could otherwise post payments and labels.
            raise RequestError(
                "Without a token, a request with the header 'Origin' is refused.", 403
            )

    def _decide(self) -> None:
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


class _Endpoint:
    def __init__(self, web: Web, path: str, handler: Handler) -> None:
        self.web, self.path, self.handler = web, path.replace(":path", ""), handler
        self.seconds, self.done = web.seconds.labels(self.path), web.requests.labels(self.path, 200)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, start, status = Request(scope, receive), time.perf_counter(), 200
        try:
            if self.path != "/healthz":
                self.web.admit(request)
            answer = await self.handler(request)
        except ClientDisconnect:
            return
        except RequestError as error:
            answer, status = {"error": str(error)}, error.status
        if not isinstance(answer, Response):
            headers = {"Retry-After": "1"} if status in (429, 503) else None
            answer = Response(msgspec.json.encode(answer), status, headers, "application/json")
        await answer(scope, receive, send)
        (self.done if status == 200 else self.web.requests.labels(self.path, status)).inc()
        self.seconds.observe(time.perf_counter() - start)


async def _body(request: Request) -> Any:
    body = b""
    while True:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        if len(body) > MAX_BODY:
            raise RequestError(f"The body is larger than {MAX_BODY >> 20} MiB.", 413)
        if not message.get("more_body"):
            break
    try:
        return json.loads(body)  # unlike msgspec it takes NaN, so the error can name the field
    except (ValueError, RecursionError):
        raise RequestError("The body is not JSON.", 400) from None
