from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages.timeline import GetTimeline, Timeline, TimelineQuery

router = api_router("timeline")


@router.get("/homes/{home_id}/timeline")
async def get_timeline(
    home_id: Id, query: Annotated[TimelineQuery, Query()], backend: Backend
) -> Timeline:
    """Newest first."""
    return await backend.forward(GetTimeline(home_id=home_id, query=query))
