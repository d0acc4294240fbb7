"""Walks every column of every table that the database has, so a new table is covered by itself."""

import base64
import time

import pytest
import sqlalchemy as sa
from support.factors import add_app, add_passkey, start_passkey
from support.people import PASSWORD
from support.seed_building import seed_building
from support.seed_data import seed_home
from support.sharing import invite, join
from support.waiting import eventually

from backend_worker.db.database import Database
from backend_worker.db.partitions import is_partition
from backend_worker.db.tables.runtime import dead_letters
from backend_worker.history.compaction import compact_some
from backend_worker.readings.blocks import hour_of
from backend_worker.runtime.unit_of_work import Worker
from smarthome import storage
from smarthome_core.settings import Settings

pytestmark = pytest.mark.only_on("embedded", "cluster")

# Any other table must hold something of a seeded home, or finding it clean would prove nothing.
WITHOUT_A_TENANTS_DATA = {
    "alembic_version",
    "allowances",  # hashes, gone within the hour
    "clock_offset",
    "history_erasures",  # only while a move-out is under way
    "history_purges",  # only while a deletion is under way
    "key_check",
    "log_levels",
    "nodes",
    "push_keys",
    "remembered_results",  # encrypted, gone within a day
    "sign_in_policy",
    "steadiness",
}
# They outlive a device that they concern, and hold its id alone.
RECORDS_OF_RULES_AND_SCENES = {"automation_runs", "scene_runs", "template_links", "timeline_notes"}
# It says what was deleted. A building's also names a deleted home.
AUDIT_LOG = {"audit_entries"}


class Walker:
    def __init__(self, url, engine, tables):
        self.url, self.engine, self.tables = url, engine, tables

    async def compact_readings(self, device_id):
        """As the workers do within a minute."""
        async with Database(self.url) as db, Worker(db, None, Settings()).work() as work:
            await compact_some(work, device_id, hour_of(time.time() - 3600))

    async def holders_of(self, *words):
        """The tables in which any of the words occurs."""
        wanted, holders = {word.encode().lower() for word in words}, set()
        async with self.engine.connect() as connection:
            if self.engine.name == "sqlite":  # This engine begins by taking the workers' lock.
                await connection.exec_driver_sql("COMMIT")
            for name, table in self.tables.items():
                content = (await content_of(connection, table)).lower()
                if any(word in content for word in wanted):
                    holders.add(name)
        return holders

    async def finds_nothing_of(self, *words, outside=frozenset()):
        """Waits, since readings are removed in the background."""

        async def is_gone():
            return await self.holders_of(*words) <= outside

        try:
            await eventually(is_gone)
        except AssertionError:
            pytest.fail(f"Still in {await self.holders_of(*words) - outside}")

    async def bury_a_report(self, device_id):
        """No report of ours crashes a worker, so its dead letter is put there directly."""
        letter = {"operation": "StoreReports", "error": "", "tries": 3, "created_at": time.time()}
        body = {"device": {"device_id": device_id}, "entries": []}
        async with self.engine.begin() as connection:
            await connection.execute(
                dead_letters.insert().values(id=device_id, source=device_id, body=body, **letter)
            )


async def content_of(connection, table):
    """Its texts, documents and bytes. SQL would decode a large value again for each word."""
    texts = [sa.cast(c, sa.Text) for c in table.c if isinstance(c.type, sa.String | sa.JSON)]
    blobs = [c for c in table.c if isinstance(c.type, sa.LargeBinary)]
    rows = await connection.execute(sa.select(sa.null(), *texts, *blobs))
    values = (value for row in rows for value in row if value)
    return b"\0".join(each.encode() if isinstance(each, str) else each for each in values)


@pytest.fixture
async def walker(deployment):
    with storage.opened(deployment.data_dir) as store:
        engine = Database(store.database_url).engine()
    found = sa.MetaData()
    async with engine.connect() as connection:
        await connection.run_sync(found.reflect, only=lambda name, _: not is_partition(name))
    yield Walker(store.database_url, engine, found.tables)
    await engine.dispose()


async def all_delivered(person, webhook_id):
    sent = await person.items(f"/webhooks/{webhook_id}/deliveries")
    return all(each["status"] != "pending" for each in sent)


async def test_deleting_a_device_then_its_home_then_the_account(me, neighbour, walker):
    mine, next_door = await seed_home(me), await neighbour.add_home()
    device_id, home_id = mine.ids["device_id"], mine.home["id"]
    of_building = await seed_building(me, mine)
    for other_person in ("user_id", "staff_id", "contractor_id"):
        del mine.ids[other_person]
    await walker.bury_a_report(device_id)
    await walker.compact_readings(device_id)
    await join(neighbour, next_door, person=me)
    await me.delete(f"/homes/{next_door['id']}/members/{me.id}")
    app, _ = await add_app(me), await add_passkey(me)
    challenge = base64.urlsafe_b64decode((await start_passkey(me))["challenge"] + "=").hex()
    everything = [me.id, me.email, mine.marker, challenge, *mine.ids.values()]
    untested = walker.tables.keys() - WITHOUT_A_TENANTS_DATA - await walker.holders_of(*everything)
    assert untested == set(), "Have seed_home() fill these tables."

    await eventually(lambda: all_delivered(me, mine.ids["webhook_id"]))
    await me.patch(f"/devices/{device_id}", {"name": f"device-{mine.marker}"})
    await me.delete(f"/automations/{mine.ids['automation_id']}")  # A rule is its author's text.
    await me.delete(f"/devices/{device_id}")
    await walker.finds_nothing_of(f"device-{mine.marker}", outside=AUDIT_LOG)
    await walker.finds_nothing_of(device_id, outside=RECORDS_OF_RULES_AND_SCENES | AUDIT_LOG)

    await me.delete(f"/homes/{home_id}")
    await walker.finds_nothing_of(home_id, outside=AUDIT_LOG)
    await me.post(f"/homes/{of_building['let_id']}/move-outs")
    for key in ("unlinked_id", "let_id", "outside_id", "building_id"):
        await me.delete(f"/homes/{of_building[key]}")
    of_the_account = ("token_id", "type_key", "queue_id", "subscription_id", "session_id")
    of_the_account += ("batch_id", "revoked_batch_id", "serial", "firmware_id")
    of_the_account += ("unused_firmware_id", "rollout_id")
    await walker.finds_nothing_of(*(v for k, v in mine.ids.items() if k not in of_the_account))
    assert await walker.holders_of(mine.marker) == {
        "audit_entries",  # the fleet's
        "batches",
        "custom_types",
        "firmware_chunks",
        "firmware_images",
        "queues",
        "queue_messages",
        "rollouts",
        "tokens",
        "units",
    }

    assert await walker.holders_of(app.totp.secret, app.recovery_codes[0].replace("-", "")) == set()
    await me.post("/auth/delete-account", {"password": PASSWORD, "code": app.code()})
    await walker.finds_nothing_of(*everything)


@pytest.mark.slow
async def test_an_account_takes_its_homes_along_and_leaves_no_name_in_others(world, me, walker):
    name = f"name-{me.id[::-1]}"
    leaver = await world.register(name)
    own = await seed_home(leaver)
    await leaver.delete(f"/homes/{own.home['id']}/members/{own.ids.pop('user_id')}")
    still_in, long_left = await me.add_home(), await me.add_home()
    kept = []
    for home in (still_in, long_left):
        await join(me, home, "owner", leaver)
        kept.append(await seed_home(leaver, home))
        await invite(leaver, home)
    await me.delete(f"/homes/{long_left['id']}/members/{leaver.id}")

    await leaver.post("/auth/delete-account", {"password": PASSWORD})
    await walker.finds_nothing_of(leaver.id, leaver.email, name, own.marker, *own.ids.values())
    for each in kept:
        assert await me.history({"id": each.ids["device_id"]}, "on") == [False, True]
        assert not (await me.get(f"/automations/{each.ids['automation_id']}"))["enabled"]
        assert "A deleted account" in str(await me.items(f"/homes/{each.home['id']}/timeline"))
