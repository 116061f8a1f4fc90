import asyncio
from unittest.mock import Mock, call

from fraudsieve.serve.connections import PairingTransport


def test_writes_go_out_in_pairs_and_none_is_left_behind():
    socket = Mock(is_closing=lambda: False)

    async def respond():
        transport = PairingTransport(socket)
        for data in (b"head", b"body", b"continue"):
            transport.write(data)
        await asyncio.sleep(0)
        transport.write(b"last")
        transport.close()

    asyncio.run(respond())
    writes = [call.write(data) for data in (b"headbody", b"continue", b"last")]
    assert socket.mock_calls == [*writes, call.close()]
