"""Stores a small household as this release keeps it, for every later release to open.

    PYTHONPATH=tests python tests/data/make_schema_sample.py REVISION

writes REVISION.sql (an SQLite dump) and REVISION.backup. Never remake a released revision's sample.
"""

import asyncio
import contextlib
import sqlite3
import sys
import time
from pathlib import Path

from support import deployments
from support.people import PASSWORD, World
from support.receivers import add_rule, add_webhook, ended_delivery, receiving, run_rule
from support.sharing import join
from support.waiting import eventually

SAMPLES = Path(__file__).with_name("samples")
EMAIL = "sample@example.com"


async def seed_sample_data(world, receiver):
    me = await world.visitor().sign_in("register", EMAIL, PASSWORD, name="Resident")
    home = await me.add_home("Sample flat", timezone="Europe/Berlin", latitude=52.5, longitude=13.4)
    path = f"/homes/{home['id']}"
    await join(me, home, "viewer")
    table = "name,type,room\nKettle,plug,Küche\nDoor,contact,Hall\n"
    kettle, _ = await me.job_rows(await me.post(f"{path}/imports", {"csv": table}))
    plug = {"id": kettle["device_id"], "token": kettle["token"]}
    device = await world.connect(plug)
    for hours_ago, watts in ((4, 5), (3, 9000), (3, 7)):
        await device.report({"power": watts}, ts=time.time() - hours_ago * 3600)
    _, spike, _ = await me.items(f"/devices/{plug['id']}/history", property="power")
    await me.post(
        f"/devices/{plug['id']}/struck-readings", {"property": "power", "ts": spike["ts"]}
    )
    for reading in (1, 2, 3.5):
        await device.report({"energy": reading})
    await me.command(plug, {"on": True}, wait_s=4)
    off = {"device_id": plug["id"], "set": {"on": False}}
    await me.post(f"{path}/scenes", {"name": "Night", "devices": [off]})
    hook = await add_webhook(me, home, receiver.url)
    notify = {"type": "notification", "message": "The kettle is on."}
    call = {"type": "webhook", "webhook_id": hook["id"]}
    await run_rule(me, await add_rule(me, home, plug, notify, call))
    await ended_delivery(me, f"/webhooks/{hook['id']}")
    await me.export(home)


async def main(revision):
    SAMPLES.mkdir(exist_ok=True)
    variables = {"SMARTHOME_OUTBOUND_ALLOWED_NETWORKS": "127.0.0.1/32"}
    with receiving() as receiver, deployments.embedded(variables=variables) as deployment:
        world = World(deployment)
        async with world.cleanup:
            await seed_sample_data(world, receiver)
        folder = deployment.data_dir
        with contextlib.closing(sqlite3.connect(folder / "smarthome.db")) as database:
            await eventually(
                lambda: database.execute("SELECT 1 FROM reading_blocks").fetchall(), 90
            )
            deployments.smarthome("backup", SAMPLES / f"{revision}.backup", "--data-dir", folder)
            database.execute("BEGIN")
            dump = "".join(f"{statement}\n" for statement in database.iterdump())
    (SAMPLES / f"{revision}.sql").write_text(dump, encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
