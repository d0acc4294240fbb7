"""Creating, capturing and changing scenes. `automations/scene_deletion.py` deletes them."""

from collections.abc import Sequence

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.scenes import scenes
from backend_worker.devices.records import load_devices, own_device, properties_of
from backend_worker.homes.access import Permission, authorize, authorize_home
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.paging import all_where, as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import check_values
from smarthome_core.errors import Conflict, Invalid
from smarthome_core.fields import State
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.devices import DeviceRemoved
from smarthome_core.messages.scenes import (
    MAX_DEVICES_PER_SCENE,
    CaptureScene,
    CreateScene,
    GetScene,
    ListScenes,
    Scene,
    SceneChanged,
    Setting,
    UpdateScene,
)

MAX_SCENES_PER_HOME = 200

present_scene = as_model(Scene)

_IN_HOME = all_where(scenes.c.home_id)


@handles(CreateScene)
async def create_scene(work: UnitOfWork, request: Request[CreateScene]) -> Scene:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.MANAGE)
    await _check(work, access.home_id, request.call.scene.devices)
    return await _add(work, access.home_id, request.call.scene.name, request.call.scene.devices)


@handles(CaptureScene)
async def capture_scene(work: UnitOfWork, request: Request[CaptureScene]) -> Scene:
    home_id = (
        await authorize_home(work, request.user, request.call.home_id, Permission.MANAGE)
    ).home_id
    rows = await work.rows(all_where(devices.c.home_id).order_by(devices.c.id), home_id=home_id)
    in_home = {row.id: row for row in rows}
    chosen = request.call.capture.device_ids
    states = {} if chosen else {row.id: _settable(row, with_locks=False) for row in rows}
    for position, device_id in enumerate(chosen or ()):
        field = f"device_ids.{position}"
        device = own_device(in_home, home_id, device_id, field)
        states[device_id] = _settable(device, with_locks=True)
        if not states[device_id]:
            raise Invalid(f"{device.name} has reported nothing that can be set", field=field)
    settings = [Setting(device_id=key, set=state) for key, state in states.items() if state]
    if not settings:
        raise Conflict(
            "No device has reported anything that can be set.", code="nothing_to_capture"
        )
    if len(settings) > MAX_DEVICES_PER_SCENE:
        raise Invalid(f"must choose at most {MAX_DEVICES_PER_SCENE} devices", field="device_ids")
    return await _add(work, home_id, request.call.capture.name, settings)


@handles(ListScenes)
async def list_scenes(work: UnitOfWork, request: Request[ListScenes]) -> Page[Scene]:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.VIEW)
    return await page_of(work, _IN_HOME, request.call.page, present_scene, home_id=access.home_id)


@handles(GetScene)
async def get_scene(work: UnitOfWork, request: Request[GetScene]) -> Scene:
    return present_scene(
        (await authorize(work, request.user, scenes, request.call.scene_id, Permission.VIEW)).row
    )


@handles(UpdateScene)
async def update_scene(work: UnitOfWork, request: Request[UpdateScene]) -> Scene:
    access = await authorize(work, request.user, scenes, request.call.scene_id, Permission.MANAGE)
    await _check(work, access.home_id, request.call.patch.devices or [])
    return announce_scene(
        work, await work.update(scenes, access.row.id, **request.call.patch.model_dump())
    )


@on_event(Phase.CLEAN_UP)
async def drop_deleted_devices(work: UnitOfWork, events: Events) -> None:
    for home_id, happened in events.items():
        # `isinstance` is slow on models that it does not match, and this sees every report.
        if gone := {each.device_id for each in happened if type(each) is DeviceRemoved}:
            for scene in await work.rows(_IN_HOME, home_id=home_id):
                kept = [each for each in scene.devices if each["device_id"] not in gone]
                if kept != scene.devices:
                    announce_scene(work, await work.update(scenes, scene.id, devices=kept))


def _settable(device: Row, *, with_locks: bool) -> State:
    """A scene must not open a door just because it was unlocked when the scene was captured."""
    return {
        each.key: device.state[each.key]
        for each in properties_of(device)
        if each.writable
        and each.kind != "event"
        and each.key in device.state
        and (with_locks or each.max_ttl_s is None)
    }


async def _check(work: UnitOfWork, home_id: str, settings: Sequence[Setting]) -> None:
    found = await load_devices(work, [each.device_id for each in settings])
    seen = set()
    for position, setting in enumerate(settings):
        field = f"devices.{position}"
        device = own_device(found, home_id, setting.device_id, f"{field}.device_id")
        if device.id in seen:
            raise Invalid("is already in this scene", field=f"{field}.device_id")
        seen.add(device.id)
        check_values(properties_of(device), setting.set, field=f"{field}.set", writing=True)


async def _add(work: UnitOfWork, home_id: str, name: str, settings: Sequence[Setting]) -> Scene:
    count = sa.select(sa.func.count()).where(scenes.c.home_id == home_id)
    if await work.value(count) >= MAX_SCENES_PER_HOME:
        raise Conflict(
            f"A home holds at most {MAX_SCENES_PER_HOME} scenes.", code="too_many_scenes"
        )
    stored = [each.model_dump() for each in settings]
    row = await work.insert(
        scenes, id=new_id(), home_id=home_id, name=name, devices=stored, created_at=work.now
    )
    return announce_scene(work, row)


def announce_scene(work: UnitOfWork, row: Row) -> Scene:
    work.emit(row.home_id, SceneChanged(scene_id=row.id))
    return present_scene(row)
