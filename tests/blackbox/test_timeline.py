from support.rules import add_rule, add_scene, command, runs_become, state


async def timeline(person, home, *types, **query):
    """Oldest first."""
    entries = await person.items(f"/homes/{home['id']}/timeline", **query)
    return [each for each in entries[::-1] if not types or each["type"] in types]


async def test_why_the_heating_came_on_and_why_it_did_not(world, me, home, sensor, lamp):
    heating, window = (
        await me.add_device(home, "thermostat"),
        await me.add_device(home, "contact", "Window"),
    )
    thermostat, air, contact = [await world.connect(each) for each in (heating, sensor, window)]
    await thermostat.report({"target_temperature": 17, "temperature": 17})
    shut = state(window, "open", equals=False)
    cold = state(sensor, "temperature", below=18)
    warm_up = command(heating, target_temperature=21)
    rule = await add_rule(me, home, cold, warm_up, conditions=[shut], name="Too cold")

    await contact.report({"open": True})
    await air.report({"temperature": 17})
    await contact.report({"open": False})
    await air.report({"temperature": 19})
    await air.report({"temperature": 16})
    await me.until(f"/devices/{heating['id']}", state={"target_temperature": 21, "temperature": 17})
    await thermostat.report({"target_temperature": 25, "temperature": 18})
    await me.command(heating, {"target_temperature": 19}, wait_s=4)
    await me.command(lamp, {"on": True})

    online, created, stopped, ran, dial, by_me = await timeline(me, home, device_id=heating["id"])
    assert online["online"] and (created["edit"], created["cause"]["id"]) == ("created", me.id)
    assert stopped["run"]["status"] == "skipped"
    assert stopped["run"]["reason"] == "Window: open was true, not false."
    assert shut.items() <= stopped["run"]["stopped_by"].items()
    assert (ran["run"]["automation_id"], ran["run"]["occurrence"]["value"]) == (rule["id"], 16)
    assert ran["run"]["cause"] == {"kind": "device", "id": sensor["id"], "name": "Sensor"}
    assert ran["run"]["outcomes"][0]["command"]["status"] == "confirmed"
    assert (dial["state"], dial["cause"]["kind"]) == ({"target_temperature": 25}, "device")
    assert (by_me["command"]["cause"]["id"], by_me["command"]["status"]) == (me.id, "confirmed")

    everything = await timeline(me, home)
    assert await timeline(me, home, limit=2) == everything
    assert await timeline(me, home, before="2020-01-01T00:00:00Z") == []
    assert await timeline(me, home, before="9999-01-01T00:00:00Z") == everything


async def test_a_change_that_a_command_brought_about_is_not_blamed_on_the_device(world, me, home):
    heating = await me.add_device(home, "thermostat")
    device = await world.connect(heating, auto_confirm=False)
    await device.report({"target_temperature": 17, "heating": False})
    rule = await add_rule(me, home, state(heating, "target_temperature", above=20))
    sent = await me.command(heating, {"target_temperature": 22})
    await device.report({"target_temperature": 22})
    await device.send(id=sent["id"], result={"state": {"target_temperature": 22, "heating": True}})
    await me.until(f"/commands/{sent['id']}", status="confirmed")
    [change] = await timeline(me, home, "change")
    assert (change["state"], change["cause"]["id"]) == ({"heating": True}, me.id)
    assert (await runs_become(me, rule, "done"))[0]["cause"]["id"] == me.id


async def test_runs_outlive_their_scene_and_rule_and_forget_a_deleted_devices_values(
    world, me, home, lamp, sensor
):
    scene = await add_scene(me, home, (lamp, {"on": True}))
    rule = await add_rule(me, home, state(sensor, "co2", above=1000), name="Stale air")
    await me.post(f"/scenes/{scene['id']}/runs")
    await (await world.connect(sensor)).report({"co2": 1234})
    await me.delete(f"/scenes/{scene['id']}")
    await me.delete(f"/automations/{rule['id']}")
    kinds = ("scene_run", "automation_run", "command")
    entries = await timeline(me, home, *kinds)
    assert [each["run"]["name"] for each in entries] == ["Evening", "Stale air"]
    await me.delete(f"/devices/{sensor['id']}")
    scene_run, rule_run = await timeline(me, home, *kinds, "presence")
    assert scene_run == entries[0] and rule_run["run"]["occurrence"]["value"] is None
    assert rule_run["run"]["cause"] == {"kind": "device", "id": None, "name": "A deleted device"}
