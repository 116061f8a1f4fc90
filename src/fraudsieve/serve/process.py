"""The process around the endpoints: its socket, its signals and its end."""

import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
import threading
from pathlib import Path
from typing import Any

import uvicorn

from fraudsieve.errors import InputError, check_range
from fraudsieve.messages import Option
from fraudsieve.serve.connections import HttpConnection
from fraudsieve.serve.service import Service
from fraudsieve.serve.web import Web

TOKEN_VARIABLE = "FRAUDSIEVE_TOKEN"

logger = logging.getLogger(__name__)


def serve(model: Path, state: Path, *, host: str, port: int, **service_options: Any) -> None:
    """Answer until SIGTERM or SIGINT. On SIGHUP, the model and the rules are read again."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    hung_up = threading.Event()
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: hung_up.set())
    # Uvicorn finishes the open requests, and then raises the signal again.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with (
        _bound_socket(host, port, token) as listener,
        Service(model, state, **service_options) as service,
    ):
        web = Web(service, token)
        threading.Thread(target=_swap_on_hangup, args=(hung_up, web, model), daemon=True).start()
        config = uvicorn.Config(
            web,
            http=HttpConnection,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=10,
        )
        gc.collect()
        gc.freeze()
        gc.set_threshold(20_000)
        listener.listen(config.backlog)
        shown = f"[{host}]" if ":" in host else host
        logger.info("%s is at http://%s:%d", _serving(service), shown, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])


def _bound_socket(host: str, port: int, token: str | None) -> socket.socket:
    check_range(Option("port"), port, 0, 65_535)
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        problem = f" takes an IP address, such as 127.0.0.1; got {host!r}."
        raise InputError(Option("host"), problem) from None
    if not (address.is_loopback or token):
        raise InputError(
            f"Others could reach {host}. Set {TOKEN_VARIABLE} to a bearer token first."
        )
    listener = socket.socket(socket.AF_INET6 if address.version == 6 else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((str(address), port))
    except OSError as error:
        listener.close()
        cause = f"Cannot listen on {host}:{port}: {error.strerror}."
        raise InputError(cause, " See ", Option("port"), ".") from None
    return listener


def _swap_on_hangup(hung_up: threading.Event, web: Web, model: Path) -> None:
    while hung_up.wait():
        hung_up.clear()
        try:
            web.service.swap(model)
        except Exception as error:  # whatever it is, the service must go on
            web.metrics.swaps.labels("refused").inc()
            logger.error("%s stays: %s", _serving(web.service), error)
        else:
            web.metrics.swaps.labels("done").inc()
            logger.info("%s has taken over", _serving(web.service))


def _serving(service: Service) -> str:
    with_rules = f" with rules {service.rules_version}" if service.rules_version else ""
    return f"Model {service.model}{with_rules}"
