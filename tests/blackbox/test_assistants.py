"""`/mcp`, through the SDK's own client. On a cluster, HAProxy spreads its requests."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from mcp import MCPError
from support import mqtt_wire
from support.assistants import assistant_of
from support.buildings import add_building, add_flat
from support.people import PASSWORD
from support.sharing import join, member_path
from support.tenancy import live_in
from support.waiting import eventually

ON = {"on": True}
UNLOCK = {"locked": False}
AT_SEVEN = [{"type": "time", "at": "07:00"}]


async def add_room(me, home, name):
    return (await me.post(f"/homes/{home['id']}/rooms", {"name": name}))["id"]


async def add_scene(me, home, name, *settings):
    devices = [{"device_id": device["id"], "set": values} for device, values in settings]
    return await me.post(f"/homes/{home['id']}/scenes", {"name": name, "devices": devices})


async def commands_of(me, *devices):
    return [each for it in devices for each in await me.items(f"/devices/{it['id']}/commands")]


@pytest.mark.parametrize("mode", ["auto", pytest.param("legacy", marks=pytest.mark.slow)])
async def test_an_assistant_switches_a_lamp_by_name_and_the_timeline_says_so(world, me, home, mode):
    kitchen, hall = await add_room(me, home, "Küche"), await add_room(me, home, "Hall")
    lamp = await me.add_device(home, "light", "Lamp", room_id=kitchen)
    other = await me.add_device(home, "light", "Lamp", room_id=hall)
    socket = await world.connect(lamp)
    await me.until(f"/devices/{lamp['id']}", online=True)

    async with assistant_of(me, mode=mode) as helper:
        tools = {each.name: each for each in (await helper.client.list_tools()).tools}
        assert set(tools["set_device"].input_schema["required"]) == {"device", "set"}
        assert "$ref" not in str([each.input_schema for each in tools.values()])
        assert tools["list_devices"].annotations.read_only_hint
        assert not tools["set_device"].annotations.read_only_hint

        [listed] = (await helper.use("list_devices", room="kuche"))["devices"]
        assert (listed["id"], listed["room"], listed["online"]) == (lamp["id"], "Küche", True)
        assert listed["settable"]["brightness"] == {"kind": "number", "min": 0, "max": 100}

        unclear = await helper.use("set_device", device="lamp", set=ON, error="ambiguous_name")
        assert {each["room"] for each in unclear["candidates"]} == {"Küche", "Hall"}
        unknown = await helper.use("set_device", device="hall lammp", set=ON, error="unknown_name")
        assert unknown["candidates"][0]["id"] == other["id"]
        assert await commands_of(me, lamp, other) == []

        done = await helper.use("set_device", device="the lamp in the kuche", set=ON)
        assert (done["status"], done["state"]) == ("confirmed", ON)
        assert done["meaning"] == "The device did it."
        assert [each["params"]["state"] for each in socket.commands] == [ON]
        waiting = await helper.use("set_device", device="hall light", set=ON)
        assert waiting["status"] == "queued"
        assert "offline" in waiting["meaning"]

        told = await helper.use("get_timeline", device=lamp["id"])
        [command] = (each for each in told["entries"] if each["type"] == "command")
        assert command["by"] == {"kind": "user", "name": "Resident", "token": "Helper"}

    entries = await me.items(f"/homes/{home['id']}/timeline", device_id=lamp["id"])
    [cause] = (each["command"]["cause"] for each in entries if each["type"] == "command")
    assert cause["token"] == {"id": helper.token["id"], "name": "Helper"}
    assert world.deployment.kind != "cluster" or len(helper.replicas) > 1


async def test_a_lock_is_refused_unless_the_token_names_it(me, home, lamp):
    lock = await me.add_device(home, "lock", "Front door", virtual=True)
    gate = {"key": "open", "kind": "boolean", "writable": True, "max_ttl_s": 30}
    await me.post("/device-types", {"key": "gate", "name": "Gate", "properties": [gate]})
    garage = await me.add_device(home, "gate", "Garage")
    await me.add_device(home, "contact", "Door")
    await add_scene(me, home, "Welcome", (lamp, ON), (lock, UNLOCK))

    async with assistant_of(me, "admin", home_ids=[home["id"]]) as helper:
        for device, values in (("front door", UNLOCK), (garage["id"], {"open": True})):
            await helper.use("set_device", device=device, set=values, error="lock_not_named")
        offer = await helper.use("set_device", device="door", set=UNLOCK, error="ambiguous_name")
        assert [each["id"] for each in offer["candidates"]] == [lock["id"]]
        await helper.use("run_scene", scene="welcome", error="lock_not_named")
        unlock = {"type": "command", "device": "front door", "set": UNLOCK}
        for action in (
            {"type": "repeat", "times": 1, "actions": [unlock]},
            {"type": "command", "select": {"type": "gate"}, "set": {"open": True}},
            {"type": "command", "select": {"type": "hub"}, "set": UNLOCK},
            {"type": "scene", "scene": "Welcome"},
            {"type": "save", "device": "front door"},
        ):
            draft = {"name": "Open", "triggers": AT_SEVEN, "actions": [action]}
            await helper.use("draft_automation", **draft, error="lock_not_named")
    assert await commands_of(me, lamp, lock, garage) == []

    async with assistant_of(me, device_ids=[lock["id"]]) as helper:
        [listed] = (await helper.use("list_devices"))["devices"]
        assert (listed["name"], listed["is_lock"]) == ("Front door", True)
        assert (await helper.use("set_device", device="door", set=UNLOCK))["status"] == "confirmed"
        told = await helper.use("get_timeline", device="door")
        assert [each["set"] for each in told["entries"] if each["type"] == "command"] == [UNLOCK]
        await helper.use("set_device", device=garage["id"], set=ON, error="unknown_name")
        await helper.use("run_scene", scene="welcome", error="limited_access")
        assert await helper.use("list_alerts") == {"alerts": []}


@pytest.mark.slow
async def test_a_token_for_some_devices_learns_why_they_changed_and_what_it_lacks(world, me, home):
    lamp, other = [await me.add_device(home, "light", name) for name in ("Lamp", "Secret")]
    socket, friend = await world.connect(lamp), await join(me, home, "member")
    await world.connect(other)
    scene = await add_scene(me, home, "Secret", (lamp, ON), (other, ON))
    await socket.report({"on": False})
    run = await me.post(f"/scenes/{scene['id']}/runs")
    await me.until(f"/scene-runs/{run['id']}", result="succeeded")
    await friend.command(lamp, {"brightness": 5})
    await socket.report({"on": False})

    async with assistant_of(me, device_ids=[lamp["id"]]) as helper:
        await helper.use("set_device", device="lamp", set=ON)
        told = await helper.use("get_timeline", device="lamp", before="2999-01-01T00:00")
        assert [(each["type"], each.get("by")) for each in told["entries"]] == [
            ("command", {"kind": "user", "name": "Resident", "token": "Helper"}),
            ("change", {"kind": "device"}),
            ("command", {"kind": "user"}),
            ("command", {"kind": "scene"}),
            ("presence", None),
        ]
        assert "Secret" not in str(told)
        first = await helper.use("get_timeline", device="lamp", limit=2)
        rest = await helper.use("get_timeline", device="lamp", cursor=first["next"])
        assert first["entries"] + rest["entries"] == told["entries"]

        action = {"type": "scene", "scene": "Secret"}
        for tool, arguments in (
            ("get_timeline", {}),
            ("get_timeline", {"automation": "Night"}),
            ("get_energy", {}),
            ("list_scenes", {}),
            ("list_automations", {}),
            ("run_scene", {"scene": "Secret"}),
            ("draft_automation", {"name": "Wake", "triggers": AT_SEVEN, "actions": [action]}),
        ):
            refusal = await helper.use(tool, **arguments, error="limited_access")
            assert "limited to some devices" in refusal["message"]

    shed = await friend.add_home("Shed")
    plug = await friend.add_device(shed, "plug", "Pump", virtual=True)
    await friend.command(plug, ON)
    await join(friend, shed, "guest", person=me, device_ids=[plug["id"]])
    async with assistant_of(me) as helper:
        listed = await helper.use("list_scenes")
        assert (len(listed["scenes"]), "“Shed”" in listed["note"]) == (1, True)
        assert (await helper.use("get_timeline", device="pump"))["entries"] == []


@pytest.mark.slow
async def test_a_buildings_own_devices_are_found_too(me):
    building = await add_building(me)
    await add_flat(me, building)
    stairs = await me.add_device(building, "light", "Stairs", virtual=True)
    for limits in ({}, {"device_ids": [stairs["id"]]}):
        async with assistant_of(me, **limits) as helper:
            done = await helper.use("set_device", device="stairs", set=ON)
            assert (done["home"], done["status"]) == ("Elm Court", "confirmed")


@pytest.mark.slow
async def test_locks_behind_a_hub_or_on_mqtt_are_locks_too(world, me, home):
    hub, broker = await me.add_device(home, "hub"), await me.add_device(home, "mqtt")
    locked = {"key": "locked", "kind": "boolean", "writable": True}
    await (await world.connect(hub)).call("describe", child="a", name="Shed", properties=[locked])
    client = await mqtt_wire.connect(world, broker)
    for kind, more in (("lock", {}), ("cover", {"dev_cla": "garage"})):
        config = {"name": kind, "cmd_t": f"{kind}/set", "dev": {"ids": kind, "name": kind}, **more}
        await client.publish(f"homeassistant/{kind}/{kind}/it/config", config)
    await mqtt_wire.child_of(me, broker, name="cover")

    async with assistant_of(me) as helper:
        locks = [it for it in (await helper.use("list_devices"))["devices"] if "is_lock" in it]
        assert {each["name"] for each in locks} == {"Shed", "lock", "cover"}
        for lock in locks:
            key, accepted = next(iter(lock["settable"].items()))
            values = {key: accepted["options"][0] if "options" in accepted else False}
            await helper.use("set_device", device=lock["id"], set=values, error="lock_not_named")
    assert await commands_of(me, *locks) == []


@pytest.mark.slow
async def test_a_draft_cannot_unlock_by_restoring_what_a_selector_saved(me, home):
    locked = {"key": "locked", "kind": "boolean", "writable": True}
    await me.post("/device-types", {"key": "bolt", "name": "Bolt", "properties": [locked]})
    hall = await add_room(me, home, "Hall")
    bolt = await me.add_device(home, "bolt", "Bolt", virtual=True, room_id=hall)
    flag = await me.add_device(home, "flag", "Guests", virtual=True, room_id=hall)
    await me.command(bolt, UNLOCK)
    await me.command(flag, ON)
    gone = {"type": "state", "device": "guests", "property": "on", "equals": False}
    actions = [
        {"type": "save", "select": {"room": "hall"}},
        {"type": "wait", "conditions": [gone], "timeout_s": 600},
        {"type": "restore"},
    ]
    async with assistant_of(me) as helper:
        saved = await helper.use("draft_automation", name="A", triggers=AT_SEVEN, actions=actions)
    await me.patch(f"/automations/{saved['id']}", {"enabled": True})
    await me.post(f"/automations/{saved['id']}/runs")
    await me.command(bolt, {"locked": True})
    await me.command(flag, {"on": False})
    await me.until(f"/devices/{flag['id']}", state=ON)
    assert (await me.get(f"/devices/{bolt['id']}"))["state"] == {"locked": True}


@pytest.mark.slow
async def test_only_an_api_token_that_works_is_let_in(world, me):
    url = f"{world.deployment.url}/mcp"
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    accept = {"Accept": "application/json, text/event-stream"}

    async def status(person, **headers):
        return (await person.http.post(url, json=body, headers=accept | headers)).status_code

    program, stranger = await me.with_scope("read"), world.visitor()
    assert await status(program) == 200
    assert await status(stranger) == 401
    assert await status(world.visitor("shu_unknown")) == 401
    assert await status(me) == 401
    cookie = {"Cookie": f"smarthome_session={program.token}", "X-Requested-With": "test"}
    assert await status(stranger, **cookie) == 401
    assert await status(program, Origin="https://elsewhere.example") == 403

    assert (await program.http.get(url)).status_code == 405
    as_json = accept | {"Content-Type": "application/json"}
    for content, expected in ((b"{", 400), (b"[" * 99, 400), (b" " * (2**20 + 1), 413)):
        assert (
            await program.http.post(url, content=content, headers=as_json)
        ).status_code == expected
    discovery = f"{world.deployment.url}/.well-known/oauth-protected-resource/mcp"
    assert (await stranger.http.get(discovery)).status_code == 404

    await me.delete(f"/tokens/{program.token_id}")
    assert await status(program) == 401
    async with assistant_of(me) as helper:
        await me.delete(f"/tokens/{helper.token['id']}")
        with pytest.raises(MCPError, match="expired or revoked"):
            await helper.use("list_devices")


@pytest.mark.slow
async def test_scopes_and_limits_hold_and_bad_arguments_are_explained(me, neighbour, home, lamp):
    cabin = await me.add_home("Cabin")
    cabin_lamp = await me.add_device(cabin, "light", "Lamp", virtual=True)
    theirs = await neighbour.add_device(await neighbour.add_home(), "light", "Lamp")
    draft = {"name": "Wake", "triggers": AT_SEVEN, "actions": [{"type": "delay", "for_s": 1}]}

    async with assistant_of(me, "read") as helper:
        assert (await helper.use("list_devices", search="lamps"))["total"] == 2
        await helper.use("set_device", device="cabin lamp", set=ON, error="insufficient_scope")
        await helper.use("draft_automation", home="cabin", **draft, error="insufficient_scope")
        await helper.use("get_energy", error="home_needed")

    async with assistant_of(me, home_ids=[cabin["id"]]) as helper:
        assert [each["name"] for each in (await helper.use("list_devices"))["homes"]] == ["Cabin"]
        await helper.use("list_devices", home=home["id"], error="unknown_name")
        for hidden in (lamp, theirs):
            await helper.use("set_device", device=hidden["id"], set=ON, error="unknown_name")
        for values, error, words in (
            ({"brightness": 101}, "invalid_value", "at most 100"),
            ({"colour": "red"}, "unknown_property", "on, brightness"),
            ({}, "invalid_input", "set"),
            ("on", "invalid_input", "set"),
        ):
            refusal = await helper.use("set_device", device="lamp", set=values, error=error)
            assert words in refusal["message"]
        await helper.use("set_device", device="lamp", set=ON, room="Hall", error="invalid_input")
        with pytest.raises(MCPError, match="no tool"):
            await helper.client.call_tool("open_sesame", {})
        assert await commands_of(me, lamp, cabin_lamp) == []
        assert (await helper.use("set_device", device="lamp", set=ON))["home"] == "Cabin"


@pytest.mark.slow
async def test_a_refusal_and_a_silence_are_not_told_as_success(world, me, home, lamp):
    socket = await world.connect(lamp, auto_confirm=False)
    flag = await me.add_device(home, "flag", "Guests", virtual=True)
    away = await me.add_device(home, "plug", "Heater")
    await add_scene(me, home, "Evening", (flag, ON), (lamp, ON))
    await add_scene(me, home, "Warm", (flag, ON), (away, ON))
    await me.until(f"/devices/{lamp['id']}", online=True)
    answered = set()

    async def answer(**response):
        command = await socket.expect(lambda each: each.get("id") not in answered, method="set")
        answered.add(command["id"])
        await socket.send(id=command["id"], **response)

    def refuse():
        return answer(error={"code": 1, "message": "Too hot"})

    async with assistant_of(me) as helper:
        setting = helper.use("set_device", device="lamp", set=ON, error="refused")
        refused, _ = await asyncio.gather(setting, refuse())
        assert "Too hot" in refused["reason"]

        [evening, _] = (await helper.use("list_scenes"))["scenes"]
        assert [each["device"] for each in evening["sets"]] == ["Guests", "Lamp"]
        run, _ = await asyncio.gather(
            helper.use("run_scene", scene="evening", error="failed"), refuse()
        )
        assert [each["status"] for each in run["devices"]] == ["confirmed", "refused"]
        run, _ = await asyncio.gather(
            helper.use("run_scene", scene="the evening scene"), answer(result={"state": ON})
        )
        assert run["result"] == "succeeded"
        run = await helper.use("run_scene", scene="warm")
        assert (run["result"], run["devices"][1]["status"]) == ("pending", "queued")
        told = await helper.use("get_timeline", device="heater")
        assert told["entries"][0]["by"]["token"] == "Helper"

        dimmed, _ = await asyncio.gather(
            helper.use("set_device", device="lamp", set={"brightness": 90}),
            answer(result={"state": {"brightness": 50}}),
        )
        run, _ = await asyncio.gather(
            helper.use("run_scene", scene="evening"), answer(result={"state": {"on": False}})
        )
        for told, state in ((dimmed, {"brightness": 50}), (run["devices"][1], {"on": False})):
            assert (told["state"], "other values" in told["meaning"]) == (state, True)

        silent = await helper.use("set_device", device="lamp", set={"on": False})
        assert silent["status"] == "sent"


@pytest.mark.slow
async def test_a_draft_does_nothing_until_it_is_switched_on_and_its_runs_are_explained(me, home):
    hall = await add_room(me, home, "Hall")
    flag = await me.add_device(home, "flag", "Guests", virtual=True)
    lamp = await me.add_device(home, "light", "Lamp", virtual=True, room_id=hall)
    draft = {
        "name": "Welcome",
        "triggers": [{"type": "change", "device": "guests"}],
        "conditions": [{"type": "state", "device": "guests", "property": "on", "equals": True}],
        "actions": [{"type": "command", "select": {"room": "the hall"}, "set": ON}],
    }
    await me.command(flag, {"on": False})
    async with assistant_of(me) as helper:
        await helper.use("draft_automation", **draft, enabled=True, error="invalid_input")
        wrong = draft | {"triggers": [{"type": "time", "at": "7"}]}
        refusal = await helper.use("draft_automation", **wrong, error="invalid_input")
        assert refusal["message"].startswith("triggers.0.at")

        saved = await helper.use("draft_automation", **draft)
        path = f"/automations/{saved['id']}"
        assert saved["review_at"] == f"{me.world.deployment.url}/homes/{home['id']}{path}"
        assert saved["names_taken_for"]["room the hall"]["id"] == hall
        rule = await me.get(path)
        assert (rule["enabled"], rule["drafted_by"]["token"]["name"]) == (False, "Helper")
        await me.command(flag, ON)
        assert await commands_of(me, lamp) == []

        await me.patch(path, {"enabled": True})
        await me.command(flag, {"on": False})
        await me.command(flag, ON)
        assert (await me.patch(path, {"enabled": False}))["drafted_by"] is None

        [listed] = (await helper.use("list_automations"))["automations"]
        assert (listed["name"], listed["enabled"]) == ("Welcome", False)
        assert listed["triggers"] == [{"type": "change", "device": "Guests"}]
        ran, stopped = (await helper.use("get_timeline", automation="welcome"))["entries"]
        assert stopped["stopped_by"]["device"] == "Guests"
        assert (ran["fired_by"], ran["result"]) == ("Guests", "succeeded")
        why = (await helper.use("get_timeline", device="lamp"))["entries"]
        [run] = (each for each in why if each.get("commands"))
        assert (run["automation"], run["commands"][0]["device"]) == ("Welcome", "Lamp (Hall)")

        for _ in range(20):
            await helper.use("draft_automation", **draft)
        await helper.use("draft_automation", **draft, error="too_many_drafts")


@pytest.mark.slow
async def test_history_energy_and_alerts_are_told_in_the_homes_time(world, me):
    home = await me.add_home(timezone="Asia/Kolkata")
    plug = await world.connect(await me.add_device(home, "plug", "Kettle"))
    start = (datetime.now(UTC) - timedelta(days=3)).replace(
        hour=6, minute=0, second=0, microsecond=0
    )
    for minute in range(210):
        ts = (start + timedelta(minutes=minute)).timestamp()
        await plug.report({"power": 100, "energy": 10 + minute / 100}, ts=ts)
    smoke = await world.connect(await me.add_device(home, "smoke_alarm", "Attic"))
    await smoke.report({"smoke": True})
    day = start.date().isoformat()

    async with assistant_of(me) as helper:
        asked = {"device": "kettle", "property": "Power", "from": f"{day}T11:30"}
        few = await helper.use("get_history", **asked, to=f"{day}T11:31")
        assert few["points"] == [
            {"ts": f"{day}T11:{minute}:00+05:30", "value": 100} for minute in (30, 31)
        ]
        many = await helper.use("get_history", **asked, to=day)
        assert (many["step"], many["unit"], many["points"][0]["value"]) == ("hour", "W", 100)
        assert "cut_short" in await helper.use("get_history", **asked, step="raw")
        vague = await helper.use("get_history", **asked, to="yesterday", error="invalid_input")
        assert vague["message"] == "to: must be a time such as 2030-01-31T18:00"
        await helper.use("get_history", **asked, to="2001-01-01", error="invalid_input")
        refusal = await helper.use(
            "get_history", **asked | {"property": "heat"}, error="unknown_property"
        )
        assert "on, power, energy" in refusal["message"]

        period = {"from": day, "to": day}
        assert (await helper.use("get_energy", device="kettle", **period))["total"] == 2.09
        whole = await helper.use("get_energy", **period)
        assert "no main meter" in whole["note"]
        await helper.use("get_energy", device="attic", error="no_meter")
        of_meter = await helper.use("get_energy", device="kettle", property="energy", **period)
        assert (of_meter["property"], of_meter["total"]) == ("energy", 2.09)
        assert whole["total"]["use"]["kwh"] == whole["meters"][0]["counted"]["kwh"] == 2.09

        async def alerts():
            return (await helper.use("list_alerts"))["alerts"]

        [alert] = await eventually(alerts)
        assert (alert["kind"], alert["device"]) == ("alarm", "Attic")
        assert alert["raised_at"].endswith("+05:30")
        seen = await helper.use("acknowledge_alert", alert=alert["id"])
        assert (seen["status"], seen["acknowledged_by"]["token"]) == ("acknowledged", "Helper")
        await smoke.report({"smoke": False})
        [past] = (await helper.use("list_alerts", past=True))["alerts"]
        assert past["status"] == "cleared"


@pytest.mark.slow
async def test_a_request_that_is_sent_again_switches_once(world, me, home):
    """HAProxy retries with the same request id, which is the key when the client gives none."""
    counter = await me.add_device(home, "counter", "Visits", virtual=True)
    await me.command(counter, {"value": 0})
    params = {"name": "set_device", "arguments": {"device": "visits", "set": {"value": {"by": 1}}}}
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    headers = {"Accept": "application/json, text/event-stream", "Idempotency-Key": "once"}
    program = await me.with_scope("control")
    for _ in range(3):
        response = await program.http.post(
            f"{world.deployment.url}/mcp", json=body, headers=headers
        )
        assert response.json()["result"]["structuredContent"]["set"] == {"value": 1}
    assert len(await commands_of(me, counter)) == 2


@pytest.mark.slow
async def test_in_a_let_home_each_side_has_only_its_own_view(me, home):
    lived = await live_in(me, home)
    await lived.resident.delete(f"{member_path(home, me)}/let-in")
    draft = {"name": "Wake", "triggers": AT_SEVEN, "actions": [{"type": "delay", "for_s": 1}]}
    async with assistant_of(lived.resident) as helper:
        assert lived.marker in str(await helper.use("list_devices"))
        saved = await helper.use("draft_automation", **draft)
    assert (await lived.resident.get(f"/automations/{saved['id']}"))["household"]

    async with assistant_of(me, "admin") as helper:
        for tool in ("list_devices", "list_scenes", "get_energy"):
            assert lived.marker not in str(await helper.use(tool))
        await helper.use("set_device", device="lamp", set=ON, error="home_is_let")
        await helper.use("get_timeline", error="home_is_let")
        await helper.use("get_timeline", automation="wake", error="unknown_name")
        await helper.use("get_history", device="panel", property="power", error="home_is_let")


@pytest.mark.slow
async def test_a_draft_takes_a_role_that_may_edit_and_forgets_a_deleted_account(world, me, home):
    draft = {"name": "Wake", "triggers": AT_SEVEN, "actions": [{"type": "delay", "for_s": 1}]}
    async with assistant_of(await join(me, home, "guest")) as helper:
        await helper.use("draft_automation", **draft, error="insufficient_role")
    member = await join(me, home, "member")
    async with assistant_of(member) as helper:
        saved = await helper.use("draft_automation", **draft)
    await member.post("/auth/delete-account", {"password": PASSWORD})
    drafter = (await me.get(f"/automations/{saved['id']}"))["drafted_by"]
    assert drafter == {"kind": "user", "id": None, "name": "A deleted account"}
