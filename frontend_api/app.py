"""Puts the application together. Each module in `routes/` adds its own `router`."""

from importlib.metadata import version

from fastapi import FastAPI

from frontend_api import health, problems, static_files
from frontend_api.backend import Replica
from frontend_api.mcp.endpoint import add_mcp
from frontend_api.middleware import RequestMiddleware
from frontend_api.openapi import describe
from frontend_api.routing import Router
from smarthome_core.discovery import import_modules
from smarthome_core.node import Node


def create_api() -> FastAPI:
    api = FastAPI(
        title="smarthome-cloud",
        version=version("smarthome-cloud"),
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        redirect_slashes=False,
    )
    problems.translate_errors(api)
    for module in import_modules("frontend_api.routes"):
        # `include_router` would nest them, and `Router` reads a flat list.
        api.router.routes += module.router.routes
    health.add_health_checks(api)
    add_mcp(api)
    static_files.add_static_files(api)
    describe(api)
    return api


def create_app(node: Node) -> RequestMiddleware:
    api = create_api()
    api.state.replica = Replica(node)
    return RequestMiddleware(Router(api), node)
