"""The REST API, a module per feature. A route turns HTTP into one call, and does no more."""

from fastapi import APIRouter


def api_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=f"/api/v1{prefix}",
        tags=[tag],
        generate_unique_id_function=lambda route: route.name,
    )
