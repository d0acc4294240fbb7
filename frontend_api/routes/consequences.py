from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id, Key
from smarthome_core.messages import consequences as calls
from smarthome_core.messages.consequences import Consequences, DeviceChange, MemberChange
from smarthome_core.messages.custom_types import TypeDefinition

router = api_router("consequences")


@router.get("/devices/{device_id}/consequences")
async def preview_device(
    device_id: Id, change: Annotated[DeviceChange, Query()], backend: Backend
) -> Consequences:
    """Of deleting it, or of replacing its hardware."""
    return await backend.forward(calls.PreviewDevice(device_id=device_id, change=change))


@router.get("/rooms/{room_id}/consequences")
async def preview_room(room_id: Id, backend: Backend) -> Consequences:
    """Of deleting it."""
    return await backend.forward(calls.PreviewRoom(room_id=room_id))


@router.get("/scenes/{scene_id}/consequences")
async def preview_scene(scene_id: Id, backend: Backend) -> Consequences:
    """The automations that keep it from being deleted."""
    return await backend.forward(calls.PreviewScene(scene_id=scene_id))


@router.get("/automations/{automation_id}/consequences")
async def preview_automation(automation_id: Id, backend: Backend) -> Consequences:
    """Of deleting it or switching it off."""
    return await backend.forward(calls.PreviewAutomation(automation_id=automation_id))


@router.get("/webhooks/{webhook_id}/consequences")
async def preview_webhook(webhook_id: Id, backend: Backend) -> Consequences:
    """Of deleting it or turning it off."""
    return await backend.forward(
        calls.PreviewDestination(kind="webhook", destination_id=webhook_id)
    )


@router.get("/ntfy-topics/{topic_id}/consequences")
async def preview_topic(topic_id: Id, backend: Backend) -> Consequences:
    """Of deleting it or turning it off."""
    return await backend.forward(calls.PreviewDestination(kind="ntfy", destination_id=topic_id))


@router.post("/device-types/{type_key}/consequences")
async def preview_type(type_key: Key, body: TypeDefinition, backend: Backend) -> Consequences:
    """Of giving it this definition. It changes nothing."""
    return await backend.forward(calls.PreviewDeviceType(key=type_key, definition=body))


@router.get("/homes/{home_id}/members/{user_id}/consequences")
async def preview_member(
    home_id: Id, user_id: Id, change: Annotated[MemberChange, Query()], backend: Backend
) -> Consequences:
    """Of their leaving or removal, or of a change of their role."""
    call = calls.PreviewMember(home_id=home_id, user_id=user_id, change=change)
    return await backend.forward(call)


@router.get("/homes/{home_id}/consequences")
async def preview_home(home_id: Id, backend: Backend) -> Consequences:
    """Of deleting it."""
    return await backend.forward(calls.PreviewHome(home_id=home_id))


@router.get("/auth/me/consequences")
async def preview_account(backend: Backend) -> Consequences:
    """Of deleting your account."""
    return await backend.forward(calls.PreviewAccount())


@router.get("/admin/users/{user_id}/consequences")
async def preview_user(user_id: Id, backend: Backend) -> Consequences:
    """Of deleting someone's account. For operators."""
    return await backend.forward(calls.PreviewUser(user_id=user_id))
