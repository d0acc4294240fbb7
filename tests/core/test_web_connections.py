import asyncio
import gc
import socket
import struct

from support.deployments import free_ports
from support.waiting import eventually
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from frontend_api.service import running
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.settings import Settings

CLOSE_WITH_A_RESET = struct.pack("ii", 1, 0)


def connections_in_memory():
    gc.collect()
    return sum(issubclass(type(each), HttpToolsProtocol) for each in gc.get_objects())


async def test_a_replica_forgets_idle_connections_that_are_reset():
    port = free_ports(1)
    settings = Settings(listen_host="127.0.0.1", http_port=port, behind_proxy=True)
    async with running(settings, MemoryBroker().transport()):
        writers = []
        for _ in range(5):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n")
            await reader.readuntil(b"}")
            writers.append(writer)
        assert connections_in_memory() == len(writers)
        for writer in writers:
            own = writer.get_extra_info("socket")
            own.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, CLOSE_WITH_A_RESET)
            writer.transport.abort()
        await eventually(lambda: connections_in_memory() == 0)
