"""A command's whole round trip on an idle system, beside one read."""

import asyncio
import statistics
import time

from loadtest.bench.device_load import confirm_commands, connected
from loadtest.bench.figures import Figure, measure
from loadtest.bench.http_load import Connection, device_reads, request
from loadtest.bench.testbed import Testbed


async def _time_each(connection: Connection, message: bytes, expected: bytes, count: int) -> float:
    times = []
    for _ in range(count):
        started_at = time.monotonic()
        await connection.send(message)
        times.append(1000 * (time.monotonic() - started_at))
        if expected not in connection.body:
            raise RuntimeError(f"Unexpected answer: {connection.body!r}")
    return statistics.median(times)


@measure("commands")
async def commands(testbed: Testbed) -> list[Figure]:
    [tenant] = await testbed.once("tenant", lambda: testbed.tenants(1, kind="light"))
    [lamp], [read], count = tenant.devices, device_reads([tenant]), testbed.scaled(200)
    body = {"set": {"on": True}, "wait_s": 4}
    command = request("POST", f"/devices/{lamp['id']}/commands", tenant.token, body)
    connection = await Connection.open(testbed.cluster.plan.public.port)
    async with connected(testbed.device_url, [lamp["token"]]) as [socket]:
        confirming = asyncio.create_task(confirm_commands(socket))
        with testbed.cpu() as read_cpu:
            read_ms = await _time_each(connection, read, b'"online":true', count)
        with testbed.cpu() as command_cpu:
            command_ms = await _time_each(connection, command, b'"status":"confirmed"', count)
        confirming.cancel()
    connection.transport.close()
    return [
        Figure("Idle read", read_ms, "ms", cpu_us=read_cpu.per(count)),
        Figure("Command, confirmed", command_ms, "ms", cpu_us=command_cpu.per(count)),
        Figure("Times a read", command_ms / read_ms, target=("<=", 4)),
    ]
