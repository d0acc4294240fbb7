"""Export jobs. Each must finish, with every reading in its file once."""

import csv
import io

from loadtest.bench.seeding import add_history
from loadtest.drill.site import Site
from loadtest.drill.traffic import Findings, Traffic, compare

HOMES = 4
READINGS = 200


async def home_with_history(site: Site, readings: int) -> str:
    home_id = await site.add_home()
    sensor = await site.add_device("climate_sensor", home_id)
    await add_history(site.stage, [sensor["id"]], readings)
    return home_id


async def audit_export(site: Site, job_id: str, readings: int) -> Findings:
    if (await site.api.call("GET", f"/jobs/{job_id}"))["status"] != "done":
        return Findings(lost=1)
    times = [row["time"] for row in csv.DictReader(io.StringIO(await site.download(job_id)))]
    return Findings(lost=len(set(times)) < readings, doubled=len(set(times)) < len(times))


class Exports(Traffic):
    per_s = 1

    async def prepare(self) -> None:
        self._home_ids = [await home_with_history(self.site, READINGS) for _ in range(HOMES)]
        self._accepted: list[str] = []
        self._asked = 0

    async def send(self, number: int) -> None:
        self._asked += 1
        path = f"/homes/{self._home_ids[number % HOMES]}/exports"
        if job := await self.site.requests.send("POST", path, {}):
            self._accepted.append(job["id"])

    async def audit(self) -> Findings:
        homes = [await self.site.api.items(f"/homes/{each}/jobs") for each in self._home_ids]
        stored = [job["id"] for jobs in homes for job in jobs]
        findings = compare(self._accepted, stored)
        findings.doubled += max(len(stored) - self._asked, 0)
        for job_id in stored:
            findings += await audit_export(self.site, job_id, READINGS)
        return findings
