"""Deleting a scene, unless an automation uses it."""

from backend_worker.automations.rulebook import rulebook_of
from backend_worker.db.tables.scenes import scenes
from backend_worker.homes.access import Need, reach
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
from backend_worker.scenes.scenes import announce_scene
from smarthome_core.errors import Conflict
from smarthome_core.messages.scenes import (
    DeleteScene,
)


@handles(DeleteScene)
async def delete_scene(work: Work, ask: Ask[DeleteScene]) -> None:
    scene = (await reach(work, ask.user, scenes, ask.call.scene_id, Need.MANAGE)).row
    rules = (await rulebook_of(work, scene.home_id)).rules.values()
    if users := [rule.name for rule in rules if scene.id in rule.scene_ids]:
        reason = f"Take it out of these automations first: {', '.join(users)}."
        raise Conflict(reason, code="scene_in_use")
    await work.write(scenes.delete().where(scenes.c.id == scene.id))
    announce_scene(work, scene)
