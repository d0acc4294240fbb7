import asyncio
import json
import time

import pytest

from smarthome_core import snapshots
from smarthome_core.bus import topology
from smarthome_core.bus.caller import Caller
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.bus.wire import Context
from smarthome_core.ids import new_id
from smarthome_core.live import LiveViews
from smarthome_core.messages.live import Lease, RenewLease
from smarthome_core.snapshots import SharedSnapshots


def snapshot_json(version):
    return json.dumps({"version": version, "home": {"role": "owner"}, "devices": []}).encode()


async def test_viewers_who_come_together_share_a_snapshot_and_keep_their_own_roles(monkeypatch):
    monkeypatch.setattr(snapshots, "KEEP_S", 3600)
    shared, taken = SharedSnapshots(), []

    async def take():
        await asyncio.sleep(0)
        taken.append(len(taken) + 1)
        return snapshot_json(version=taken[-1])

    first, *others = await asyncio.gather(*(shared.get(1, take) for _ in range(50)))

    assert (taken, set(others)) == ([1], {first})
    for role in ("owner", "viewer"):
        assert json.loads(first.text_for(role))["home"]["role"] == role
    assert (await shared.get(2, take)).version == 2, "nobody gets one older than their lease"


async def test_a_viewer_who_leaves_before_their_snapshot_gives_their_turn_back(monkeypatch):
    async def answer(_self, call, _context):
        if isinstance(call, RenewLease):
            return Lease(user_id="someone", version=1, role="owner").model_dump_json()
        return snapshot_json(version=1)

    monkeypatch.setattr(snapshots, "BYTES_PER_S", 0.01)
    monkeypatch.setattr(Caller, "attempt_for_json", answer)
    views = LiveViews(Bus(MemoryBroker().transport(), topology.front_end_inbox("127.0.0.11")))
    home_id, turns = new_id(), []
    with views.open(Context(), home_id):
        for _ in range(2):
            with views.open(Context(), home_id) as view:
                await view.start()
                turns.append(view._send_snapshot_at)

    assert turns[1] == pytest.approx(turns[0], abs=60)


def test_one_homes_snapshots_are_paced():
    shared = SharedSnapshots()

    assert shared.book(1000) <= time.monotonic()
    assert shared.book(60 * snapshots.BYTES_PER_S) > time.monotonic() + 50
