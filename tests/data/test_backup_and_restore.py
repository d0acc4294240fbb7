import asyncio
import contextlib
import gzip
import json
import random
import sqlite3
import stat
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import deployments
from support.deployments import SMARTHOME, environment, smarthome
from support.firmware import upload
from support.people import World
from support.push_service import Phone
from support.receivers import add_rule, add_webhook, ended_delivery, receiving, run_rule
from support.seed_data import distant_schedule

from backend_worker.notifications.sending import webhook_request
from backend_worker.readings.marks import MARK

VARIABLES = {"SMARTHOME_OUTBOUND_ALLOWED_NETWORKS": "127.0.0.1/32"}
IMAGE = random.Random(1).randbytes(600_000)


@contextlib.asynccontextmanager
async def visiting(deployment):
    world = World(deployment)
    async with world.cleanup:
        yield world


def tables_of(file):
    tables = {}
    for line in list(map(json.loads, gzip.decompress(file.read_bytes()).splitlines()))[1:-1]:
        if isinstance(line, dict):
            columns, rows = line["columns"], tables.setdefault(line["table"], [])
        else:
            rows.append(dict(zip(columns, line, strict=True)))
    return tables


@dataclass
class Household:
    """What was there at the backup, and what happened after it."""

    file: Path
    operator: tuple[str, str]
    token: str
    home: dict
    lamp: dict
    hook: dict
    rules: list
    import_job: dict
    imported: list
    open_commands: list
    newest_seq: int
    image: dict
    phone: Phone


async def live_and_back_up(deployment, file, receiver):
    async with visiting(deployment) as world:
        me = await world.register()
        home = await me.add_home("Käthe's \N{HOUSE BUILDING}", timezone="Europe/Berlin")
        lamp = await me.add_device(home)
        job = await me.post(f"/homes/{home['id']}/imports", {"csv": "name,type\nDoor,contact"})
        imported = await me.job_rows(job)
        image = await upload(me, "light", "1", IMAGE)
        hook = await add_webhook(me, home, receiver.url)
        phone = Phone(receiver, (await me.get("/push"))["public_key"])
        await phone.subscribe(me, home)
        delayed = {"type": "command", "device_id": lamp["id"], "set": {"brightness": 99}}
        rule = await add_rule(me, home, lamp, {"type": "delay", "for_s": 3600}, delayed)
        await run_rule(me, rule)
        nightly = {"name": "Night", "triggers": [distant_schedule()], "actions": [delayed]}
        await me.post(f"/homes/{home['id']}/automations", nightly)
        rules = await me.items(f"/homes/{home['id']}/automations")
        device = await world.connect(lamp, auto_confirm=False)
        await device.report({"brightness": 7})
        sent = await me.command(lamp, {"on": False}, ttl_s=3600)
        await device.expect(method="set")
        await device.close()
        await me.until(f"/devices/{lamp['id']}", online=False)
        queued = await me.command(lamp, {"brightness": 1}, ttl_s=3600)

        await asyncio.to_thread(smarthome, "backup", file, "--data-dir", deployment.data_dir)

        device = await world.connect(lamp)
        for brightness in (10, 20, 30):
            last = await me.command(lamp, {"brightness": brightness})
            await me.until(f"/commands/{last['id']}", status="confirmed")
        seq = device.commands[-1]["params"]["seq"]
    things = (home, lamp, hook, rules, job, imported, [sent, queued], seq, image, phone)
    return Household(file, deployment.operator, me.token, *things)


async def check_restored(deployment, old, receiver):
    async with visiting(deployment) as world:
        await world.log_in(*old.operator)
        me = world.visitor(old.token)
        assert await me.get(f"/homes/{old.home['id']}") == old.home
        assert await me.history(old.lamp, "brightness") == [7]
        assert await me.job_rows(old.import_job) == old.imported
        assert await me.items("/firmware") == [old.image]
        assert (await me.http.get(f"/firmware/{old.image['id']}/image")).content == IMAGE

        statuses = [(await me.get(f"/commands/{c['id']}"))["status"] for c in old.open_commands]
        assert statuses == ["unconfirmed", "cancelled"]
        [run] = await me.items(f"/automations/{old.rules[0]['id']}/runs")
        assert run["status"] == "cancelled"
        old.rules[0]["resumes_at"] = None
        old.rules[0]["last_run"] |= dict.fromkeys(("status", "result"), "cancelled")
        old.rules[0]["last_run"] |= dict.fromkeys(("reason", "result_reason"), run["reason"])
        assert await me.items(f"/homes/{old.home['id']}/automations") == old.rules
        device = await world.connect(old.lamp)
        fresh = await me.command(old.lamp, {"brightness": 50})
        await me.until(f"/commands/{fresh['id']}", status="confirmed")
        [received] = device.commands
        assert received["params"]["seq"] > old.newest_seq

        await me.post(f"/webhooks/{old.hook['id']}/test")
        delivery = await ended_delivery(me, f"/webhooks/{old.hook['id']}")
        headers = receiver.requests[-1].headers
        signed = (delivery["id"], delivery["body"], int(headers["webhook-timestamp"]))
        expected = webhook_request(receiver.url, old.hook["secret"], *signed)
        assert headers["webhook-signature"] == expected.headers["webhook-signature"]

        count = len(receiver.requests)
        await me.post(f"{old.phone.path}/test")
        pushed = (await receiver.wait_for_requests(count + 1))[-1]
        assert old.phone.open(pushed.headers, pushed.body, time.time()).payload["title"] == "Test"


@pytest.fixture(scope="module")
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture(scope="module")
def household(deployment, receiver, tmp_path_factory):
    file = tmp_path_factory.mktemp("backup") / "household.backup"
    return asyncio.run(live_and_back_up(deployment, file, receiver))


@pytest.mark.only_on("embedded", "cluster")
async def test_a_running_system_is_restored_elsewhere_and_nothing_replays(
    household, receiver, tmp_path
):
    assert stat.S_IMODE(household.file.stat().st_mode) == 0o600
    command = [*SMARTHOME, "restore", "-", "--data-dir", tmp_path]
    subprocess.run(command, input=household.file.read_bytes(), env=environment(), check=True)
    with deployments.embedded(data_dir=tmp_path, variables=VARIABLES) as restored:
        await check_restored(restored, household, receiver)
    stored = (tmp_path / "smarthome.db").read_bytes()
    for secret in (household.hook["secret"], household.imported[0]["token"]):
        assert secret.encode() not in stored


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.only_on("embedded")
async def test_a_household_grows_into_a_running_cluster(household, receiver, tmp_path):
    with deployments.cluster(variables=VARIABLES) as cluster:
        smarthome("restore", household.file, "--data-dir", cluster.data_dir)
        await check_restored(cluster, household, receiver)
        await check_consistent_under_writes(cluster, tmp_path / "running.backup")
        cluster.cluster("down")
        smarthome("backup", tmp_path / "stopped.backup", "--data-dir", cluster.data_dir)
        assert not any(node["up"] for node in cluster.status()["nodes"])
    smarthome("restore", tmp_path / "stopped.backup", "--data-dir", tmp_path / "small")
    with deployments.embedded(data_dir=tmp_path / "small") as small:
        async with visiting(small) as world:
            me = world.visitor(household.token)
            assert await me.history(household.lamp, "brightness") == [7, 50]


async def check_consistent_under_writes(deployment, file):
    async with visiting(deployment) as world:
        me = await world.register()
        sensor = await me.add_device(await me.add_home(), "climate_sensor")
        device = await world.connect(sensor)
        await device.report({"co2": 0})
        arguments = ("backup", file, "--data-dir", deployment.data_dir)
        backup = asyncio.create_task(asyncio.to_thread(smarthome, *arguments))
        reported = 1
        while not backup.done():
            await device.report({"co2": reported})
            reported += 1
        await backup
    tables = tables_of(file)
    [row] = [each for each in tables["devices"] if each["id"] == sensor["id"]]
    states = [row["state"] for row in tables["readings"] if row["device_id"] == sensor["id"]]
    values = [state["co2"] for state in states if MARK not in state]
    assert sorted(values) == list(range(row["state"]["co2"] + 1))
    assert len(values) < reported


@pytest.mark.only_on("embedded", "cluster")
async def test_a_backup_shows_one_moment_while_reports_go_on(deployment, tmp_path):
    await check_consistent_under_writes(deployment, tmp_path / "busy.backup")


@pytest.mark.only_on("embedded")
@pytest.mark.slow
def test_mistakes_are_refused_and_change_nothing(deployment, household, tmp_path):
    def refusal(*arguments, data_dir=tmp_path / "new"):
        done = smarthome(*arguments, "--data-dir", data_dir, check=False)
        assert done.returncode == 1 and len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    assert "not empty" in refusal("restore", household.file, data_dir=deployment.data_dir)
    assert "Nothing has been started" in refusal("backup", tmp_path / "a.backup")
    database = deployment.data_dir / "smarthome.db"
    assert "is not a backup" in refusal("backup", database, data_dir=deployment.data_dir)
    (tmp_path / "cut").write_bytes(household.file.read_bytes()[:-4])
    assert "cut short" in refusal("restore", tmp_path / "cut")
    with contextlib.closing(sqlite3.connect(tmp_path / "new" / "smarthome.db")) as left:
        assert left.execute("SELECT name FROM sqlite_master").fetchall() == []
