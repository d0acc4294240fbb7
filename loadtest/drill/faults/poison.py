"""Messages that crash their handler. A trigger in the database stands in for the bug."""

import asyncio

from loadtest.drill.context import FaultContext
from loadtest.drill.faults import fault
from loadtest.drill.traffic import AuditResult
from loadtest.drill.traffic.exports import audit_export, home_with_history
from smarthome.api import ApiError, Json
from smarthome.client import Rejected

REPORTS = 20
POISON = 13
JOB_READINGS = 100

_CREATE_TRIGGERS = """
    CREATE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''planted''; END';
    CREATE TRIGGER crash BEFORE INSERT ON readings FOR EACH ROW
        WHEN (NEW.device_id = '{sensor}' AND NEW.state -> 'co2' = '{poison}')
        EXECUTE FUNCTION crash();
    CREATE TRIGGER crash BEFORE UPDATE ON jobs FOR EACH ROW
        WHEN (NEW.home_id = '{home}' AND NEW.parts > 0) EXECUTE FUNCTION crash();
    CREATE TRIGGER crash BEFORE INSERT ON rooms FOR EACH ROW
        WHEN (NEW.home_id = '{home}') EXECUTE FUNCTION crash();
"""


async def _change_schema(context: FaultContext, script: str) -> None:
    # One table at a time: holding several tables' locks could deadlock with the traffic.
    for statement in script.strip().split(";\n"):
        await context.sql(statement)


async def _status_of(context: FaultContext, path: str, body: Json) -> int:
    try:
        await context.api.call("POST", path, body)
    except ApiError as refusal:
        return refusal.status
    return 201


@fault("poison-messages")
async def poison_messages(context: FaultContext) -> None:
    home_id = await home_with_history(context, JOB_READINGS)
    sensor = await context.add_device("climate_sensor")
    client = await context.connect_device(sensor)

    async def stored() -> list[int]:
        points = await context.api.items(f"/devices/{sensor['id']}/history", {"property": "co2"})
        return sorted(point["value"] for point in points)

    async def job_is(status: str) -> bool:
        return bool((await context.api.call("GET", f"/jobs/{job['id']}"))["status"] == status)

    await _change_schema(
        context, _CREATE_TRIGGERS.format(sensor=sensor["id"], poison=POISON, home=home_id)
    )
    try:
        sent = [await client.send({"co2": number}) for number in range(REPORTS)]
        answers = await asyncio.gather(*sent, return_exceptions=True)
        refused = [number for number, each in enumerate(answers) if isinstance(each, Rejected)]
        context.expect(refused == [POISON], "only the poisoned report is refused")
        context.expect(len(await stored()) == REPORTS - 1, "its neighbours are stored")
        status = await _status_of(context, f"/homes/{home_id}/rooms", {"name": "Cellar"})
        context.expect(status == 500, "the poisoned call gets a 500")
        job = await context.api.call("POST", f"/homes/{home_id}/exports", {})
        await context.wait_until("the poisoned job fails", lambda: job_is("failed"))
    finally:
        await _change_schema(context, "DROP FUNCTION crash CASCADE")

    dead_letters = await context.operator.items("/admin/dead-letters")
    listed = sorted((each["operation"], each["replayable"]) for each in dead_letters)
    expected = [("CreateRoom", False), ("RetryJob", True), ("StoreReports", True)]
    context.expect(listed == expected, "the three are listed, and only the call cannot be replayed")
    for dead_letter in dead_letters:
        path = f"/admin/dead-letters/{dead_letter['id']}"
        replay = dead_letter["replayable"]
        await context.operator.call(*(("POST", f"{path}/replay") if replay else ("DELETE", path)))
    context.expect(await stored() == list(range(REPORTS)), "the replayed report is stored once")
    await context.wait_until("the replayed job finishes", lambda: job_is("done"))
    found = await audit_export(context, job["id"], JOB_READINGS)
    context.expect(found == AuditResult(), "the replayed job's file is whole")
