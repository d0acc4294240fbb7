import json
import time
from datetime import datetime

import pytest
from support.shellys import PLUG, address, connect_shelly, sensor
from support.waiting import TIMEOUT_S, eventually
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

AT_REST = {"switch_0_on": False, "switch_0_power": 0, "switch_0_energy": 1.5}


@pytest.fixture
async def shelly(me, home):
    return await me.add_device(home, "shelly")


@pytest.fixture
async def plug(world, me, shelly):
    socket = await connect_shelly(world, shelly, PLUG)
    await me.until(f"/devices/{shelly['id']}", online=True, state=AT_REST)
    return socket


async def test_readings_presses_and_commands(me, home, shelly, plug):
    viewer = await me.watch(home)
    await plug.notify({"switch:0": {"apower": 1999.5}})
    for _ in range(2):
        await plug.press("input:0", "single_push")
        await viewer.expect(type="state", state={"input_0_event": "single_push"})
    assert (await me.command(shelly, {"switch_0_on": True}, wait_s=4))["status"] == "confirmed"
    assert (await plug.expect(method="Switch.Set"))["params"] == {"id": 0, "on": True}
    changes = {"switch_0_on": True, "switch_0_power": 1999.5, "input_0_event": "single_push"}
    shown = await me.until(f"/devices/{shelly['id']}", state=AT_REST | changes)
    assert shown["properties"][0]["name"] == "Kettle"
    points = await me.items(f"/devices/{shelly['id']}/history", property="switch_0_power")
    assert [point["value"] for point in points] == [0, 1999.5]
    assert datetime.fromisoformat(points[0]["ts"]).timestamp() == pytest.approx(time.time(), abs=60)

    plug.errors["Switch.Set"] = {"code": -109, "message": "Overpower"}
    command = await me.command(shelly, {"switch_0_on": False}, wait_s=4)
    assert (command["status"], command["reason"]) == ("refused", "Overpower")
    await plug.close()
    await me.until(f"/devices/{shelly['id']}", online=False)


@pytest.mark.parametrize("kind", ["switch", "pm1"])
async def test_returned_energy_is_a_meter_of_its_own(world, me, shelly, kind):
    def status(total, returned):
        return {f"{kind}:0": {"aenergy": {"total": total}, "ret_aenergy": {"total": returned}}}

    async def counted(key):
        days = await me.items(f"/devices/{shelly['id']}/energy", property=key)
        return sum(day["value"] for day in days)

    socket = await connect_shelly(world, shelly, PLUG | {"status": status(5000, 1000)})
    used, returned = f"{kind}_0_energy", f"{kind}_0_returned_energy"
    await me.until(f"/devices/{shelly['id']}", state={used: 4, returned: 1})
    await socket.notify(status(7000, 3000))
    await me.until(f"/devices/{shelly['id']}", state={used: 4, returned: 3})
    assert (await counted(used), await counted(returned)) == (0, pytest.approx(2))


async def test_a_malformed_frame_is_logged_and_skipped(world, me, shelly, plug):
    for text in ("{", "[]", "[" * 5000, "{}", '{"method": "NotifyStatus", "params": 1}'):
        await plug.socket.send(text)
    await plug.socket.send(b"\xff\xfe", text=True)
    await plug.notify({"switch:0": {"apower": "much", "output": True}})
    await me.until(f"/devices/{shelly['id']}", state=AT_REST | {"switch_0_on": True})
    if world.deployment.data_dir:
        lines = world.deployment.log(plug.served_by).splitlines()
        assert sum("skipped" in line and shelly["id"] in line for line in lines) == 7


async def test_a_reconnect_replaces_the_old_socket_and_changes_nothing(
    world, me, home, shelly, plug
):
    await plug.notify({"switch:0": {"apower": 1}})
    await me.until(f"/devices/{shelly['id']}", state=AT_REST | {"switch_0_power": 1})
    viewer = await me.watch(home)
    again = await connect_shelly(world, shelly, PLUG)
    assert await plug.closed() == 4001
    await again.notify({"switch:0": {"apower": 2}})
    await viewer.expect(type="state", state={"switch_0_power": 2})
    assert {each["type"] for each in viewer.seen} == {"snapshot", "state"}


async def test_a_token_stays_with_its_first_hardware_until_it_is_replaced(world, me, shelly, plug):
    other = PLUG | {"device_info": {"id": "shellytestplug-0200000000cc"}}
    assert await (await connect_shelly(world, shelly, other)).closed() == 4003
    assert (await me.command(shelly, {"switch_0_on": True}, wait_s=4))["status"] == "confirmed"
    await connect_shelly(world, await me.post(f"/devices/{shelly['id']}/token"), other)
    await me.until(f"/devices/{shelly['id']}", online=True, state=AT_REST)


async def test_the_handshake_takes_only_a_shellys_token_and_echoes_json_rpc(world, shelly, lamp):
    for token in ("", "shd_nonsense", lamp["token"]):
        with pytest.raises(InvalidStatus, match="401"):
            await connect_shelly(world, {"token": token}, PLUG)
    async with connect(address(world, shelly), subprotocols=["json-rpc"], proxy=None) as socket:
        assert socket.subprotocol == "json-rpc"


async def wake(world, shelly, dump):
    """Say everything and hang up, without reading a thing."""
    frame = {"src": "ShellyHT-AA", "method": "NotifyFullStatus", "params": dump["status"]}
    async with connect(address(world, shelly), proxy=None) as socket:
        await socket.send(json.dumps(frame))


@pytest.mark.slow
async def test_a_sleeper_is_online_until_it_misses_two_wakes(world, me, home, shelly):
    viewer = await me.watch(home)
    await wake(world, shelly, sensor(7200))
    await me.until(f"/devices/{shelly['id']}", state={"temperature_0_temperature": 19.5})
    await wake(world, shelly, sensor(1))  # The period changes with the source of power.
    woke_at = time.monotonic()
    # Its two wakes, a gateway's lease and the next look take up to 17 s.
    await viewer.expect(type="presence", online=False, timeout=17 + TIMEOUT_S)
    assert time.monotonic() - woke_at > 2
    assert await me.history(shelly, "temperature_0_temperature") == [19.5, 19.5]
    assert [each["online"] for each in viewer.seen if each["type"] == "presence"] == [True, False]


@pytest.mark.only_on("embedded", "cluster")
async def test_logs_hold_a_commands_request_id_and_never_the_token(world, me, operator, shelly):
    await operator.put("/admin/log-level", {"level": "DEBUG"})
    try:
        plug = await connect_shelly(world, shelly, PLUG)
        await me.until(f"/devices/{shelly['id']}", state=AT_REST)
        body = {"set": {"switch_0_on": True}, "wait_s": 4}
        response = await me.http.post(f"/devices/{shelly['id']}/commands", json=body)
        await plug.close()
        await me.until(f"/devices/{shelly['id']}", online=False)
        for path in (f"/shelly?token={shelly['token']}x", f"/shely?token={shelly['token']}"):
            with pytest.raises(InvalidStatus):
                await connect(world.deployment.gateway_url + path, proxy=None)
    finally:
        await operator.put("/admin/log-level", {"level": "INFO"})
    lines = world.deployment.log(plug.served_by).splitlines()
    sent = [json.loads(line) for line in lines if "command sent to device" in line]
    assert response.headers["X-Request-ID"] in [each["request_id"] for each in sent]
    if world.deployment.kind == "cluster":
        await eventually(lambda: '/shely"' in world.deployment.log("haproxy"))
    logs = list(world.deployment.data_dir.rglob("*.log"))
    assert logs and not [log for log in logs if shelly["token"].encode() in log.read_bytes()]


@pytest.mark.only_on("embedded")
async def test_every_recorded_shelly_joins(world, me, home, shared_data):
    files = sorted((shared_data / "shelly").glob("*.json"))
    assert files
    for file in files:
        dump, device = json.loads(file.read_text()), await me.add_device(home, "shelly")
        socket = await connect_shelly(world, device, dump)
        await socket.notify({"voltmeter:999": {"voltage": 1}})

        async def up_to_date(device=device):
            shown = await me.get(f"/devices/{device['id']}")
            return "voltmeter_999_voltage" in shown["state"] and shown

        shown = await eventually(up_to_date)
        lacking = {each["key"] for each in shown["properties"]} - shown["state"].keys()
        assert all(key.endswith(("_event", "_move")) for key in lacking), (file.name, lacking)
        assert device["id"] not in world.deployment.log("all"), file.name
