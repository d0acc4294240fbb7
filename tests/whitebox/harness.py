"""Two real workers on a real database, under a clock that only the test moves."""

import asyncio
import contextlib
import math
from datetime import datetime

import sqlalchemy as sa

from backend_worker.alerts.watching import review_due_homes
from backend_worker.automations.scheduler import fire_due_timers
from backend_worker.db.database import Database
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.automations import automation_timers
from backend_worker.devices.commands import resend_and_expire
from backend_worker.devices.presence import Attachment, go_offline, go_online
from backend_worker.devices.records import load_devices
from backend_worker.runtime import registry
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.bus.topology import RPC
from smarthome_core.bus.wire import Context
from smarthome_core.ids import new_id
from smarthome_core.messages.automations import (
    CreateAutomation,
    GetAutomation,
    ListAutomationRuns,
    UpdateAutomation,
)
from smarthome_core.messages.commands import ListCommands, SendCommand
from smarthome_core.messages.devices import CreateDevice, GetDevice, ListDevices
from smarthome_core.messages.homes import CreateHome, CreateRoom
from smarthome_core.messages.notifications import ListNotifications
from smarthome_core.messages.sessions import (
    Answer,
    Description,
    DeviceIdentity,
    Report,
    StoreDeclarations,
    StoreReports,
)
from smarthome_core.settings import Settings

USER = Principal("user", "user@example.com", "Resident", False, "token", "admin")


def _identity(device):
    return DeviceIdentity(device_id=device.id, home_id=device.home_id, token_version=1)


class Harness:
    def __init__(self, url):
        self.now = datetime.fromisoformat("2027-01-04T12:00Z").timestamp()
        self.url, self.settings = url, Settings()
        self._databases = contextlib.AsyncExitStack()

    def set_clock(self, moment):
        self.now = datetime.fromisoformat(moment).timestamp()

    async def restart(self):
        """Nothing is left of the old workers but the database."""
        await self.stop()
        self.workers = [
            Worker(
                await self._databases.enter_async_context(Database(self.url)),
                Bus(MemoryBroker().transport(), RPC),
                self.settings,
                clock=lambda: self.now,
                healthy_between=(0, math.inf),
            )
            for _ in range(2)
        ]

    @contextlib.asynccontextmanager
    async def running(self):
        """With an account and a home, on a database that has its tables."""
        registry.load_features()
        await self.restart()
        try:
            async with self.workers[0].work() as work:
                account = {"email": USER.email, "name": USER.name, "password_hash": ""}
                await work.insert(users, id=USER.id, created_at=0, operator=False, **account)
            await self.create_home()
            yield self
        finally:
            await self.stop()

    async def stop(self):
        await self._databases.aclose()

    async def call(self, call, user=USER):
        self.workers.reverse()
        request = registry.Request(
            call, Context(request_id=new_id(), key=new_id()), "", math.inf, user
        )
        async with self.workers[0].work() as work:
            return (await registry.OPERATIONS[call.op].run(work, [request]))[0]

    async def emit(self, event):
        async with self.workers[0].work() as work:
            await work.lock_homes([self.home.id])
            work.emit(self.home.id, event)

    async def create_home(self, **details):
        self.home = await self.call(CreateHome(home={"name": "Home", **details}))

    async def add_room(self, name):
        return await self.call(CreateRoom(home_id=self.home.id, room={"name": name}))

    async def add_device(self, kind, name=None, **more):
        device = {"name": name or kind, "type": kind, **more}
        return await self.call(CreateDevice(home_id=self.home.id, device=device))

    async def add_connected(self, kind, name=None, state=None, **more):
        await self.connect(device := await self.add_device(kind, name, **more))
        if state:
            await self.report(device, state)
        return device

    async def add_child(self, hub, key, *properties):
        entries = [Description(child=key, name=key, properties=properties)]
        declared = {"session_id": hub.id, "number": 1, "entries": entries}
        assert not any(await self.call(StoreDeclarations(device=_identity(hub), **declared)))
        devices = await self.call(ListDevices(home_id=self.home.id, page={}))
        return next(each for each in devices.items if (each.hub_id, each.name) == (hub.id, key))

    @contextlib.asynccontextmanager
    async def _locked(self, devices):
        async with self.workers[0].work() as work:
            await work.lock_homes([self.home.id])
            yield work, list((await load_devices(work, [each.id for each in devices])).values())

    async def connect(self, *devices):
        async with self._locked(devices) as (work, rows):
            await go_online(
                work, [(row, Attachment(row.id, self.now, "gate", "gate")) for row in rows]
            )

    async def disconnect(self, *devices):
        async with self._locked(devices) as (work, rows):
            await go_offline(work, rows)

    async def send(self, device, **values):
        """A person's command."""
        return await self.call(SendCommand(device_id=device.id, command={"set": values}))

    async def commands(self, device):
        """Oldest first."""
        return (await self.call(ListCommands(device_id=device.id, page={"limit": 1000}))).items[
            ::-1
        ]

    async def obey(self, device, *, refusal=None, with_state=True):
        """Answer its commands until none is left. Return what they set."""
        done = []
        while sent := [each for each in await self.commands(device) if each.status == "sent"]:
            self.now += 0.001
            state = sent[0].set if with_state and not refusal else None
            answer = Answer(command_id=sent[0].id, ts=self.now, state=state, refusal=refusal)
            sender = _identity(device).model_copy(update={"device_id": device.hub_id or device.id})
            await self.call(StoreReports(device=sender, entries=[answer]))
            done.append(sent[0].set)
        return done

    async def state_of(self, device):
        return (await self.call(GetDevice(device_id=device.id))).state

    async def messages(self):
        """Of its notifications, oldest first."""
        page = await self.call(ListNotifications(home_id=self.home.id, page={"limit": 1000}))
        return [each.message for each in page.items[::-1]]

    async def add_rule(self, *triggers, **more):
        actions = [{"type": "notification", "message": "Now"}]
        rule = {"name": "Rule", "triggers": triggers, "actions": actions} | more
        return await self.call(CreateAutomation(home_id=self.home.id, automation=rule))

    async def edit(self, rule, **patch):
        return await self.call(UpdateAutomation(automation_id=rule.id, patch=patch))

    async def report(self, device, *states, ago_s=0, child=None):
        entries = [
            Report(identity=new_id(), ts=self.now - ago_s, state=each, child=child)
            for each in states
        ]
        assert not any(await self.call(StoreReports(device=_identity(device), entries=entries)))

    async def run_due_timers(self):
        async def until_idle(worker):
            while True:
                async with worker.work() as work:
                    if not await fire_due_timers(work):
                        return

        await asyncio.gather(*map(until_idle, self.workers))

    async def wait(self, seconds):
        """Jump ahead, and only then look at the timers."""
        self.now += seconds
        await self.run_due_timers()

    async def wait_with_alerts(self, seconds):
        """Commands also expire, and alerts are reviewed."""
        await self.wait(seconds)
        for step in (resend_and_expire, review_due_homes):
            async with self.workers[0].work() as work:
                await step(work)

    async def live(self, hours):
        """Let time pass, with both workers looking every quarter of an hour."""
        for _ in range(hours * 4):
            await self.wait(900)

    async def live_until(self, moment):
        """Let time pass, and look at each timer just when it is due."""
        end = datetime.fromisoformat(moment).timestamp()
        while self.now < end:
            async with self.workers[0].work() as work:
                due_at = await work.value(sa.select(sa.func.min(automation_timers.c.due_at)))
            # A moment late, since a transaction rounds its time.
            self.now = min(max(due_at or end, self.now) + 0.001, end)
            await self.run_due_timers()

    async def runs(self, rule):
        """Oldest first."""
        page = await self.call(ListAutomationRuns(automation_id=rule.id, page={"limit": 1000}))
        return page.items[::-1]

    async def statuses(self, rule):
        return [run.status for run in await self.runs(rule)]

    async def next_at(self, rule):
        return (await self.call(GetAutomation(automation_id=rule.id))).next_at
