"""Firmware images, as their maker and a device handle them."""

import httpx

from support.people import _TLS
from support.waiting import TIMEOUT_S


async def upload(person, type_key, version="1.1.0", content=b"an image", *, status=201, **details):
    path, params = f"/device-types/{type_key}/firmware", {"version": version, **details}
    return await person.post(path, params=params, content=content, status=status)


def image_url(world, image):
    """On the gateway's port, where a device finds it."""
    gateway = world.deployment.gateway_url.replace("ws", "http", 1)
    return f"{gateway}/api/v1/firmware/{image['id']}/image"


def downloader(**options):
    return httpx.AsyncClient(timeout=TIMEOUT_S, trust_env=False, verify=_TLS, **options)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
