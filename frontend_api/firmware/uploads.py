"""Passes a request's body on a chunk at a time, and reads more only once that is stored."""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import AsyncIterator
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request

from frontend_api.backend import Client
from frontend_api.firmware.patience import patiently
from frontend_api.middleware import STREAMS_BODY
from smarthome_core.errors import Invalid, Malformed, PlatformError, TooLarge
from smarthome_core.ids import new_id
from smarthome_core.messages.firmware import (
    CHUNK_BYTES,
    MAX_IMAGE_BYTES,
    MAX_UPLOAD_S,
    AbandonUpload,
    BeginUpload,
    FinishUpload,
    Firmware,
    NewFirmware,
    StoreChunk,
    Upload,
)

MAX_SILENCE_S = 30


async def receive_image(
    request: Request, backend: Client, type_key: str, firmware: NewFirmware
) -> Firmware:
    request.scope[STREAMS_BODY] = True
    # A repeat is known by its version and its bytes. A key would lead it to an abandoned upload.
    backend.context.key, backend.context.key_is_clients = new_id(), False
    begin = BeginUpload(type_key=type_key, firmware=firmware, size=_declared_size(request))
    upload = await backend.call(begin)
    try:
        with backend.replica.uploads.take(upload.fleet_id, backend.context.token or ""):
            size, sha256 = await _store(request, backend, upload)
        finish = FinishUpload(
            firmware_id=upload.firmware_id, firmware=firmware, size=size, sha256=sha256
        )
        return await patiently(partial(backend.call, finish))
    except Exception:
        with contextlib.suppress(PlatformError):  # The workers sweep up what this leaves.
            await backend.call(AbandonUpload(firmware_id=upload.firmware_id))
        raise


def _declared_size(request: Request) -> int | None:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        reason = "must be application/octet-stream, with the file as the whole body"
        raise Malformed(reason, field="Content-Type")
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        reason = "must be left out: devices get the body exactly as it is sent"
        raise Malformed(reason, field="Content-Encoding")
    if "transfer-encoding" in request.headers:
        return None
    size = int(request.headers.get("content-length", 0))
    if size > MAX_IMAGE_BYTES:
        raise _too_large()
    return size


async def _store(request: Request, backend: Client, upload: Upload) -> tuple[int, str]:
    size, digest = 0, hashlib.sha256()
    async for content in _chunks_of(request):
        number, size = size // CHUNK_BYTES, size + len(content)
        if size > MAX_IMAGE_BYTES:
            raise _too_large()
        digest.update(content)
        if not upload.exists:
            store = StoreChunk(firmware_id=upload.firmware_id, number=number, content=content)
            await patiently(partial(backend.call, store))
    if not size:
        raise Invalid("The image is empty. Send the file as the body.", code="empty_image")
    return size, digest.hexdigest()


async def _chunks_of(request: Request) -> AsyncIterator[bytes]:
    ends_at = time.monotonic() + MAX_UPLOAD_S
    buffer, has_more = bytearray(), True
    while has_more:
        try:
            async with asyncio.timeout(min(MAX_SILENCE_S, ends_at - time.monotonic())):
                message = await request.receive()
        except TimeoutError:
            raise HTTPException(408, "The upload stalled, or took more than an hour.") from None
        if message["type"] != "http.request":
            raise HTTPException(400, "The body ended early.")
        buffer += message.get("body", b"")
        has_more = message.get("more_body", False)
        while len(buffer) >= CHUNK_BYTES or (buffer and not has_more):
            yield bytes(buffer[:CHUNK_BYTES])
            del buffer[:CHUNK_BYTES]


def _too_large() -> TooLarge:
    return TooLarge(f"A firmware image can be at most {MAX_IMAGE_BYTES // 2**20} MiB.")
