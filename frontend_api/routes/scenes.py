from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import scenes
from smarthome_core.messages.base import Page
from smarthome_core.messages.scenes import Scene, SceneRun

router = api_router("scenes")


@router.post("/homes/{home_id}/scenes", status_code=201)
async def create_scene(home_id: Id, body: scenes.NewScene, backend: Backend) -> Scene:
    return await backend.forward(scenes.CreateScene(home_id=home_id, scene=body))


@router.post("/homes/{home_id}/scenes/capture", status_code=201)
async def capture_scene(home_id: Id, body: scenes.Capture, backend: Backend) -> Scene:
    """Creates a scene from how the devices are set now."""
    return await backend.forward(scenes.CaptureScene(home_id=home_id, capture=body))


@router.get("/homes/{home_id}/scenes/capture")
async def preview_capture(home_id: Id, page: Paging, backend: Backend) -> Page[scenes.Setting]:
    """Lists what a capture would take from each device now, if that device is chosen."""
    return await backend.forward(scenes.PreviewCapture(home_id=home_id, page=page))


@router.get("/homes/{home_id}/scenes")
async def list_scenes(home_id: Id, page: Paging, backend: Backend) -> Page[Scene]:
    return await backend.forward(scenes.ListScenes(home_id=home_id, page=page))


@router.get("/scenes/{scene_id}")
async def get_scene(scene_id: Id, backend: Backend) -> Scene:
    return await backend.forward(scenes.GetScene(scene_id=scene_id))


@router.patch("/scenes/{scene_id}")
async def update_scene(scene_id: Id, body: scenes.ScenePatch, backend: Backend) -> Scene:
    return await backend.forward(scenes.UpdateScene(scene_id=scene_id, patch=body))


@router.post("/scenes/{scene_id}/repair")
async def repair_scene(scene_id: Id, backend: Backend) -> Scene:
    """Takes out the values that its `problems` name, and any device that is left with none."""
    return await backend.forward(scenes.RepairScene(scene_id=scene_id))


@router.delete("/scenes/{scene_id}", status_code=204)
async def delete_scene(scene_id: Id, backend: Backend) -> None:
    """Refused while an automation uses it."""
    await backend.call(scenes.DeleteScene(scene_id=scene_id))


@router.post("/scenes/{scene_id}/runs", status_code=202)
async def run_scene(scene_id: Id, backend: Backend) -> SceneRun:
    """Stores a command for each device, all in one transaction."""
    return await backend.forward(scenes.RunScene(scene_id=scene_id))


@router.get("/scene-runs/{scene_run_id}")
async def get_scene_run(scene_run_id: Id, backend: Backend) -> SceneRun:
    """Shows each device's outcome so far."""
    return await backend.forward(scenes.GetSceneRun(scene_run_id=scene_run_id))
