import asyncio
from typing import Annotated

from fastapi import Query, Request
from starlette.responses import HTMLResponse

from frontend_api import label_sheet
from frontend_api.backend import Backend, Paging, app_url
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import batches
from smarthome_core.messages.base import Page
from smarthome_core.messages.batches import Batch
from smarthome_core.messages.devices import Device
from smarthome_core.messages.jobs import Job

router = api_router("batches")


@router.post("/batches", status_code=202)
async def create_batch(body: batches.NewBatch, backend: Backend) -> Job:
    """Starts a job, whose id is also the batch's.

    The job's result has each unit's `serial`, `token` and `claim_code`, and is kept for seven days.
    """
    return await backend.forward(batches.CreateBatch(batch=body))


@router.get("/batches")
async def list_batches(page: Paging, backend: Backend) -> Page[Batch]:
    """Your own, newest first."""
    return await backend.forward(batches.ListBatches(page=page))


@router.get("/batches/{batch_id}")
async def get_batch(batch_id: Id, backend: Backend) -> Batch:
    return await backend.forward(batches.GetBatch(id=batch_id))


@router.get("/batches/{batch_id}/labels", response_class=HTMLResponse, status_code=200)
async def print_labels(
    batch_id: Id, query: Annotated[batches.LabelQuery, Query()], backend: Backend, request: Request
) -> HTMLResponse:
    """A page to print, with each unit's QR code, serial number and claim code."""
    labels = await backend.call(batches.GetLabels(id=batch_id, query=query))
    page = await asyncio.to_thread(label_sheet.render, labels, query.page, app_url(request))
    return HTMLResponse(page, headers=label_sheet.HEADERS)


@router.post("/batches/{batch_id}/end-testing")
async def end_testing(batch_id: Id, backend: Backend) -> Batch:
    """For good, before it ships. You can then no longer see or control its unclaimed units.

    They still connect, take updates and can be claimed.
    """
    return await backend.forward(batches.EndTesting(id=batch_id))


@router.post("/batches/{batch_id}/revoke")
async def revoke_batch(batch_id: Id, backend: Backend) -> Batch:
    """For good. Its units can no longer connect or be claimed, but for those that are in a home."""
    return await backend.forward(batches.RevokeBatch(id=batch_id))


@router.delete("/batches/{batch_id}", status_code=204)
async def delete_batch(batch_id: Id, backend: Backend) -> None:
    """Only one that is revoked, and has no unit in a home."""
    await backend.call(batches.DeleteBatch(id=batch_id))


@router.post("/claims/preview")
async def preview_claim(body: batches.CodeToCheck, backend: Backend) -> batches.ClaimPreview:
    """What a code would claim. It is refused and throttled as a claim is, and spends nothing."""
    return await backend.forward(batches.PreviewClaim(claim=body))


@router.post("/homes/{home_id}/claims", status_code=201)
async def claim_device(home_id: Id, body: batches.NewClaim, backend: Backend) -> Device:
    """Makes a unit a device of this home. It keeps the token that it has."""
    return await backend.forward(batches.ClaimUnit(home_id=home_id, claim=body))


@router.delete("/devices/{device_id}/claim", status_code=204)
async def release_device(device_id: Id, backend: Backend) -> None:
    """Deletes the device with its history, so that its next owner can claim it."""
    await backend.call(batches.ReleaseUnit(device_id=device_id))
