from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import queues
from smarthome_core.messages.base import Page
from smarthome_core.messages.queues import Queue

router = api_router("queues")


@router.get("/queues")
async def list_queues(page: Paging, backend: Backend) -> Page[Queue]:
    """Your STOMP queues. The first SEND or SUBSCRIBE makes one."""
    return await backend.forward(queues.ListQueues(page=page))


@router.get("/queues/{queue_id}")
async def get_queue(queue_id: Id, backend: Backend) -> Queue:
    return await backend.forward(queues.GetQueue(queue_id=queue_id))


@router.delete("/queues/{queue_id}/messages", status_code=204)
async def purge_queue(queue_id: Id, backend: Backend) -> None:
    """Deletes its messages, the unacknowledged ones too. Its subscribers stay."""
    await backend.call(queues.PurgeQueue(queue_id=queue_id))


@router.delete("/queues/{queue_id}", status_code=204)
async def delete_queue(queue_id: Id, backend: Backend) -> None:
    """Also deletes its messages, and ends its subscribers' connections."""
    await backend.call(queues.DeleteQueue(queue_id=queue_id))
