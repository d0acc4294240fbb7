"""Three heavy tenants, each beside a household that switches lamps and sends a webhook."""

import asyncio
import contextlib
import functools
import time
from collections.abc import AsyncIterator, Awaitable, Callable

import uvloop
from websockets.asyncio.client import connect

from loadtest.bench.device_load import confirm_commands, connected
from loadtest.bench.figures import Figure, measure, percentile
from loadtest.bench.http_load import Connection, closed_loop, open_loop, request
from loadtest.bench.testbed import Tenant, Testbed, gather_limited
from smarthome_core.tasks import Tasks

VIEWERS = 500
LARGE_HOME = 2000
HANGING_HOMES = 300
SCENE_DEVICES = 200
SCENE_RUNS = 100
COMMANDS_PER_S = 10
# A command that is followed closely by another to the same lamp is superseded, not confirmed.
LAMPS = 20
SECONDS = 20

Load = Callable[[], Awaitable[list[Figure]]]


@measure("tenants", {"SMARTHOME_OUTBOUND_ALLOWED_NETWORKS": "127.0.0.1/32"})
async def tenants(testbed: Testbed) -> list[Figure]:
    figures = []
    for name, prepare in (("Viewers", _viewers), ("Webhooks", _webhooks), ("Timeline", _timeline)):
        load = await testbed.once(name, functools.partial(prepare, testbed))
        found = await _beside_a_household(testbed, load)
        figures += [Figure(f"{name}: {f.name}", f.value, f.unit, f.target) for f in found]
    return figures


async def _beside_a_household(testbed: Testbed, load: Load) -> list[Figure]:
    [tenant] = await testbed.tenants(1, devices=LAMPS, kind="light")
    lamps, api, seconds = tenant.devices, await testbed.api(tenant.token), testbed.scaled(SECONDS)
    body = {"set": {"on": True}, "wait_s": 4}
    posts = [request("POST", f"/devices/{e['id']}/commands", tenant.token, body) for e in lamps]
    arrived, delays_s, confirmed = asyncio.Event(), [], []

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await reader.readuntil(b"\r\n\r\n")
        arrived.set()
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        await reader.read()

    async def send_webhooks(url: str) -> None:
        hook = {"name": "Prompt", "url": url}
        made = await api.call("POST", f"/homes/{tenant.home_id}/webhooks", hook)
        until = time.monotonic() + seconds
        while (started_at := time.monotonic()) < until:
            arrived.clear()
            await api.call("POST", f"/webhooks/{made['id']}/test")
            await arrived.wait()
            delays_s.append(time.monotonic() - started_at)

    def judge(_message: bytes, _status: int, connection: Connection, _due_at: float) -> None:
        confirmed.append(b'"status":"confirmed"' in connection.body)

    port = testbed.cluster.plan.public.port
    async with (
        _receiver(answer) as url,
        connected(testbed.device_url, [lamp["token"] for lamp in lamps]) as sockets,
        Tasks() as tasks,
    ):
        for socket in sockets:
            tasks.spawn(confirm_commands(socket))
        figures, commands, _ = await asyncio.gather(
            load(),
            open_loop(port, posts, per_s=COMMANDS_PER_S, seconds=seconds, on_answer=judge),
            send_webhooks(url),
        )
    p99_ms = percentile(commands.success_ms + commands.failure_ms, 0.99)
    return [
        *figures,
        Figure("another's commands, p99", p99_ms, "ms", ("<", 500)),
        Figure("another's commands, unconfirmed", confirmed.count(False), target=("<=", 0)),
        Figure("another's slowest webhook", max(delays_s), "s", ("<", 2)),
    ]


@contextlib.asynccontextmanager
async def _receiver(
    respond: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[object]],
) -> AsyncIterator[str]:
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            await respond(reader, writer)

    with contextlib.closing(await asyncio.start_server(serve, "127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/"


async def _home_of(testbed: Testbed, devices: int) -> Tenant:
    [tenant] = await testbed.tenants(1, devices=0)
    api, path = await testbed.api(tenant.token), f"/homes/{tenant.home_id}/devices"
    add = functools.partial(api.call, "POST", path, {"name": "Lamp", "type": "light"})
    tenant.devices.extend(await gather_limited([add] * testbed.scaled(devices), concurrency=8))
    return tenant


async def _viewers(testbed: Testbed) -> Load:
    tenant = await _home_of(testbed, LARGE_HOME)
    url = f"ws{testbed.url.removeprefix('http')}/api/v1/homes/{tenant.home_id}/live"
    headers = {"Authorization": f"Bearer {tenant.token}"}

    async def open_all() -> list[Figure]:
        async def view() -> None:
            socket = await connect(
                url, additional_headers=headers, proxy=None, max_size=None, open_timeout=60
            )
            viewers.callback(socket.transport.abort)
            await socket.recv(decode=False)

        started_at = time.monotonic()
        with contextlib.ExitStack() as viewers:
            opening = (view() for _ in range(testbed.scaled(VIEWERS)))
            errors = await asyncio.gather(*opening, return_exceptions=True)
            return [
                Figure("all have their snapshot", time.monotonic() - started_at, "s"),
                Figure("not served", sum(map(bool, errors)), target=("<=", 0)),
                Figure("the web replicas' memory", testbed.resident_bytes("web") / 2**20, "MiB"),
            ]

    # On the household's event loop, so many handshakes would hold up the timing of its commands.
    return lambda: asyncio.to_thread(uvloop.run, open_all())


async def _webhooks(testbed: Testbed) -> Load:
    homes = await testbed.tenants(1, homes=testbed.scaled(HANGING_HOMES), devices=0)
    api = await testbed.api(homes[0].token)
    url = await testbed.cleanup.enter_async_context(_receiver(lambda reader, _: reader.read()))
    hooks = [
        await api.call("POST", f"/homes/{each.home_id}/webhooks", {"name": "Hangs", "url": url})
        for each in homes
    ]

    async def load() -> list[Figure]:
        tests = (functools.partial(api.call, "POST", f"/webhooks/{h['id']}/test") for h in hooks)
        await gather_limited(tests, concurrency=8)
        return []

    return load


async def _timeline(testbed: Testbed) -> Load:
    tenant = await _home_of(testbed, SCENE_DEVICES)
    api, home = await testbed.api(tenant.token), f"/homes/{tenant.home_id}"
    settings = [{"device_id": each["id"], "set": {"on": True}} for each in tenant.devices]
    scene = await api.call("POST", f"{home}/scenes", {"name": "All on", "devices": settings})
    for _ in range(testbed.scaled(SCENE_RUNS)):
        await api.call("POST", f"/scenes/{scene['id']}/runs")
    port = testbed.cluster.plan.public.port
    page = request("GET", f"{home}/timeline", tenant.token)

    async def load() -> list[Figure]:
        connection = await Connection.open(port)
        await connection.send(page)
        connection.transport.close()
        read = await closed_loop(port, [page], connections=16, seconds=testbed.scaled(SECONDS))
        return [
            Figure("the default page", len(connection.body) / 2**20, "MiB", ("<", 1.1)),
            Figure("pages served", read.per_s, "/s"),
        ]

    return load
