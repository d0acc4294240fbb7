"""Nothing dies, but clients press on the system."""

import asyncio
import contextlib
import itertools
import os
import sys
import time

import orjson
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from loadtest.bench.device_load import open_device
from loadtest.bench.http_load import as_fast_as_answered, request
from loadtest.drill.faults import fault
from loadtest.drill.faults.brokers import broker_statistics
from loadtest.drill.site import Site
from smarthome_core.tasks import Tasks

SATURATED_FOR_S = 20
CONNECTIONS = 256
FLOODING_TOKENS = 16
_SPIN = "import time\nend = time.monotonic() + {}\nwhile time.monotonic() < end: pass"


@fault("cores-saturated")
async def cores_saturated(site: Site) -> None:
    # Each token has its own share. On the traffic's token, the flood would only use up that one.
    tokens = [
        (await site.api.call("POST", "/tokens", {"name": "Flood", "scope": "read"}))["token"]
        for _ in range(FLOODING_TOKENS)
    ]
    reads = [request("GET", f"/devices/{each}", token) for each in site.devices for token in tokens]
    before = broker_statistics(site, "chkdown"), broker_statistics(site, "stot")
    spinners = [
        await asyncio.create_subprocess_exec(sys.executable, "-c", _SPIN.format(SATURATED_FOR_S))
        for _ in range(os.cpu_count() or 1)
    ]
    port = site.cluster.plan.public.port
    flood = await as_fast_as_answered(port, reads, connections=CONNECTIONS, seconds=SATURATED_FOR_S)
    for spinner in spinners:
        await spinner.wait()
    after = broker_statistics(site, "chkdown"), broker_statistics(site, "stot")
    site.expect(after == before, "no broker is marked down, and no service reconnects")
    site.expect(flood.good_ms and not flood.statuses[429], "the flood is served and not throttled")


async def _report_without_reading(socket: ClientConnection) -> None:
    """Long ids make long answers, which fill the buffers sooner."""
    with contextlib.suppress(ConnectionClosed):
        for number in itertools.count():
            params = {"state": {"co2": number}}
            message = {"id": f"{number:0200}", "method": "report", "params": params}
            await socket.send(orjson.dumps(message), text=True)
            await asyncio.sleep(0.001)


@fault("clients-stop-reading")
async def clients_stop_reading(site: Site) -> None:
    async def viewers() -> int:
        nodes = await site.operator.items("/admin/nodes")
        return sum(node["connections"] for node in nodes if node["role"] == "web")

    async def viewers_are(count: int) -> bool:
        return await viewers() == count

    async def device_is_offline() -> bool:
        return not (await site.api.call("GET", f"/devices/{sensor['id']}"))["online"]

    home_id, usual = await site.add_home(), len(site.home_ids)
    sensor = await site.add_device("climate_sensor", home_id)
    viewer = await site.live_socket(home_id)
    device = await open_device(site.stage.device_url, sensor["token"])
    for socket in (viewer, device):
        socket.transport.pause_reading()
        site.cleanup.callback(socket.transport.abort)
    await site.until("the viewer is counted", lambda: viewers_are(usual + 1))
    stopped_at = time.monotonic()
    async with Tasks() as tasks:
        tasks.spawn(_report_without_reading(device))
        dropped_at = await asyncio.gather(
            site.until("the device is dropped", device_is_offline),
            site.until("the viewer is dropped", lambda: viewers_are(usual)),
        )
    site.took("Both dropped", max(dropped_at) - stopped_at, limit_s=60)
    others = sorted(each.seconds for each in site.requests.outcomes)
    site.took("Others' p99", others[int(0.99 * len(others))], limit_s=1)
