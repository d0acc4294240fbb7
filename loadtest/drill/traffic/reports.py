"""Numbered readings. Each must be in the history once, and the last must be the state."""

import asyncio
import time

from loadtest.drill.traffic import Findings, Traffic, compare, steps_back

SENSORS = 6
_IN_COMMIT_ORDER = "SELECT (state -> 'co2')::int FROM readings WHERE device_id = $1 ORDER BY number"


class Reports(Traffic):
    per_s = 30

    async def prepare(self) -> None:
        self._sensors = [await self.site.add_device("climate_sensor") for _ in range(SENSORS)]
        self._clients = [await self.site.connect_device(each) for each in self._sensors]
        self._sent: list[list[int]] = [[] for _ in range(SENSORS)]

    async def send(self, number: int) -> None:
        sent_at = time.monotonic()

        def answered(answer: asyncio.Future[object]) -> None:
            if not answer.cancelled() and not answer.exception():
                self.waited(time.monotonic() - sent_at)

        self._sent[number % SENSORS].append(number)
        (await self._clients[number % SENSORS].send({"co2": number})).add_done_callback(answered)

    async def audit(self) -> Findings:
        """A device sends until it is answered, so here even the unacknowledged must arrive."""
        findings, api = Findings(), self.site.api
        for sensor, sent in zip(self._sensors, self._sent, strict=True):
            path = f"/devices/{sensor['id']}"
            points = await api.items(f"{path}/history", {"property": "co2"})
            stored = [point["value"] for point in points]
            findings += compare(sent, stored) + Findings(
                out_of_order=steps_back(await self._as_committed(sensor["id"]))
            )
            findings.lost += (await api.call("GET", path))["state"].get("co2") != sent[-1]
        return findings

    async def _as_committed(self, device_id: str) -> list[int]:
        """The API sorts by the device's own times, which would hide an overtaking."""
        async with self.site.database() as database:
            return [row[0] for row in await database.fetch(_IN_COMMIT_ORDER, device_id)]
