"""What happens to units with time, and at the limits."""

import pytest
from pydantic import SecretStr
from support.seed_data import SWITCH

from backend_worker.backup.cleanup import clean_up
from backend_worker.db.database import Database
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.jobs import jobs
from backend_worker.devices.batch_changes import update_devices
from backend_worker.devices.handover import BACKLOG_S
from backend_worker.devices.presence import go_offline
from backend_worker.devices.records import load_devices, load_home_devices
from backend_worker.erasure.homes import remove_homes
from backend_worker.fleets import line
from backend_worker.fleets.making import UNITS_PER_STEP, make_units
from backend_worker.fleets.purge import purge_batches
from backend_worker.runtime.paging import all_where
from smarthome_core.errors import Conflict, NotFound, Unauthenticated, Unavailable
from smarthome_core.ids import new_id
from smarthome_core.messages import batches
from smarthome_core.messages.devices import GetDevice
from smarthome_core.messages.sessions import (
    AuthenticateDevice,
    Description,
    OpenSession,
    Report,
    StoreDeclarations,
    StoreReports,
)


@pytest.fixture(autouse=True)
def _secret_key(harness):
    harness.settings.secret_key = SecretStr("key")


async def start(harness, count):
    return await harness.call(batches.CreateBatch(batch={"type": "plug", "count": count}))


async def step(harness, job):
    """Return the serial, token and code of each unit that it makes."""
    async with harness.workers[0].work() as work:
        made = await make_units(work, await work.row(all_where(jobs.c.id), id=job.id))
    return [each.split(",") for each in made.text.split() if "shd_" in each]


async def connect(harness, token):
    device = (await harness.call(AuthenticateDevice(token=token))).device
    session = {"session_id": new_id(), "opened_at": harness.now, "gateway_id": "gate"}
    await harness.call(OpenSession(device=device, **session))
    return device


async def claim(harness, code):
    return await harness.call(batches.ClaimUnit(home_id=harness.home.id, claim={"code": code}))


async def test_only_a_unit_that_has_long_been_silent_leaves_the_line(harness):
    units = await step(harness, await start(harness, 4))
    await claim(harness, units[0][2])
    await harness.call(batches.ReleaseUnit(device_id=(await claim(harness, units[3][2])).id))
    sold, running, boxed, released = [await connect(harness, token) for _, token, _ in units]
    async with harness.workers[0].work() as work:
        await work.lock_homes([each.home_id for each in (sold, boxed, released)])
        leaving = await load_devices(work, [each.device_id for each in (sold, boxed, released)])
        await go_offline(work, list(leaving.values()))

    for seconds, is_swept in ((line.KEEP_SILENT_S - 1, False), (2, True), (1, False)):
        harness.now += seconds
        async with harness.workers[0].work() as work:
            assert await line.sweep_lines(work) == is_swept
    for kept in (sold, running):
        await harness.call(GetDevice(device_id=kept.device_id))
    with pytest.raises(NotFound):
        raise await harness.call(GetDevice(device_id=boxed.device_id))
    assert (await connect(harness, units[2][1])).device_id != boxed.device_id
    again = await connect(harness, units[3][1])
    assert again.device_id != released.device_id and again.home_id == released.home_id


async def test_a_backlog_is_dropped_however_late_and_a_wrong_clock_only_at_first(harness):
    [(_, token, code)] = await step(harness, await start(harness, 1))
    device, before = await claim(harness, code), harness.now - 3600
    harness.now += 86400
    identity = await connect(harness, token)

    async def state_after(power, received_at):
        report = Report(
            identity=new_id(), ts=before, received_at=received_at, state={"power": power}
        )
        assert await harness.call(StoreReports(device=identity, entries=[report])) == [None]
        return await harness.state_of(device)

    assert await state_after(1, harness.now) == {}
    harness.now += BACKLOG_S + 1
    assert await state_after(2, None) == {}  # It says that its clock is ours.
    assert await state_after(3, harness.now) == {"power": 3}


async def test_units_have_a_quota_of_their_own_until_they_are_claimed(harness):
    harness.settings.units_per_account, harness.settings.devices_per_account = 3, 1
    units = await step(harness, await start(harness, 2))
    spare = await start(harness, 1)
    with pytest.raises(Conflict, match="may hold 3 units"):
        await start(harness, 1)
    await harness.call(batches.RevokeBatch(id=spare.id))
    await harness.call(batches.DeleteBatch(id=spare.id))
    await start(harness, 1)

    for _, token, _ in units:
        await connect(harness, token)
    await claim(harness, units[0][2])
    with pytest.raises(Conflict, match="may hold 1 devices"):
        await claim(harness, units[1][2])


async def test_an_unfinished_batch_has_no_labels_and_revoking_stops_its_job(harness):
    job = await start(harness, UNITS_PER_STEP + 1)
    await step(harness, job)
    batch = await harness.call(batches.GetBatch(id=job.id))
    assert (batch.status, batch.made, batch.file_expires_at) == ("making", UNITS_PER_STEP, None)
    with pytest.raises(Conflict, match="not finished"):
        await harness.call(batches.GetLabels(id=job.id, query={}))
    await harness.call(batches.RevokeBatch(id=job.id))
    with pytest.raises(Conflict, match="revoked"):
        await step(harness, job)


async def test_a_long_line_is_revoked_in_steps(harness, monkeypatch):
    monkeypatch.setattr("backend_worker.fleets.batches.DISCONNECTED_AT_ONCE", 1)
    monkeypatch.setattr("backend_worker.devices.batch_changes.HOMES_PER_STEP", 2)
    job = await start(harness, 5)
    (_, _, code), *unclaimed = await step(harness, job)
    device = await claim(harness, code)
    logins = [AuthenticateDevice(token=token) for _, token, _ in unclaimed]
    for each in logins:
        await harness.call(each)
    await harness.call(batches.RevokeBatch(id=job.id))

    has_more = True
    while has_more:
        async with harness.workers[0].work() as work:
            has_more = await update_devices(work)
    assert {type(await harness.call(each)) for each in logins} == {Unauthenticated}
    assert await harness.call(GetDevice(device_id=device.id)) == device


async def test_a_long_line_empties_in_steps_and_nothing_of_a_house_is_kept(harness, monkeypatch):
    monkeypatch.setattr("backend_worker.fleets.batches.DISCONNECTED_AT_ONCE", 1)
    job = await harness.call(batches.CreateBatch(batch={"type": "hub", "count": 3}))
    tokens = [token for _, token, _ in await step(harness, job)]
    for token in tokens:
        await connect(harness, token)
    await harness.call(batches.EndTesting(id=job.id))
    async with harness.workers[0].work() as work:
        await update_devices(work)

    hubs = [await connect(harness, token) for token in tokens]
    assert job.home_id not in {each.home_id for each in hubs}
    described = [Description(child=key, properties=[SWITCH]) for key in (None, "relay")]
    declaring = StoreDeclarations(device=hubs[0], session_id="a", number=1, entries=described)
    assert await harness.call(declaring) == [None, None]
    report = Report(identity=new_id(), ts=harness.now + 1, state={"on": True})
    assert await harness.call(StoreReports(device=hubs[0], entries=[report])) == [None]
    async with harness.workers[0].work() as work:
        stored = await load_home_devices(work, hubs[0].home_id)
    assert [(each.state, each.report_count) for each in stored.values()] == [({}, 0)] * 3


async def test_a_deleted_fleets_units_are_unknown_at_once_and_then_removed(harness):
    job = await start(harness, 1)
    [(_, token, code)] = await step(harness, job)
    await harness.call(batches.EndTesting(id=job.id))
    waiting = await connect(harness, token)
    async with harness.workers[0].work() as work:
        await work.lock_homes([job.home_id])
        await remove_homes(work, [job.home_id])
        assert await work.row(all_where(homes.c.id), id=waiting.home_id) is None
    assert isinstance(await harness.call(AuthenticateDevice(token=token)), Unauthenticated)
    with pytest.raises(NotFound):
        await claim(harness, code)
    for has_work in (True, True, False):
        async with harness.workers[0].work() as work:
            assert await purge_batches(work) == has_work


async def test_with_a_full_disk_a_new_unit_is_told_to_try_again(harness, monkeypatch):
    [(_, token, _)] = await step(harness, await start(harness, 1))
    monkeypatch.setattr(type(harness.workers[0].disk), "is_full", property(lambda _: True))
    assert isinstance(await harness.call(AuthenticateDevice(token=token)), Unavailable)


async def test_after_a_restore_a_unit_obeys_its_next_owner(harness):
    [(_, _, code)] = await step(harness, await start(harness, 1))
    engine = Database(harness.url).engine()
    async with engine.begin() as connection:
        await connection.run_sync(clean_up, harness.now, harness.now)
    await engine.dispose()
    device = await claim(harness, code)
    async with harness.workers[0].work() as work:
        stored = (await load_devices(work, [device.id]))[device.id]
    assert stored.command_count >= harness.now * 1000
