import asyncio
import socket
import struct
from types import SimpleNamespace

import pytest
from support.waiting import eventually

from netty_gateway import proxies
from netty_gateway.addresses import client_address
from netty_gateway.proxies import Proxies


def transport_from(address):
    return SimpleNamespace(get_extra_info=lambda _: (address, 40000))


async def test_only_a_check_by_the_same_run_of_the_same_proxy_shows_that_it_lives(monkeypatch):
    monkeypatch.setattr(proxies, "GRACE_S", 1000)
    known, first, second = Proxies(), transport_from("10.0.0.1"), transport_from("10.0.0.2")
    assert known.of(first) is None
    known.note_check(first, "a")
    known.note_check(second, "b")
    waits = [asyncio.create_task(known.of(each).wait_if_dead()) for each in (first, second)]
    await asyncio.sleep(0)

    known.note_check(first, "a")  # It was sent before its proxy died.
    known.note_check(first, "a, restarted")
    await eventually(lambda: known.note_check(second, "b") or waits[1].done())
    assert not waits[0].done()
    waits[0].cancel()


def test_a_peer_that_hung_up_before_it_was_accepted_has_no_address():
    """A busy gateway reads a health check only after the proxy has given it up."""
    uvloop = pytest.importorskip("uvloop")

    class Closed(asyncio.Protocol):
        def __init__(self):
            self.lost = asyncio.Event()

        def connection_lost(self, _error):
            self.lost.set()

    async def abandoned_transport():
        with socket.create_server(("127.0.0.1", 0)) as server:
            with socket.create_connection(server.getsockname()) as peer:
                accepted, _ = server.accept()
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            with pytest.raises(ConnectionResetError):
                accepted.recv(1)
        loop = asyncio.get_running_loop()
        transport, protocol = await loop.connect_accepted_socket(Closed, accepted)
        transport.get_extra_info("socket")  # As the gateway does, to set its buffer.
        transport.close()
        await protocol.lost.wait()
        return transport

    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        transport = runner.run(abandoned_transport())
        Proxies().note_check(transport, "a")
        assert client_address(transport, None, behind_proxy=False) is None
