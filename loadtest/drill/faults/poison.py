"""Messages that crash their handler. A trigger in the database stands in for the bug."""

import asyncio

from loadtest.drill.faults import fault
from loadtest.drill.site import Site
from loadtest.drill.traffic import Findings
from loadtest.drill.traffic.exports import audit_export, home_with_history
from smarthome.api import ApiError, Json
from smarthome.client import Rejected

REPORTS = 20
POISON = 13
JOB_READINGS = 100

_PLANT = """
    CREATE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''planted''; END';
    CREATE TRIGGER crash BEFORE INSERT ON readings FOR EACH ROW
        WHEN (NEW.device_id = '{sensor}' AND NEW.state -> 'co2' = '{poison}')
        EXECUTE FUNCTION crash();
    CREATE TRIGGER crash BEFORE UPDATE ON jobs FOR EACH ROW
        WHEN (NEW.home_id = '{home}' AND NEW.parts > 0) EXECUTE FUNCTION crash();
    CREATE TRIGGER crash BEFORE INSERT ON rooms FOR EACH ROW
        WHEN (NEW.home_id = '{home}') EXECUTE FUNCTION crash();
"""


async def _change_schema(site: Site, script: str) -> None:
    # One table at a time: holding several tables' locks could deadlock with the traffic.
    async with site.database() as database:
        for statement in script.strip().split(";\n"):
            await database.execute(statement)


async def _status_of(site: Site, path: str, body: Json) -> int:
    try:
        await site.api.call("POST", path, body)
    except ApiError as refusal:
        return refusal.status
    return 201


@fault("poison-messages")
async def poison_messages(site: Site) -> None:
    home_id = await home_with_history(site, JOB_READINGS)
    sensor = await site.add_device("climate_sensor")
    client = await site.connect_device(sensor)

    async def stored() -> list[int]:
        points = await site.api.items(f"/devices/{sensor['id']}/history", {"property": "co2"})
        return sorted(point["value"] for point in points)

    async def job_is(status: str) -> bool:
        return bool((await site.api.call("GET", f"/jobs/{job['id']}"))["status"] == status)

    await _change_schema(site, _PLANT.format(sensor=sensor["id"], poison=POISON, home=home_id))
    try:
        sent = [await client.send({"co2": number}) for number in range(REPORTS)]
        answers = await asyncio.gather(*sent, return_exceptions=True)
        refused = [number for number, each in enumerate(answers) if isinstance(each, Rejected)]
        site.expect(refused == [POISON], "only the poisoned report is refused")
        site.expect(len(await stored()) == REPORTS - 1, "its neighbours are stored")
        status = await _status_of(site, f"/homes/{home_id}/rooms", {"name": "Cellar"})
        site.expect(status == 500, "the poisoned call gets a 500")
        job = await site.api.call("POST", f"/homes/{home_id}/exports", {})
        await site.until("the poisoned job fails", lambda: job_is("failed"))
    finally:
        await _change_schema(site, "DROP FUNCTION crash CASCADE")

    letters = await site.operator.items("/admin/dead-letters")
    listed = sorted((each["operation"], each["replayable"]) for each in letters)
    expected = [("CreateRoom", False), ("RetryJob", True), ("StoreReports", True)]
    site.expect(listed == expected, "the three are listed, and only the call cannot be replayed")
    for letter in letters:
        path = f"/admin/dead-letters/{letter['id']}"
        replay = letter["replayable"]
        await site.operator.call(*(("POST", f"{path}/replay") if replay else ("DELETE", path)))
    site.expect(await stored() == list(range(REPORTS)), "the replayed report is stored once")
    await site.until("the replayed job finishes", lambda: job_is("done"))
    found = await audit_export(site, job["id"], JOB_READINGS)
    site.expect(found == Findings(), "the replayed job's file is whole")
