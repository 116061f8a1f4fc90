"""Uvicorn's HTTP connections, with one write to the socket for each response.

Uvicorn writes a response's head and its body apart, which takes two system calls and two packets.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class HttpConnection(HttpToolsProtocol):
    """Uvicorn's protocol, on a `PairingTransport`."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        pairing = PairingTransport(cast(asyncio.Transport, transport))
        super().connection_made(cast(asyncio.Transport, pairing))


class PairingTransport:
    """A transport that holds a write back until the next one, or until the loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._loop = asyncio.get_running_loop()
        self._held = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._held:
            self._held += data
            self._flush()
        else:
            self._held = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _flush(self) -> None:
        if self._held and not self._transport.is_closing():
            self._transport.write(self._held)
        self._held = b""
