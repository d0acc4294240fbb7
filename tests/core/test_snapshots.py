import asyncio
import json
import time

from smarthome_core import snapshots
from smarthome_core.messages.homes import Home
from smarthome_core.messages.live import Snapshot
from smarthome_core.snapshots import SharedSnapshots


async def test_viewers_who_come_together_share_a_snapshot_and_keep_their_own_roles():
    shared, taken = SharedSnapshots(), []

    async def take():
        await asyncio.sleep(0)
        taken.append(len(taken) + 1)
        return Snapshot.model_construct(version=taken[-1], home=Home.model_construct(role="owner"))

    first, *others = await asyncio.gather(*(shared.get(1, take) for _ in range(50)))

    assert (taken, set(others)) == ([1], {first})
    for role in ("owner", "viewer"):
        assert json.loads(first.text_for(role))["home"]["role"] == role
    assert (await shared.get(2, take)).version == 2, "nobody gets one older than their lease"


def test_one_homes_snapshots_are_paced():
    shared = SharedSnapshots()

    assert shared.book(1000) <= time.monotonic()
    assert shared.book(60 * snapshots.BYTES_PER_S) > time.monotonic() + 50
