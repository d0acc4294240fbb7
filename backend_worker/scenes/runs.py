"""Running a scene by hand."""

from collections.abc import Sequence

from backend_worker.db.schema import Row
from backend_worker.db.tables.scenes import scene_runs, scenes
from backend_worker.homes.access import Need, reach
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
from backend_worker.scenes.orders import Orders, outcomes_of
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Cause
from smarthome_core.messages.scenes import GetSceneRun, RunScene, SceneRun


async def present_scene_runs(work: Work, rows: Sequence[Row]) -> list[SceneRun]:
    outcomes = await outcomes_of(work, rows)
    return [SceneRun(outcomes=outcomes[row.id], **row._asdict()) for row in rows]


@handles(RunScene)
async def run_scene(work: Work, ask: Ask[RunScene]) -> SceneRun:
    scene = (await reach(work, ask.user, scenes, ask.call.scene_id, Need.CONTROL)).row
    device_ids = [each["device_id"] for each in scene.devices]
    orders = await Orders.open(work, scene.home_id, device_ids)
    run_id = new_id()
    given = orders.give_scene(scene, Cause(kind="scene", id=scene.id, name=scene.name), run_id)
    await orders.settle()
    run = await work.insert(
        scene_runs,
        id=run_id,
        home_id=scene.home_id,
        scene_id=scene.id,
        name=scene.name,
        ts=work.now,
        cause=ask.user.cause.model_dump(),
        orders=given,
        concerns=dict.fromkeys(device_ids, True),
    )
    return (await present_scene_runs(work, [run]))[0]


@handles(GetSceneRun)
async def get_scene_run(work: Work, ask: Ask[GetSceneRun]) -> SceneRun:
    run = (await reach(work, ask.user, scene_runs, ask.call.scene_run_id, Need.VIEW)).row
    return (await present_scene_runs(work, [run]))[0]
