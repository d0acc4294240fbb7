"""The commands, the demo and the load test against a real deployment."""

import asyncio
import contextlib
import json
import secrets
import socketserver
import subprocess
import sys
import threading
import time
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler
from zoneinfo import ZoneInfo

import httpx
import pytest
from support import deployments
from support.programs import Program
from support.waiting import eventually

from smarthome.demo import LockedOut, run_demo
from smarthome.demo.seeding import UNFINISHED_NAME
from smarthome.simulation.mqtt import MqttSimulator
from smarthome.simulation.simulator import Counts
from smarthome_core.tasks import Tasks

READINGS = (
    "Office\ndate;Temperature;Light;Wind;Occupancy\n"
    "2015-02-04 17:51:00;23,18;426;3;1\n2015-02-04 17:52:00;23,5;0;4;0\n"
)


@pytest.fixture(scope="module")
def cloud():
    # Without a password in the environment, the launcher makes and stores one.
    with deployments.embedded(variables={"SMARTHOME_ADMIN_PASSWORD": ""}) as deployment:
        yield deployment


@pytest.fixture
def account(cloud):
    """A new user's HTTP client, with its `token` and `sign_in` attached."""
    sign_in = {"email": f"{secrets.token_hex(6)}@example.com", "password": secrets.token_hex(12)}
    with httpx.Client(base_url=f"{cloud.url}/api/v1", timeout=10) as client:
        session = client.post("/auth/register", json={**sign_in, "name": "Test"})
        client.token, client.sign_in = session.raise_for_status().json()["token"], sign_in
        client.headers["Authorization"] = f"Bearer {client.token}"
        yield client


def run(*arguments):
    return deployments.smarthome(*arguments, check=False)


def items(account, path, **query):
    return account.get(path, params=query).raise_for_status().json()["items"]


def devices_of(account):
    homes = items(account, "/homes")
    return [device for home in homes for device in items(account, f"/homes/{home['id']}/devices")]


def devices_with_tokens(account):
    return [device for device in devices_of(account) if not device["hub_id"]]


def history(account, device, key):
    return items(account, f"/devices/{device['id']}/history", property=key)


def add_device(account, home, name, kind):
    body = {"name": name, "type": kind}
    return account.post(f"/homes/{home['id']}/devices", json=body).raise_for_status().json()


async def test_simulate_creates_a_mix_of_devices_that_report(cloud, account, tmp_path):
    flags = ("--url", cloud.url, "--token", account.token, "--devices=6")
    command = [*deployments.SMARTHOME, "simulate", *flags]
    with Program(command, tmp_path / "simulate.log", deployments.environment()) as simulator:
        await eventually(lambda: sum(bool(each["state"]) for each in devices_of(account)) == 6, 60)
        assert simulator.stop() == 0, simulator.output()
    assert "6/6 connected" in simulator.output()
    devices = devices_of(account)
    assert len({device["type"] for device in devices}) == 6
    for device in devices:
        assert set(device["state"]) == {each["key"] for each in device["properties"]}


async def test_simulated_mqtt_devices_appear_and_obey(cloud, account):
    home = account.post("/homes", json={"name": "Flat"}).json()
    hub = add_device(account, home, "MQTT", "mqtt")
    simulator = MqttSimulator(cloud.gateway_url, hub["token"], Counts(), hub["id"])
    async with Tasks() as tasks, asyncio.timeout(30):
        tasks.spawn(simulator.run(10))
        await simulator.announced.wait()
        found = {each["name"].split("-")[0]: each for each in devices_of(account)}
        assert set(found["shellyht"]["state"]) == {"temperature", "humidity", "battery"}
        for name, wanted in (("Tasmota plug", {"on": False}), ("ESPHome lamp", {"brightness": 40})):
            path, body = f"/devices/{found[name]['id']}/commands", {"set": wanted, "wait_s": 4}
            command = await asyncio.to_thread(account.post, path, json=body)
            assert command.json()["status"] == "confirmed"


def test_a_wrong_device_token_gets_one_line(cloud):
    done = run("simulate", "--url", cloud.gateway_url, "--device-token", "wrong")
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "does not know this device token" in done.stderr


def test_a_replay_ends_now_and_its_export_replays_too(cloud, account, tmp_path):
    file = tmp_path / "office.csv"
    file.write_text(READINGS)
    replay = ("simulate", "--url", cloud.url, "--replay", file)
    done = run(*replay, "--token", account.token, "--map", "Light=illuminance")
    assert done.returncode == 0, done.stderr
    [device] = devices_of(account)
    assert device["type"] == "climate_sensor"
    assert device["id"] in done.stdout and "Left out: Wind." in done.stdout
    points = history(account, device, "temperature")
    assert [point["value"] for point in points] == [23.18, 23.5]
    first, last = (datetime.fromisoformat(point["ts"]).timestamp() for point in points)
    assert last - first == pytest.approx(60) and last == pytest.approx(time.time(), abs=30)

    job = account.post(f"/homes/{device['home_id']}/exports", json={}).json()
    while (status := account.get(f"/jobs/{job['id']}").json()["status"]) != "done":
        assert status != "failed"
        time.sleep(0.05)
    file.write_bytes(account.get(f"/jobs/{job['id']}/result").content)
    copy = add_device(account, {"id": device["home_id"]}, "Copy", "climate_sensor")
    done = run(*replay, "--device-token", copy["token"])
    assert done.returncode == 0, done.stderr
    for key, values in (("illuminance", [426, 0]), ("occupancy", [True, False])):
        assert [point["value"] for point in history(account, copy, key)] == values


def test_a_bad_last_row_creates_and_sends_nothing(cloud, account, tmp_path):
    file = tmp_path / "office.csv"
    file.write_text(READINGS + "2015-02-04 17:53:00;warm;0;4;0\n")
    done = run("simulate", "--url", cloud.url, "--token", account.token, "--replay", file)
    assert done.returncode == 1
    assert "Line 5, column Temperature: 'warm'" in done.stderr
    assert items(account, "/homes") == []


def test_log_level_signs_in_with_the_stored_password_and_names_the_nodes(cloud):
    done = run(
        "log-level", "WARNING", "--target=worker", "--url", cloud.url, "--data-dir", cloud.data_dir
    )
    assert (done.stdout, done.returncode) == ("WARNING applied by: worker-1\n", 0), done.stderr


@contextlib.asynccontextmanager
async def demo(cloud, account, **options):
    ready = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        task = group.create_task(
            run_demo(cloud.url, cloud.gateway_url, **account.sign_in, on_ready=ready.set, **options)
        )
        await ready.wait()
        yield
        task.cancel()


async def test_the_demo_finishes_a_half_made_home_and_then_respects_changes(cloud, account):
    home = account.post("/homes", json={"name": UNFINISHED_NAME}).json()
    lamp = add_device(account, home, "Ceiling light", "light")
    async with demo(cloud, account), asyncio.timeout(60):
        while len(await asyncio.to_thread(history, account, lamp, "on")) < 192:
            await asyncio.sleep(0.1)
    assert [home["name"] for home in items(account, "/homes")] == ["Demo home"]
    seeded = devices_with_tokens(account)
    assert len(seeded) == 15
    assert all(device["room_id"] for device in devices_of(account) if device["hub_id"])

    account.patch(f"/devices/{lamp['id']}", json={"name": "Chandelier"}).raise_for_status()
    account.delete(f"/devices/{next(d for d in seeded if d['name'] == 'Fridge')['id']}")
    own = add_device(account, home, "My real lamp", "light")
    async with demo(cloud, account):
        command = await asyncio.to_thread(
            account.post, f"/devices/{lamp['id']}/commands", json={"set": {"on": True}, "wait_s": 4}
        )
        assert command.json()["status"] == "confirmed"
        assert len(devices_with_tokens(account)) == 15
        assert len(devices_of(account)) == 18  # The same three MQTT devices came back.
        assert account.get(f"/devices/{own['id']}").json()["online"] is False


@pytest.mark.slow
async def test_the_demo_building_is_made_once_and_plays_on_when_a_flat_is_let(cloud, account):
    for _ in range(2):
        async with demo(cloud, account, with_building=True):
            [building] = items(account, "/buildings")
            path = f"/buildings/{building['id']}"
            assert [each["online"] for each in items(account, f"{path}/devices")] == [True] * 28
    [template] = items(account, f"{path}/templates")
    linked = items(account, f"/templates/{template['id']}/homes")
    assert [each["name"] for each in linked if each["items"]] == ["Flat 3"]
    meters = [account.get(f"/homes/{each['id']}/meters").json()["meters"][0] for each in linked]
    assert [(each["role"], each["assumed"]) for each in meters] == [("main", None)] * 4
    assert [e["name"] for e in items(account, f"{path}/homes") if e["let_since"]] == ["Flat 4"]
    assert "Renamed" not in str(items(account, f"/homes/{building['id']}/audit-log"))
    last_month = datetime.now(ZoneInfo("Europe/London")).replace(day=1) - timedelta(days=1)
    query = {"from": f"{last_month:%Y-%m-01}", "to": f"{last_month:%Y-%m-%d}"}
    energy = account.get(f"/homes/{linked[0]['id']}/energy", params=query).json()
    assert [each["name"] for each in energy["meters"]] == ["Electricity meter"]
    assert not (energy["total"]["cost"]["estimated"] or energy["total"]["cost"]["incomplete"])


async def test_the_demo_says_how_to_get_back_in_after_its_password_changed(cloud, account):
    email = account.sign_in["email"]
    with pytest.raises(LockedOut, match=f"reset-password {email}"):
        await run_demo(cloud.url, cloud.gateway_url, email, "the former password", pytest.fail)


def load(url, tmp_path, *options):
    files = ("--html", tmp_path / "load.html", "--json", tmp_path / "load.json")
    done = subprocess.run(
        [sys.executable, "-m", "loadtest.run", "--url", url, "--ramp-s=1", *files, *options],
        capture_output=True,
        text=True,
        timeout=90,
    )
    assert (tmp_path / "load.json").exists() and "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads((tmp_path / "load.json").read_text())


@pytest.mark.slow
def test_the_load_profile_runs_without_errors(cloud, tmp_path):
    _, summary = load(cloud.url, tmp_path, "--users=10", "--hold-s=5")
    assert summary["errors"] == {}
    assert summary["hold"]["requests"] >= 10
    assert summary["sign_up"]["requests"] >= 50
    assert "/auth/register" in (tmp_path / "load.html").read_text()


def test_the_load_test_counts_a_dropped_request_and_repeats_neither_it_nor_the_sign_up(tmp_path):
    meta_requests = []

    class DropsAfterTheFirstLook(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = b'{"id": "1", "token": "t"}'
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            meta_requests.append(self.path)
            if len(meta_requests) == 1:
                self.do_POST()

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), DropsAfterTheFirstLook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        code, summary = load(url, tmp_path, "--users=3", "--ramp-s=3", "--hold-s=1")
        server.shutdown()
    assert code == 1
    assert len(meta_requests) == 1 + 3
    assert summary["sign_up"]["failures"] == 3
