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
from fraudsieve.serve.service import Service
from fraudsieve.serve.web import Web

TOKEN_VARIABLE = "FRAUDSIEVE_TOKEN"

logger = logging.getLogger(__name__)


def serve(model: Path, state: Path, *, host: str, port: int, **past: Any) -> None:
    """Answer until SIGTERM or SIGINT. On SIGHUP, the model now in the folder takes over."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    wanted = threading.Event()
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: wanted.set())
    # Uvicorn finishes the open requests, and then raises the signal again.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _bound(host, port, token) as listener, Service(model, state, **past) as service:
        web = Web(service, token)
        threading.Thread(target=_swap_when, args=(wanted, web, model), daemon=True).start()
        config = uvicorn.Config(
            web,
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
        logger.info("Model %s is at http://%s:%d", service.model, shown, listener.getsockname()[1])
        uvicorn.Server(config).run([listener])


def _bound(host: str, port: int, token: str | None) -> socket.socket:
    check_range("--port", port, 0, 65_535)
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise InputError(f"--host takes an IP address, such as 127.0.0.1; got {host!r}.") from None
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
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}. See --port.") from None
    return listener


def _swap_when(wanted: threading.Event, web: Web, model: Path) -> None:
    while wanted.wait():
        wanted.clear()
        try:
            web.service.swap(model)
        except Exception as error:  # whatever it is, the service must go on
            web.swaps.labels("refused").inc()
            logger.error("Model %s stays: %s", web.service.model, error)
        else:
            web.swaps.labels("done").inc()
            logger.info("Model %s has taken over", web.service.model)
