"""Locust's mix of requests, from households that exist beforehand, at a rate that never waits."""

import functools
import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from loadtest.bench.http_load import Connection, open_loop, request
from loadtest.bench.seeding import run_sql
from loadtest.bench.testbed import Tenant, Testbed, gather_limited
from loadtest.stats import SLOW_S, WEIGHTS

COMMAND = "switch_plug"
ROUNDS = 8


@dataclass(frozen=True)
class Household:
    tenant: Tenant
    room_id: str

    def request(self, kind: str) -> tuple[bytes, bytes]:
        """Return the request, and what a right answer to it contains."""
        device, home = f"/devices/{self.tenant.devices[0]['id']}", f"/homes/{self.tenant.home_id}"
        since = f"{datetime.now(UTC) - timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"
        name, some_items = f"Name {random.randrange(10**6)}", '"items":[{'
        command = {"set": {"on": random.random() < 0.5}, "wait_s": 4}
        method, path, body, expected = {
            COMMAND: ("POST", f"{device}/commands", command, '"status":"confirmed"'),
            "read_history": (
                "GET",
                f"{device}/history?property=power&from={since}",
                None,
                some_items,
            ),
            "read_device": ("GET", device, None, '"online":true'),
            "list_devices": ("GET", f"{home}/devices", None, some_items),
            "list_homes": ("GET", "/homes", None, some_items),
            "list_rooms": ("GET", f"{home}/rooms", None, some_items),
            "rename_device": ("PATCH", device, {"name": name}, name),
            "rename_room": ("PATCH", f"/rooms/{self.room_id}", {"name": name}, name),
        }[kind]
        return request(method, path, self.tenant.token, body), expected.encode()


async def add_households(testbed: Testbed, count: int) -> list[Household]:
    async def add_room(tenant: Tenant) -> Household:
        api = await testbed.api(tenant.token)
        room = await api.call("POST", f"/homes/{tenant.home_id}/rooms", {"name": "Kitchen"})
        return Household(tenant, room["id"])

    tenants = await testbed.tenants(count, kind="plug")
    made = await gather_limited((functools.partial(add_room, t) for t in tenants), concurrency=16)
    await run_sql(testbed.database_url, "ANALYZE")
    return made


@dataclass
class MixResults:
    seconds: float = 0
    offered: Counter[str] = field(default_factory=Counter)
    served: Counter[str] = field(default_factory=Counter)
    """By kind: answered rightly, and within the SLA."""
    served_ms: list[float] = field(default_factory=list)
    refused_ms: list[float] = field(default_factory=list)
    """503 with `Retry-After`."""
    failed: int = 0
    """All others: late, wrong, unconfirmed, or never sent."""

    @property
    def goodput(self) -> float:
        return self.served.total() / self.seconds

    def share_served(self, kind: str) -> float:
        """As a multiple of all kinds' share."""
        overall = self.served.total() / self.offered.total()
        return self.served[kind] / self.offered[kind] / overall if overall else 0


def _kinds_of_a_household() -> list[str]:
    """Its commands are evenly spaced: in a flood, two in a row would supersede each other."""
    others = {kind: weight for kind, weight in WEIGHTS.items() if kind != COMMAND}
    kinds = random.choices(list(others), list(others.values()), k=ROUNDS)
    spacing = round(sum(WEIGHTS.values()) / WEIGHTS[COMMAND])
    for position in range(random.randrange(spacing), ROUNDS, spacing):
        kinds[position] = COMMAND
    return kinds


class Mix:
    def __init__(self, port: int, households: Sequence[Household]) -> None:
        self._port = port
        self._messages: list[bytes] = []
        self._expected: dict[bytes, tuple[str, bytes]] = {}
        # In turn, so that a household's requests are as far apart as a person's.
        for kinds in zip(*(_kinds_of_a_household() for _ in households), strict=True):
            for kind, household in zip(kinds, households, strict=True):
                message, expected = household.request(kind)
                self._messages.append(message)
                self._expected[message] = (kind, expected)

    async def offer(self, per_s: float, seconds: float, *, open_first: int = 0) -> MixResults:
        results = MixResults()

        def judge(message: bytes, status: int, connection: Connection, due_at: float) -> None:
            took_ms = 1000 * (time.monotonic() - due_at)
            kind, expected = self._expected[message]
            results.offered[kind] += 1
            if status == 503 and connection.has_retry_after:
                results.refused_ms.append(took_ms)
            elif 200 <= status < 300 and expected in connection.body and took_ms < 1000 * SLOW_S:
                results.served[kind] += 1
                results.served_ms.append(took_ms)
            else:
                results.failed += 1

        sent = await open_loop(
            self._port,
            self._messages,
            per_s=per_s,
            seconds=seconds,
            open_first=open_first,
            on_answer=judge,
        )
        results.seconds = sent.seconds
        results.failed += sent.statuses[-1]
        return results
