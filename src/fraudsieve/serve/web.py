"""The HTTP endpoints.

This is a bare ASGI application: a few paths need no framework, which would cost a tenth of
the throughput.
"""

import hmac
import json
import os
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from fraudsieve.serve import metrics, openapi
from fraudsieve.serve.batching import Batcher
from fraudsieve.serve.refusals import MAX_BODY, RequestError
from fraudsieve.serve.service import Service

AsgiMessage = dict[str, Any]
Receive = Callable[[], Awaitable[AsgiMessage]]
Send = Callable[[AsgiMessage], Awaitable[None]]
Header = tuple[bytes, bytes]

_DECISIONS = "/v1/decisions/"
_LISTS = "/v1/lists/"
_LOOKUP = "/lookup"
_LIST_LOOKUPS = f"{_LISTS}{{name}}{_LOOKUP}"
_HEALTH = "/healthz"
_HEADERS_BY_STATUS = {
    401: [(b"www-authenticate", b"Bearer")],
    429: [(b"retry-after", b"1")],
    503: [(b"retry-after", b"1")],
}


_Handler = Callable[[str, Any], Awaitable[Any]]
"""Answers one method of an endpoint, given the path and the body of a POST."""


class Web:
    """The application. With a `token`, every endpoint but /healthz asks for it."""

    def __init__(self, service: Service, token: str | None) -> None:
        self.service = service
        self._token = token
        self._endpoints: dict[str, dict[str, _Handler]] = {
            "/v1/score": {"POST": self._score},
            "/v1/labels": {"POST": self._label},
            _DECISIONS: {"GET": self._decision},
            _LISTS: {"GET": self._count_list, "POST": self._edit_list},
            _LIST_LOOKUPS: {"POST": self._look_up},
            _HEALTH: {"GET": self._health},
            "/metrics": {"GET": self._metrics_text},
            "/openapi.json": {"GET": self._description},
        }
        self.metrics = metrics.ServiceMetrics(self._endpoints)
        self._batcher = Batcher(service, self.metrics)

    async def __call__(self, scope: AsgiMessage, receive: Receive, send: Send) -> None:
        start = time.perf_counter()
        path = scope["path"]
        method = scope["method"]
        route = path if path in self._endpoints else _route_of(path)
        endpoint = self._endpoints.get(route)
        status = 200
        headers: list[Header] = []
        try:
            if endpoint is None:
                raise RequestError("No such path. See /openapi.json.", 404)
            if method not in endpoint:
                headers.append((b"allow", ", ".join(endpoint).encode()))
                raise RequestError(f"This path takes {' or '.join(endpoint)}.", 405)
            if route != _HEALTH:
                self._authorise(dict(scope["headers"]))
            posted = await _json_body(receive) if method == "POST" else None
            answer = await endpoint[method](path, posted)
        except RequestError as error:
            answer = {"error": str(error)}
            status = error.status
            headers += _HEADERS_BY_STATUS.get(status, ())

        is_text = isinstance(answer, bytes)
        body = answer if is_text else msgspec.json.encode(answer)
        headers.append((b"content-type", metrics.CONTENT_TYPE if is_text else b"application/json"))
        headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        if endpoint:
            self.metrics.count_request(route, status, time.perf_counter() - start)

    def _score(self, _path: str, body: Any) -> Awaitable[Any]:
        return self._batcher.submit(body)

    async def _label(self, _path: str, body: Any) -> Any:
        self._batcher.flush()  # payments that came first go first
        count = self.service.label(body)
        self.metrics.labels.inc(count)
        return {"labels": count}

    async def _decision(self, path: str, _body: None) -> Any:
        return self.service.decision(path.removeprefix(_DECISIONS))

    async def _count_list(self, path: str, _body: None) -> Any:
        return self.service.count_list(path.removeprefix(_LISTS))

    async def _edit_list(self, path: str, body: Any) -> Any:
        _check_fields(body, ("add", "remove"))
        self._batcher.flush()  # payments that came first go first
        return self.service.edit_list(path.removeprefix(_LISTS), **body)

    async def _look_up(self, path: str, body: Any) -> Any:
        _check_fields(body, ("values",))
        return self.service.look_up(path.removeprefix(_LISTS).removesuffix(_LOOKUP), **body)

    async def _health(self, _path: str, _body: None) -> Any:
        health = {"status": "ok", "model": self.service.model}
        if self.service.rules_version:
            health["rules_version"] = self.service.rules_version
        return health

    async def _metrics_text(self, _path: str, _body: None) -> Any:
        return self.metrics.as_text()

    async def _description(self, _path: str, _body: None) -> Any:
        service = self.service
        return openapi.document(
            service.state_schema, service.rule_columns, has_token=bool(self._token)
        )

    def _authorise(self, headers: dict[bytes, bytes]) -> None:
        if self._token:
            scheme, _, credential = headers.get(b"authorization", b"").partition(b" ")
            is_right = hmac.compare_digest(credential, os.fsencode(self._token))
            if not (is_right and scheme.lower() == b"bearer"):
                raise RequestError("The header 'Authorization' needs the bearer token.", 401)
        elif b"origin" in headers:
            # Any page in a browser on this machine could otherwise post payments and labels.
            raise RequestError(
                "Without a token, a request with the header 'Origin' is refused.", 403
            )


def _route_of(path: str) -> str:
    """Find the endpoint of a path that holds an id or a name."""
    if path.startswith(_DECISIONS):
        return _DECISIONS
    if path.startswith(_LISTS):
        return _LIST_LOOKUPS if path.removeprefix(_LISTS).endswith(_LOOKUP) else _LISTS
    return path


def _check_fields(body: Any, known: tuple[str, ...]) -> None:
    if not isinstance(body, dict) or not body or body.keys() - known:
        raise RequestError(f"Expected an object with only {' or '.join(map(repr, known))}.")


async def _json_body(receive: Receive) -> Any:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise RequestError("The client has left.", 400)
        body += message.get("body", b"")
        if len(body) > MAX_BODY:
            raise RequestError(f"The body is larger than {MAX_BODY >> 20} MiB.", 413)
        if not message.get("more_body"):
            return _decoded(body)


def _decoded(body: bytearray) -> Any:
    try:
        return msgspec.json.decode(body)
    except (ValueError, RecursionError, msgspec.DecodeError):
        pass
    try:
        return json.loads(body)  # slower, but it takes NaN, so that the error can name the field
    except (ValueError, RecursionError):
        raise RequestError("The body is not JSON.", 400) from None
