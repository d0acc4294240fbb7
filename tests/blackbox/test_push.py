import pytest
from support.buildings import add_building, add_flat
from support.push_service import SUBSCRIPTIONS, encoded, new_phone
from support.receivers import add_rule, run_rule
from support.sharing import join, member_path
from support.waiting import eventually

# Only these deployments may reach a push service on loopback.
pytestmark = pytest.mark.only_on("embedded", "cluster")


async def listed(person):
    return await person.items(SUBSCRIPTIONS)


async def leak(person, home):
    sensor = await person.add_device(home, "leak_sensor", "Sink")
    await (await person.world.connect(sensor)).report({"leak": True})
    return sensor


async def notify(person, home, lamp, title, **more):
    action = {"type": "notification", "title": title, "message": "", **more}
    return await run_rule(person, await add_rule(person, home, lamp, action))


async def test_a_phone_gets_what_its_owner_chose_signed_and_encrypted(me, home, lamp):
    cottage, path = await me.add_home("Cottage"), f"/homes/{home['id']}"
    phone = await new_phone(me, home, min_priority="high")
    await leak(me, cottage)
    await notify(me, home, lamp, "Unimportant")
    sensor = await leak(me, home)

    [alert], pushed = await me.items(f"{path}/alerts"), await phone.next()
    assert pushed.payload == {
        "title": "Home: leak alarm",
        "message": "Sink (Home) reported an alarm: leak.",
        "priority": "urgent",
        "tag": alert["id"],
        "ts": pushed.payload["ts"],
        "path": f"{path}/alerts#{alert['id']}",
        "device_path": f"{path}/devices/{sensor['id']}",
        "acknowledge": {"alert_id": alert["id"], "user_id": me.id},
    }
    assert pushed.headers["Urgency"] == "high" and int(pushed.headers["TTL"]) > 86000

    await me.patch(phone.path, {"min_priority": "low"})
    run = await notify(me, home, lamp, "Long", message="🔥" * 1000, priority="low")
    assert run["result"] == "succeeded"  # It neither waits for anyone's phone nor names one.
    long = (await phone.next()).payload
    assert (long["title"], long["path"]) == ("Home: Long", f"{path}/notifications")
    assert long["message"].startswith("🔥" * 900) and long["message"].endswith("🔥…")
    assert phone.address["endpoint"] not in str(await listed(me))


@pytest.mark.slow
async def test_each_person_gets_only_what_they_can_see(world, me):
    building = await add_building(me)
    flat = await add_flat(me, building)
    lamp, sensor = await me.add_device(flat), await me.add_device(flat, "leak_sensor")
    viewer, resident = await join(me, building, "viewer"), await join(me, flat, "resident")
    guests = [await join(resident, flat, "guest", device_ids=[d["id"]]) for d in (lamp, sensor)]
    staffs, viewers = await new_phone(me, building), await new_phone(viewer, flat)
    residents, lamps, sensors = [await new_phone(each, flat) for each in (resident, *guests)]

    await notify(resident, flat, lamp, "Private")
    door = await world.connect(await resident.add_device(flat, "contact"))
    await door.report({"battery": 5})
    await (await world.connect(sensor)).report({"leak": True})

    alarm = "Flat 1: leak alarm"
    await residents.gets_only(resident, "Flat 1: Private", "Flat 1: low battery", alarm)
    await lamps.gets_only(guests[0])
    await sensors.gets_only(guests[1], alarm)
    for phone, may_acknowledge in ((staffs, True), (viewers, False)):
        payload = (await phone.next()).payload
        assert payload["title"] == alarm and "device_path" not in payload
        assert ("acknowledge" in payload) == may_acknowledge

    await me.post(f"/homes/{flat['id']}/move-outs")
    assert [await listed(each) for each in (resident, *guests)] == [[], [], []]
    assert len(await listed(me)) == 1


@pytest.mark.slow
async def test_a_subscription_ends_with_its_service_its_session_or_its_homes(world, me, home):
    for status in (404, 410):
        phone = await new_phone(me, home)
        phone.service.statuses = [status]
        await me.post(f"{phone.path}/test")

        async def is_dropped():
            return await listed(me) == []

        await eventually(is_dropped)

    session = await world.log_in(me.email)
    await phone.subscribe(session, home)
    assert len(await listed(me)) == 1
    await session.post("/auth/logout")
    assert await listed(me) == []

    partner, cottage = await join(me, home), await me.add_home()
    await join(me, cottage, person=partner)
    await phone.subscribe(me, home)
    await phone.subscribe(partner, home, cottage)  # The same browser, with someone else signed in.
    assert await listed(me) == []
    await me.delete(member_path(home, partner))
    assert [each["home_ids"] for each in await listed(partner)] == [[cottage["id"]]]
    await me.delete(f"/homes/{cottage['id']}")
    assert await listed(partner) == []


@pytest.mark.slow
async def test_a_busy_service_is_tried_again_and_a_refusal_is_shown(me, home, lamp):
    phone = await new_phone(me, home)
    phone.service.statuses = [429]
    await notify(me, home, lamp, "Twice")
    first, second = await phone.next(), await phone.next()
    assert first.payload == second.payload and first.headers["Topic"] == second.headers["Topic"]

    async def shows(error):
        return (await listed(me))[0]["last_error"] == error

    await eventually(lambda: shows(None))
    phone.service.statuses = [403]
    await notify(me, home, lamp, "Refused")
    advice = "The operator should check the clock and SMARTHOME_PUSH_CONTACT."
    await eventually(lambda: shows(f"The server answered 403. {advice}"))


async def test_what_cannot_work_is_refused(me, neighbour, home):
    phone = await new_phone(me)
    off_curve = phone.address["keys"] | {"p256dh": encoded(b"\4" + bytes(64))}
    for field, change in (
        ("keys.p256dh", {"keys": off_curve}),
        ("keys.auth", {"keys": phone.address["keys"] | {"auth": "short"}}),
        ("endpoint", {"endpoint": "not an address"}),
        ("home_ids", {"home_ids": []}),
    ):
        problem = await phone.subscribe(me, home, status=422, **change)
        assert problem["errors"][0]["field"] == field
    await phone.subscribe(neighbour, home, status=404)
    program = await me.with_scope("admin")
    assert (await phone.subscribe(program, home, status=403))["code"] == "session_required"
    assert await listed(me) == []
