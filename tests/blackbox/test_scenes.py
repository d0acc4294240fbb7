from support.rules import add_rule, add_scene
from support.sharing import join


async def test_a_captured_scene_restores_the_settings_and_leaves_locks_out(world, me, home, lamp):
    capture = f"/homes/{home['id']}/scenes/capture"
    assert (await me.post(capture, {"name": "Now"}, status=409))["code"] == "nothing_to_capture"
    lock, plug = await me.add_device(home, "lock"), await me.add_device(home, "plug")
    light = await world.connect(lamp)
    await light.report({"on": True, "brightness": 30})
    await (await world.connect(lock)).report({"locked": False})
    await (await world.connect(plug)).report({"on": True, "power": 12})
    scene = await me.post(capture, {"name": "Now"}, status=201)
    assert [each["set"] for each in scene["devices"]] == [
        {"on": True, "brightness": 30},
        {"on": True},
    ]
    chosen = await me.post(capture, {"name": "Door", "device_ids": [lock["id"]]})
    assert chosen["devices"] == [{"device_id": lock["id"], "set": {"locked": False}}]

    await light.report({"on": False, "brightness": 90})
    await me.post(f"/scenes/{scene['id']}/runs", status=202)
    await me.until(f"/devices/{lamp['id']}", state={"on": True, "brightness": 30})


async def test_a_run_shows_each_devices_outcome_and_a_repeat_counts_once(world, me, home, lamp):
    hot, away = await me.add_device(home, "plug"), await me.add_device(home, "plug")
    await world.connect(lamp)
    refusing = await world.connect(hot, auto_confirm=False)
    scene = await add_scene(me, home, *((each, {"on": True}) for each in (lamp, hot, away)))
    guest = await join(me, home, "guest")
    run, repeat = [
        await guest.post(f"/scenes/{scene['id']}/runs", headers={"Idempotency-Key": "once"})
        for _ in range(2)
    ]
    assert repeat == run and len(await me.items(f"/devices/{away['id']}/commands")) == 1
    asked = await refusing.expect(method="set")
    await refusing.send(id=asked["id"], error={"code": 1, "message": "Too hot"})
    await me.until(f"/commands/{asked['id']}", status="refused")
    await me.until(f"/devices/{lamp['id']}", state={"on": True})
    run = await me.get(f"/scene-runs/{run['id']}")
    assert run["cause"]["id"] == guest.id
    assert [(each["command"]["status"], each["command"]["reason"]) for each in run["outcomes"]] == [
        ("confirmed", None),
        ("refused", "Too hot"),
        ("queued", None),
    ]


async def test_a_bad_scene_names_its_field(me, home, lamp, sensor):
    elsewhere = await me.add_device(await me.add_home("Cottage"))
    for settings, field in [
        ([], "devices"),
        ([(elsewhere, {"on": True})], "devices.0.device_id"),
        ([(lamp, {"on": True}), (lamp, {"on": False})], "devices.1.device_id"),
        ([(lamp, {"brightness": 101})], "devices.0.set.brightness"),
        ([(sensor, {"co2": 1})], "devices.0.set.co2"),
    ]:
        assert (await add_scene(me, home, *settings, status=422))["errors"][0]["field"] == field
    capture = {"name": "Theirs", "device_ids": [elsewhere["id"]]}
    problem = await me.post(f"/homes/{home['id']}/scenes/capture", capture, status=422)
    assert problem["code"] == "unknown_device"
    assert await me.items(f"/homes/{home['id']}/scenes") == []


async def test_a_scene_drops_deleted_devices_and_stays_while_a_rule_uses_it(me, home, lamp):
    plug = await me.add_device(home, "plug")
    scene = await add_scene(me, home, (lamp, {"on": True}), (plug, {"on": True}))
    path = f"/scenes/{scene['id']}"
    await me.delete(f"/devices/{plug['id']}")
    assert (await me.patch(path, {"name": "Night"}))["devices"] == scene["devices"][:1]
    action = {"type": "scene", "scene_id": scene["id"]}
    rule = await add_rule(me, home, {"type": "time", "at": "22:00"}, action, name="Bedtime")
    assert "Bedtime" in (await me.delete(path, status=409))["detail"]
    await me.delete(f"/automations/{rule['id']}")
    await me.delete(path, status=204)
    await me.get(path, status=404)
