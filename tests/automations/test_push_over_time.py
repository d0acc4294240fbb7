"""Web Push under a clock that the test moves. The test takes the delivery worker's steps."""

import asyncio
from email.utils import formatdate

import pytest
import sqlalchemy as sa
from support.push_service import Phone
from support.receivers import receiving
from support.waiting import eventually
from whitebox.harness import USER

from backend_worker.accounts import sign_in
from backend_worker.accounts.credentials import delete_expired_tokens, issue_token, sign_out
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.tables.accounts import tokens
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.notifications import deliveries
from backend_worker.db.tables.push import push_keys
from backend_worker.notifications.delivery_worker import DeliveryWorker
from backend_worker.notifications.outbox import notify_home
from backend_worker.notifications.push.messages import MAX_PENDING
from smarthome_core.errors import Invalid
from smarthome_core.messages.alerts import AcknowledgeAlert
from smarthome_core.messages.devices import DeleteDevice
from smarthome_core.messages.push import (
    CreatePushSubscription,
    GetPushSetup,
    ListPushSubscriptions,
)
from smarthome_core.settings import Settings
from smarthome_core.tasks import Tasks

DAY_S = 86400


async def write(harness, statement):
    async with harness.workers[0].work() as work:
        await work.write(statement)


async def allow(harness, networks):
    harness.settings = Settings(secret_key="k" * 40, outbound_allowed_networks=networks)
    await harness.restart()


async def subscribe(harness, phone):
    chosen = {"home_ids": [harness.home.id], "min_priority": "high"}
    await harness.call(CreatePushSubscription(subscription=phone.address | chosen))


async def listed(harness):
    return (await harness.call(ListPushSubscriptions(page={}))).items


@pytest.fixture
async def phone(harness):
    await allow(harness, "127.0.0.1/32")
    session = {"hash": "", "kind": "session", "name": "", "scope": "admin", "created_at": 0}
    session |= {"id": USER.token_id, "user_id": USER.id, "expires_at": harness.now + 30 * DAY_S}
    await write(harness, tokens.insert().values(session))
    with receiving() as service:
        phone = Phone(service, (await harness.call(GetPushSetup())).public_key)
        await subscribe(harness, phone)
        yield phone


async def deliver(harness, phone):
    """Send all that is due, and return the payloads."""
    async with Tasks() as tasks:
        sender = DeliveryWorker(harness.workers[0], tasks)
        while await sender._start_due():
            await asyncio.wait_for(sender._one_ended.wait(), 20)
            sender._one_ended.clear()
    requests, phone.service.requests = phone.service.requests, []
    return [phone.open(each.headers, each.body, harness.now).payload for each in requests]


async def notify(harness, times=1):
    async with harness.workers[0].work() as work:
        await work.lock_homes([harness.home.id])
        for _ in range(times):
            await notify_home(work, harness.home.id, title="News", message="", priority="high")


async def waiting(harness):
    async with harness.workers[0].work() as work:
        return await work.value(sa.select(sa.func.count()).select_from(deliveries))


async def test_a_reminder_replaces_what_waits_and_an_all_clear_follows(harness, phone):
    sensor = await harness.add_connected("leak_sensor")
    await harness.report(sensor, {"leak": True})
    await harness.wait_with_alerts(301)
    [reminder] = await deliver(harness, phone)
    assert "Nobody has acknowledged" in reminder["message"] and "acknowledge" in reminder

    await harness.report(sensor, {"leak": False})
    await harness.wait_with_alerts(601)
    [all_clear] = await deliver(harness, phone)
    assert (all_clear["tag"], all_clear["priority"]) == (reminder["tag"], "low")
    assert "acknowledge" not in all_clear


async def test_a_retry_tells_of_its_alert_as_it_is_by_then(harness, phone):
    async def refused(after_s):
        phone.service.statuses = [503]
        harness.now += after_s
        [payload] = await deliver(harness, phone)
        return payload

    sensor = await harness.add_connected("leak_sensor")
    await harness.report(sensor, {"leak": True})
    alarm = await refused(0)
    await harness.wait_with_alerts(301)
    assert (await refused(0))["message"] == f"{alarm['message']} Nobody has acknowledged it yet."

    await harness.call(AcknowledgeAlert(alert_id=alarm["tag"]))
    retry = await refused(2)
    assert retry["message"] == f"{alarm['message']} Someone has acknowledged it."
    assert "acknowledge" not in retry
    await harness.report(sensor, {"leak": False})
    assert (await refused(6))["message"] == f"{alarm['message']} It has stopped since."

    await harness.wait_with_alerts(601)
    assert (await refused(0))["message"] == f"This is over: {alarm['message']}"
    await harness.report(sensor, {"leak": True})
    again = await refused(2)  # And no all-clear beside it.
    assert again["message"] == alarm["message"] and "acknowledge" in again

    await harness.call(DeleteDevice(device_id=sensor.id))
    harness.now += 2
    assert await deliver(harness, phone) == []


async def test_a_retry_is_not_sent_to_someone_who_can_no_longer_see_it(harness, phone):
    phone.service.statuses = [503]
    await notify(harness)
    assert len(await deliver(harness, phone)) == await waiting(harness) == 1
    await write(harness, memberships.update().values(device_ids={"another": True}))
    harness.now += 2
    assert await deliver(harness, phone) == []
    assert await waiting(harness) == 0


async def test_a_flood_of_notifications_does_not_keep_out_an_alarm(harness, phone):
    await notify(harness, MAX_PENDING + 1)
    assert await waiting(harness) == MAX_PENDING
    await harness.report(await harness.add_connected("leak_sensor"), {"leak": True})
    assert await waiting(harness) == MAX_PENDING + 1


async def test_alarms_go_on_until_someone_ends_the_session(harness, phone, monkeypatch):
    monkeypatch.setattr(sign_in, "MAX_SESSIONS", 1)
    harness.now += 400 * DAY_S
    async with harness.workers[0].work() as work:
        await delete_expired_tokens(work)
        await issue_token(work, USER.id, kind="session", name="", scope="admin")
        await sign_in._end_oldest_sessions(work, USER.id)  # as a program that keeps signing in does
        assert await work.rows(sa.select(tokens.c.id)) == [(USER.token_id,)]
    await harness.report(await harness.add_connected("leak_sensor"), {"leak": True})
    [alarm] = await deliver(harness, phone)
    assert alarm["priority"] == "urgent" and "acknowledge" not in alarm  # It would be refused.

    await notify(harness)
    async with harness.workers[0].work() as work:
        await sign_out(work, USER.id, revoke_api_tokens=False)
    assert await deliver(harness, phone) == await listed(harness) == []


async def test_a_new_address_gets_what_was_on_its_way_to_the_old_one(harness, phone):
    phone.service.statuses = [410]
    phone.service.responding.clear()
    await notify(harness)
    sending = asyncio.create_task(deliver(harness, phone))
    await eventually(lambda: phone.service.requests)
    with receiving() as service:
        moved = Phone(service, phone.public_key)
        await subscribe(harness, moved)
        phone.service.responding.set()
        await sending
        harness.now += 2
        assert len(await deliver(harness, moved)) == 1


async def test_a_busy_service_gets_the_pause_that_it_asks_for(harness, phone):
    for header, wait_s in (
        (lambda: "120", 120),
        (lambda: formatdate(harness.now + 60, usegmt=True), 60),
        (lambda: "9" * 400, 3600),
        (lambda: "soon", 1),
    ):
        phone.service.statuses, phone.service.retry_after = [429], header()
        await notify(harness)
        counts = []
        for step_s in (0, wait_s - 1, 1):
            harness.now += step_s
            counts.append(len(await deliver(harness, phone)))
        assert counts == [1, 0, 1]


def test_a_contact_that_apple_would_refuse_is_refused_at_the_start():
    default = Settings.model_fields["push_contact"].default
    for contact in (default, "https://home.example.org:8080/about"):
        assert Settings(push_contact=contact).push_contact == contact
    for contact in (
        "mailto:me@localhost",
        "https://pi.local",
        "https://10.0.0.5",
        "me@example.org",
    ):
        with pytest.raises(ValueError, match="public domain"):
            Settings(push_contact=contact)


async def test_the_address_guard_holds_when_subscribing_and_when_sending(harness, phone):
    await allow(harness, "")
    with pytest.raises(Invalid, match="private, loopback"):
        await subscribe(harness, phone)
    await notify(harness)
    assert await deliver(harness, phone) == []
    assert "private, loopback" in (await listed(harness))[0].last_error


async def test_the_key_lasts_until_the_secret_key_is_lost(harness, phone):
    await harness.restart()
    assert (await harness.call(GetPushSetup())).public_key == phone.public_key
    await write(harness, push_keys.update().values(private_key=ColumnCipher(bytes(32)).encrypt("")))
    assert (await harness.call(GetPushSetup())).public_key != phone.public_key
    assert await listed(harness) == []
