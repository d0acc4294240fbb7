"""The REST API, a module per feature. A route turns HTTP into one call, and does no more."""

from fastapi import APIRouter

from frontend_api.routing import PrecompiledRoute


def api_router(tag: str, prefix: str = "") -> APIRouter:
    return APIRouter(
        prefix=f"/api/v1{prefix}",
        tags=[tag],
        route_class=PrecompiledRoute,
        generate_unique_id_function=lambda route: route.name,
    )
