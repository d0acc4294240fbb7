from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import rollouts
from smarthome_core.messages.base import Page
from smarthome_core.messages.rollouts import (
    DeviceFirmware,
    FirmwareSettings,
    FirmwareUpdate,
    Rollout,
)

router = api_router("rollouts")


@router.post("/rollouts", status_code=201)
async def start_rollout(body: rollouts.NewRollout, backend: Backend) -> Rollout:
    """A type has one at a time, so the last must be finished or cancelled."""
    return await backend.forward(rollouts.StartRollout(rollout=body))


@router.get("/rollouts")
async def list_rollouts(
    query: Annotated[rollouts.RolloutQuery, Query()], backend: Backend
) -> Page[Rollout]:
    """Newest first."""
    return await backend.forward(rollouts.ListRollouts(query=query))


@router.get("/rollouts/{rollout_id}")
async def get_rollout(rollout_id: Id, backend: Backend) -> Rollout:
    return await backend.forward(rollouts.GetRollout(rollout_id=rollout_id))


@router.get("/rollouts/{rollout_id}/updates")
async def list_firmware_updates(
    rollout_id: Id, query: Annotated[rollouts.UpdateQuery, Query()], backend: Backend
) -> Page[FirmwareUpdate]:
    """One for each device that has been offered the image, newest first."""
    return await backend.forward(rollouts.ListFirmwareUpdates(rollout_id=rollout_id, query=query))


@router.post("/rollouts/{rollout_id}/pause")
async def pause_rollout(rollout_id: Id, backend: Backend) -> Rollout:
    """No device is offered the image, or allowed to begin installing it, until it is resumed."""
    return await backend.forward(rollouts.PauseRollout(rollout_id=rollout_id))


@router.post("/rollouts/{rollout_id}/resume")
async def resume_rollout(rollout_id: Id, backend: Backend) -> Rollout:
    """After a halt, the failures so far no longer count towards the next one."""
    return await backend.forward(rollouts.ResumeRollout(rollout_id=rollout_id))


@router.post("/rollouts/{rollout_id}/cancel")
async def cancel_rollout(rollout_id: Id, backend: Backend) -> Rollout:
    """Devices that have the image keep it. A finished roll-out stops taking latecomers."""
    return await backend.forward(rollouts.CancelRollout(rollout_id=rollout_id))


@router.get("/devices/{device_id}/firmware")
async def get_device_firmware(device_id: Id, backend: Backend) -> DeviceFirmware:
    return await backend.forward(rollouts.GetDeviceFirmware(device_id=device_id))


@router.patch("/devices/{device_id}/firmware")
async def update_device_firmware(
    device_id: Id, body: rollouts.FirmwareSettingsPatch, backend: Backend
) -> DeviceFirmware:
    """An update that the device is already installing goes on."""
    return await backend.forward(rollouts.UpdateDeviceFirmware(device_id=device_id, patch=body))


@router.post("/devices/{device_id}/firmware/approval")
async def approve_update(
    device_id: Id, body: rollouts.Approval, backend: Backend
) -> DeviceFirmware:
    """The device gets the update when its turn in the roll-out comes."""
    return await backend.forward(rollouts.ApproveUpdate(device_id=device_id, approval=body))


@router.get("/homes/{home_id}/firmware-settings")
async def get_firmware_settings(home_id: Id, backend: Backend) -> FirmwareSettings:
    return await backend.forward(rollouts.GetFirmwareSettings(home_id=home_id))


@router.patch("/homes/{home_id}/firmware-settings")
async def update_firmware_settings(
    home_id: Id, body: rollouts.FirmwareSettingsPatch, backend: Backend
) -> FirmwareSettings:
    """It also holds for devices that are claimed later."""
    return await backend.forward(rollouts.UpdateFirmwareSettings(home_id=home_id, patch=body))
