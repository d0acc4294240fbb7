import asyncio
import contextlib
import time

from pydantic import Field

from frontend_api.mcp.lookup import Located, Lookup, lacking, require_whole
from frontend_api.mcp.naming import pick
from frontend_api.mcp.outcomes import outcome_of
from frontend_api.mcp.tools import Answer, InHome, Said, present, tool
from smarthome_core.errors import PlatformError
from smarthome_core.fields import State
from smarthome_core.messages.assistants import RunAssistantScene
from smarthome_core.messages.commands import OPEN_STATUSES
from smarthome_core.messages.scenes import GetSceneRun, Outcome, SceneRun

MAX_SETTINGS_LISTED = 20
FIRST_LOOK_S = 0.1


@tool("reads")
async def list_scenes(lookup: Lookup, given: InHome) -> Answer:
    """Lists the scenes, and what each one sets. A scene sets several devices at once."""
    homes = await lookup.homes(given.home)
    require_whole("scenes", homes)
    scenes, devices = await asyncio.gather(lookup.scenes(homes), lookup.devices(homes))
    names = {each.device.id: each.device.name for each in devices}
    listed = [
        present(
            name=scene.name,
            id=scene.id,
            home=scene.home,
            sets=[
                {"device": names.get(each.device_id), "set": each.set}
                for each in scene.thing.devices[:MAX_SETTINGS_LISTED]
            ],
            more_devices=len(scene.thing.devices[MAX_SETTINGS_LISTED:]) or None,
        )
        for scene in scenes
    ]
    return present(scenes=listed, note=lacking("scenes", homes))


class SceneName(InHome):
    scene: Said = Field(description="Its name or its id.")


@tool("switches")
async def run_scene(lookup: Lookup, given: SceneName) -> Answer:
    """Runs a scene, and waits a few seconds for its devices to answer.

    Only the result `succeeded` means that all of them took it. Each has its own status, and the
    `state` that now holds. A scene that has a lock or a garage door in it is refused as a whole.
    """
    homes = await lookup.homes(given.home)
    require_whole("scenes", homes)
    scene = pick("scene", given.scene, await lookup.scenes(homes))
    [home] = (each for each in homes if each.id == scene.home_id)
    devices = {each.device.id: each for each in await lookup.devices([home])}
    run = await lookup.call(RunAssistantScene(scene_id=scene.id))
    run = await _settled(lookup, run, devices)
    states = await lookup.states_after(home)
    return present(
        error="failed" if run.result == "failed" else None,
        scene=run.name,
        home=home.name,
        result=run.result,
        reason=run.result_reason,
        devices=[_describe(each, devices.get(each.device_id), states) for each in run.outcomes],
    )


async def _settled(lookup: Lookup, run: SceneRun, devices: dict[str, Located]) -> SceneRun:
    """As it stands when no connected device is left to answer, or when time is up."""
    online = {key for key, each in devices.items() if each.device.online}
    until, pause_s = lookup.wait_until(), FIRST_LOOK_S
    # It has been run, so a look that fails must not make it seem otherwise.
    with contextlib.suppress(PlatformError, TimeoutError):
        async with asyncio.timeout(until - time.monotonic()):
            while any(
                each.device_id in online and each.command and each.command.status in OPEN_STATUSES
                for each in run.outcomes
            ):
                await asyncio.sleep(pause_s)
                run = await lookup.call(GetSceneRun(scene_run_id=run.id))
                pause_s = min(2 * pause_s, 0.5)
    return run


def _describe(outcome: Outcome, target: Located | None, states: dict[str, State]) -> Answer:
    if outcome.command and target:
        return outcome_of(outcome.command, target, states.get(outcome.device_id))
    return present(
        device=target.device.name if target else outcome.device_id,
        status=outcome.command.status if outcome.command else "failed",
        reason=outcome.error,
    )
