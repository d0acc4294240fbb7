"""A maker with devices that take updates, under the harness's clock."""

import itertools
from dataclasses import dataclass, field

from backend_worker.db.tables.firmware import firmware_images
from backend_worker.devices.presence import Attachment, go_online
from backend_worker.devices.records import load_devices
from backend_worker.firmware.approvals import ask_for_approvals
from backend_worker.firmware.reviews import review_due_rollouts
from backend_worker.homes.fleet import fleet_of
from smarthome_core.ids import new_id
from smarthome_core.messages import rollouts as calls
from smarthome_core.messages.alerts import ListAlerts
from smarthome_core.messages.custom_types import CreateDeviceType
from smarthome_core.messages.firmware_reports import OfferUpdate, StoreFirmwareReport
from smarthome_core.messages.sessions import DeviceIdentity
from whitebox.harness import USER, Harness

_boots = map(str, itertools.count())


@dataclass
class Board:
    maker: "Maker"
    id: str
    version: str
    boot: str = field(default_factory=lambda: next(_boots))
    session_id: str = ""
    number: int = 0
    offers: list = field(default_factory=list)

    async def connect(self):
        harness = self.maker.harness
        self.session_id, self.number = new_id(), 0
        async with harness.workers[0].work() as work:
            await work.lock_homes([harness.home.id])
            row = (await load_devices(work, [self.id]))[self.id]
            await go_online(work, [(row, Attachment(self.session_id, work.now, "gate", "gate"))])
        await self.tell()

    async def restart(self, version=None):
        self.boot, self.version = next(_boots), version or self.version
        await self.connect()

    async def tell(self, state=None, **more):
        """Return the refusal, if there is one."""
        self.number += 1
        update = state and {"id": self.offers[-1].id, "state": state, **more}
        self.last_call = StoreFirmwareReport(
            device=DeviceIdentity(
                device_id=self.id, home_id=self.maker.harness.home.id, token_version=1
            ),
            session_id=self.session_id,
            number=self.number,
            report={"version": self.version, "boot": self.boot, "update": update},
        )
        return await self.maker.harness.call(self.last_call)

    async def install(self, *, rolls_back=False):
        assert await self.tell("installing") is None
        await self.restart(None if rolls_back else self.offers[-1].version)


class Maker:
    def __init__(self, harness: Harness):
        self.harness, self.boards = harness, []

    async def set_up(self):
        kind = {"key": "pump", "name": "Pump", "properties": [{"key": "on", "kind": "boolean"}]}
        await self.harness.call(CreateDeviceType(type=kind))
        self.listen()
        return self

    def listen(self):
        def deliver(_route, notice):
            for board in self.boards if isinstance(notice, OfferUpdate) else ():
                if board.session_id == notice.session_id:
                    board.offers.append(notice.offer)

        for worker in self.harness.workers:
            worker.bus.notify = deliver

    async def add_boards(self, count, version="1"):
        for _ in range(count):
            self.boards.append(Board(self, (await self.harness.add_device("pump")).id, version))
            await self.boards[-1].connect()
        return self.boards[-count:]

    async def upload(self, version):
        async with self.harness.workers[0].work() as work:
            self.fleet_id = (await fleet_of(work, USER)).home_id
            image = {"type": "pump", "version": version, "notes": "", "size": 1, "sha256": "0"}
            row = await work.insert(
                firmware_images, id=new_id(), home_id=self.fleet_id, created_at=work.now, **image
            )
        return row.id

    async def start(self, version="2", **options):
        wanted = {"per_minute": 30_000, "soak_s": 0, "stages": [100]} | options
        wanted["firmware_id"] = wanted.get("firmware_id") or await self.upload(version)
        self.rollout = await self.harness.call(calls.StartRollout(rollout=wanted))
        return self.rollout

    async def steer(self, call):
        return await self.harness.call(call(rollout_id=self.rollout.id))

    async def wait(self, seconds=1):
        """Return the roll-out as it then is."""
        self.harness.now += seconds
        for step in (review_due_rollouts, ask_for_approvals):
            async with self.harness.workers[0].work() as work:
                await step(work)
        return await self.steer(calls.GetRollout)

    def offered(self):
        """Those that have an offer and not its version."""
        return [b for b in self.boards if b.offers and b.offers[-1].version != b.version]

    async def outcomes(self):
        """By device."""
        listing = calls.ListFirmwareUpdates(rollout_id=self.rollout.id, query={})
        updates = (await self.harness.call(listing)).items
        return {each.device_id: each.failure or each.status for each in updates}

    async def alerts(self):
        return (await self.harness.call(ListAlerts(home_id=self.fleet_id, query={}))).items[::-1]
