import re

import httpx
import pytest
from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from starlette.routing import Match

from frontend_api.app import create_api
from frontend_api.backend import Paging
from frontend_api.problems import translate_errors
from frontend_api.routing import PrecompiledRoute
from smarthome_core.fields import Id
from smarthome_core.messages.homes import NewRoom


def test_the_index_finds_for_every_route_what_a_scan_finds():
    index, *routes = create_api().routes
    api_routes = [each for each in routes if isinstance(each, APIRoute)]
    assert len(api_routes) > 80
    for route in api_routes:
        for method in route.methods:
            scope = {"type": "http", "method": method, "path": re.sub("{.*?}", "x", route.path)}
            scanned = next(each for each in routes if each.matches(scope)[0] == Match.FULL)
            assert index.matches(scope) == scanned.matches(scope)


def test_only_routes_that_need_the_raw_request_or_response_take_the_general_handler():
    general = {
        route.name
        for route in create_api().routes
        if isinstance(route, PrecompiledRoute)
        and route.get_route_handler().__module__ != PrecompiledRoute.__module__
    }
    sets_cookie = {"register", "log_in", "log_out", "delete_account"}
    assert general == sets_cookie | {"get_meta", "start_import", "create_invitation"}


def app_of(route_class):
    router = APIRouter(route_class=route_class)

    @router.post("/homes/{home_id}", status_code=201)
    async def echo(home_id: Id, page: Paging, body: NewRoom) -> list[str]:
        return [home_id, body.name, str(page.limit)]

    @router.delete("/homes/{home_id}", status_code=204)
    async def delete(home_id: Id) -> None: ...

    app = FastAPI()
    translate_errors(app)
    app.router.routes += router.routes
    return app


@pytest.mark.parametrize(
    ("method", "path", "media_type", "body", "status"),
    [
        ("POST", "/homes/a?limit=3&limit=4", "application/json", '{"name": "Küche"}', 201),
        ("POST", "/homes/a", "application/json; charset=utf-8", '{"name": " Hall "}', 201),
        ("POST", "/homes/a", "application/problem+json", '{"name": "Hall"}', 201),
        ("POST", "/homes/a?limit=0", "application/json", '{"name": ""}', 422),
        ("POST", "/homes/a%20b", "application/json", '{"name": "Hall"}', 404),
        ("POST", "/homes/a", "application/json", '{"name": ', 400),
        ("POST", "/homes/a", "application/json", b"\xff\xfe\xfa", 400),
        ("POST", "/homes/a", "application/json", "null", 422),
        ("POST", "/homes/a", "application/json", "", 422),
        ("POST", "/homes/a", "text/plain", '{"name": "Hall"}', 400),
        ("DELETE", "/homes/a", "", "", 204),
    ],
)
async def test_a_precompiled_route_answers_as_fastapi_does(method, path, media_type, body, status):
    answers = []
    for route_class in (PrecompiledRoute, APIRoute):
        transport = httpx.ASGITransport(app_of(route_class))
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as http:
            headers = {"content-type": media_type}
            response = await http.request(method, path, content=body, headers=headers)
        answers.append((response.status_code, dict(response.headers), response.content))
    assert answers[0] == answers[1]
    assert answers[0][0] == status
