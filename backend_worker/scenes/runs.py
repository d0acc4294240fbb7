"""Running a scene by hand."""

from collections.abc import Sequence

from backend_worker.db.schema import Row
from backend_worker.db.tables.scenes import scene_runs, scenes
from backend_worker.devices.assistant_locks import check_no_locks
from backend_worker.devices.records import check_not_a_template, load_devices
from backend_worker.homes.access import Permission, authorize
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.scenes.results import EMPTY_SCENE, Records, Verdict, combine
from backend_worker.scenes.run_commands import RunCommands
from smarthome_core.errors import NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.assistants import RunAssistantScene
from smarthome_core.messages.base import Cause
from smarthome_core.messages.scenes import GetSceneRun, RunScene, SceneRun


async def present_scene_runs(work: UnitOfWork, rows: Sequence[Row]) -> list[SceneRun]:
    records = await Records.load(work, rows)

    def present(row: Row) -> SceneRun:
        verdict = combine(
            [*map(records.of_command, row.orders)] or [Verdict("failed", EMPTY_SCENE)]
        )
        outcomes = [records.outcome(each) for each in row.orders]
        return SceneRun(outcomes=outcomes, **verdict._asdict(), **row._asdict())

    return [present(row) for row in rows]


@handles(RunScene, RunAssistantScene)
async def run_scene(work: UnitOfWork, request: Request[RunScene]) -> SceneRun:
    access = await authorize(work, request.user, scenes, request.call.scene_id, Permission.CONTROL)
    check_not_a_template(access.kind)
    scene = access.row
    device_ids = [each["device_id"] for each in scene.devices]
    orders = await RunCommands.open(
        work, scene.home_id, (await load_devices(work, device_ids)).values()
    )
    if isinstance(request.call, RunAssistantScene):
        check_no_locks("scene", orders.devices.values())
    run_id = new_id()
    given = await orders.issue_scene(
        scene, Cause(kind="scene", id=scene.id, name=scene.name), run_id
    )
    await orders.flush()
    run = await work.insert(
        scene_runs,
        id=run_id,
        home_id=scene.home_id,
        scene_id=scene.id,
        name=scene.name,
        ts=work.now,
        cause=request.user.cause.model_dump(),
        orders=given,
        concerns=dict.fromkeys(device_ids, True),
    )
    return (await present_scene_runs(work, [run]))[0]


@handles(GetSceneRun)
async def get_scene_run(work: UnitOfWork, request: Request[GetSceneRun]) -> SceneRun:
    run_id = request.call.scene_run_id
    access = await authorize(work, request.user, scene_runs, run_id, Permission.VIEW)
    if access.row.ts < access.activity_since:
        raise NotFound("No such scene run.")
    return (await present_scene_runs(work, [access.row]))[0]
