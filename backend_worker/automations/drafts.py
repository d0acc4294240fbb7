"""Automations that an assistant writes. They stay switched off until a person has read them."""

import sqlalchemy as sa

from backend_worker.automations.automations import present_automations
from backend_worker.automations.selection import DeviceView
from backend_worker.automations.store import add_rule
from backend_worker.db.dialects import among
from backend_worker.db.tables.automations import automations
from backend_worker.db.tables.scenes import scenes
from backend_worker.devices.assistant_locks import check_no_locks, lock_refused
from backend_worker.devices.records import load_home_devices
from backend_worker.homes.access import Access, Permission, authorize_home
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import LOCKED
from smarthome_core.errors import Conflict
from smarthome_core.messages.assistants import DraftAutomation
from smarthome_core.messages.automations import Automation, NewAutomation
from smarthome_core.messages.rules import walk

# So that an assistant in a loop cannot use up the home's automations.
MAX_DRAFTS_PER_HOME = 20

_COUNT = sa.select(sa.func.count()).where(
    automations.c.home_id == sa.bindparam("home_id"),
    automations.c.household == sa.bindparam("household"),
    automations.c.cause.is_not(None),
)
_SCENES = sa.select(scenes).where(among(scenes.c.id), scenes.c.home_id == sa.bindparam("home_id"))


@handles(DraftAutomation)
async def draft_automation(work: UnitOfWork, request: Request[DraftAutomation]) -> Automation:
    user, call = request.user, request.call
    access = await authorize_home(work, user, call.home_id, Permission.EDIT, partial=True)
    home_id, household = access.home_id, access.view.household
    if await work.value(_COUNT, home_id=home_id, household=household) >= MAX_DRAFTS_PER_HOME:
        limit = f"{MAX_DRAFTS_PER_HOME} drafts already wait for a review in this home."
        raise Conflict(f"{limit} Someone must switch on or delete some.", code="too_many_drafts")
    await _check_locks(work, access, call.automation)
    draft = call.automation.model_copy(update={"enabled": False})
    row = await add_rule(
        work, home_id, draft, user.cause, user.id, household=household, is_draft=True
    )
    return (await present_automations(access, work, [row]))[0]


async def _check_locks(work: UnitOfWork, access: Access, draft: NewAutomation) -> None:
    """An unlocking is easy to overlook among a rule's actions, so a review is not enough."""
    devices = await load_home_devices(work, access.home_id)
    shown = {key: row for key, row in devices.items() if access.view.shows(row)}
    view = DeviceView(shown, {}).for_side(household=access.view.household)
    commanded: set[str] = set()
    scene_ids: set[str] = set()
    for _, part in walk(draft.actions, "actions"):
        if part.type == "command":
            commanded |= view.settings(part, part.set).keys()
            if part.select and LOCKED.key in part.set:  # It would find those added later too.
                raise lock_refused("The draft sets locks through a selector.")
        elif part.type == "save" and part.device_id:  # A `restore` would set it.
            commanded.add(part.device_id)
        elif part.type == "scene":
            scene_ids.add(part.scene_id)
    for scene in await work.rows(_SCENES, ids=scene_ids, home_id=access.home_id):
        commanded |= {each["device_id"] for each in scene.devices}
    check_no_locks("draft", (row for key, row in shown.items() if key in commanded))
