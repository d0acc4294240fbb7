"""One replica of a service fails, or is stopped."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from loadtest.bench.device_load import open_device
from loadtest.drill.faults import DOWN_FOR_S, fault
from loadtest.drill.site import Site
from loadtest.drill.traffic import Findings
from loadtest.drill.traffic.exports import audit_export, home_with_history
from smarthome.cluster.layout import BROKERS, SERVICES, WEB

LONG_JOB_READINGS = 60_000
# A worker runs two at once, so of three running jobs each worker has at least one.
LONG_JOBS = 3
# Past the first resend and inside the deadline: the sleeper wakes holding calls that were answered.
NAP_S = 2.0


async def _in_the_middle_of_jobs(site: Site, strike: Callable[[], Awaitable[None]]) -> None:
    home_id = await home_with_history(site, LONG_JOB_READINGS)
    path = f"/homes/{home_id}/exports"
    job_ids = [(await site.api.call("POST", path, {}))["id"] for _ in range(LONG_JOBS)]

    async def all_are(status: str) -> bool:
        jobs = await site.api.items(f"/homes/{home_id}/jobs")
        return all(job["status"] == status for job in jobs)

    await site.until("the long jobs run together", lambda: all_are("running"))
    await strike()
    await site.until("the long jobs finish", lambda: all_are("done"))
    async with site.database() as database:
        claims = await database.fetchval(
            "SELECT max(attempt) FROM jobs WHERE id = ANY($1)", job_ids
        )
    site.expect(claims > 1, "a job is taken over")
    for job_id in job_ids:
        found = await audit_export(site, job_id, LONG_JOB_READINGS)
        site.expect(found == Findings(), "a long job's file has each reading once")


@fault("worker-killed")
async def worker_killed(site: Site) -> None:
    await _in_the_middle_of_jobs(site, lambda: site.kill("worker-1"))
    await site.start("worker-1")


@fault("worker-frozen")
async def worker_frozen(site: Site) -> None:
    async def freeze_for(seconds: float) -> None:
        site.cluster.freeze("worker-2")
        await asyncio.sleep(seconds)
        site.cluster.thaw("worker-2")

    await freeze_for(NAP_S)
    await _in_the_middle_of_jobs(site, lambda: freeze_for(2 * DOWN_FOR_S))


@fault("web-killed", disconnects=("web",))
async def web_killed(site: Site) -> None:
    for replica in WEB:
        # Frozen first, so that it surely dies with requests in its hands.
        site.cluster.freeze(replica)
        await asyncio.sleep(0.5)
        await site.kill(replica)
        await asyncio.sleep(1)
        await site.start(replica)


@fault("gateway-killed", disconnects=("gateway",))
async def gateway_killed(site: Site) -> None:
    leaver = await site.add_device("contact")
    socket = await open_device(site.stage.device_url, leaver["token"])
    site.cleanup.callback(socket.transport.abort)
    gateway = socket.response.headers["X-Served-By"] if socket.response else ""

    async def some_device_is_away() -> bool:
        return not await site.devices_are_back()

    async def leaver_is_offline() -> bool:
        return not (await site.api.call("GET", f"/devices/{leaver['id']}"))["online"]

    killed_at = time.monotonic()
    await asyncio.gather(site.kill(gateway), site.until("it held devices", some_device_is_away))
    back_at = await site.until("its devices come back", site.devices_are_back)
    site.took("Devices back", back_at - killed_at, limit_s=10)
    offline_at = await site.until("the one that stays away shows offline", leaver_is_offline)
    site.took("Shown offline", offline_at - killed_at, limit_s=30)
    await site.start(gateway)


@fault("rolling-restart", disconnects=("web", "gateway"))
async def rolling_restart(site: Site) -> None:
    stops_s = []
    for node in (*SERVICES, *BROKERS):
        log_file, started_at = site.cluster.process(node).log_file, time.monotonic()
        logged_before = log_file.stat().st_size
        await site.stop(node)
        if node in SERVICES:
            stops_s.append(time.monotonic() - started_at)
            last_words = log_file.read_bytes()[logged_before:]
            site.expect(b"draining" in last_words, f"{node} drains")
            site.expect(b"Traceback" not in last_words, f"{node} stops without a crash")
        await site.start(node)
    site.took("Slowest stop", max(stops_s), limit_s=10)
