from frontend_api.backend import Backend, Paging
from frontend_api.cluster_status import complete_status
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import admin
from smarthome_core.messages.admin import DeadLetter, LevelOutcome, NodeStatus, Topology
from smarthome_core.messages.base import Page

router = api_router("operators", "/admin")


@router.get("/nodes")
async def list_nodes(page: Paging, backend: Backend) -> Page[NodeStatus]:
    """The processes whose heartbeats are arriving."""
    return await backend.forward(admin.ListNodes(page=page))


@router.get("/topology")
async def get_topology(backend: Backend) -> Topology:
    """Every part of the deployment, with its health and its load."""
    status = await backend.call(admin.GetClusterStatus())
    return await complete_status(backend.replica.node, status)


@router.put("/log-level")
async def set_log_level(body: admin.LevelChange, backend: Backend) -> LevelOutcome:
    """Also holds for processes that start later."""
    stored = await backend.call(admin.SetLogLevel(change=body))
    return await backend.replica.level_broadcasts.send(stored)


@router.get("/dead-letters")
async def list_dead_letters(page: Paging, backend: Backend) -> Page[DeadLetter]:
    """Messages that kept crashing their handler, newest first."""
    return await backend.forward(admin.ListDeadLetters(page=page))


@router.post("/dead-letters/replay")
async def replay_dead_letters(body: admin.LetterSelection, backend: Backend) -> admin.ReplayOutcome:
    """Oldest first. Each works or fails on its own."""
    return await backend.forward(admin.ReplayDeadLetters(letters=body))


@router.post("/dead-letters/{letter_id}/replay", status_code=204)
async def replay_dead_letter(letter_id: Id, backend: Backend) -> None:
    """Only for reports and jobs. A job repeats the step that failed, and then goes on."""
    await backend.call(admin.ReplayDeadLetter(letter_id=letter_id))


@router.delete("/dead-letters/{letter_id}", status_code=204)
async def discard_dead_letter(letter_id: Id, backend: Backend) -> None:
    await backend.call(admin.DiscardDeadLetter(letter_id=letter_id))
