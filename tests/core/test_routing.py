import re
from typing import Annotated

import httpx
import pytest
from fastapi import APIRouter, Depends, FastAPI, Query
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.responses import PlainTextResponse
from starlette.routing import Match

from frontend_api.app import create_api
from frontend_api.backend import Paging
from frontend_api.problems import translate_errors
from frontend_api.routing import Router
from smarthome_core.errors import Forbidden
from smarthome_core.fields import Id
from smarthome_core.messages.homes import NewRoom


def test_the_router_finds_what_a_scan_finds_but_for_routes_that_need_the_raw_exchange():
    api = create_api()
    router, general = Router(api), set()
    api_routes = [each for each in api.routes if isinstance(each, APIRoute)]
    assert len(api_routes) > 80
    for route in api_routes:
        for method in route.methods:
            scope = {"type": "http", "method": method, "path": re.sub("{.*?}", "x", route.path)}
            scanned = next(each for each in api.routes if each.matches(scope)[0] == Match.FULL)
            if found := router.find(method, scope["path"].split("/")):
                assert found.route is scanned
            else:
                general.add(scanned.name)
    sets_cookie = {"register", "log_in", "log_in_with_passkey", "log_out", "delete_account"}
    reads_origin = {"start_passkey_sign_in", "start_passkey_setup"}
    assert general == sets_cookie | reads_origin | {
        "get_meta",
        "start_import",
        "print_labels",
        "upload_firmware",
        "download_firmware",
        "create_invitation",
        "download_result",
        "download_imported_tokens",
        "download_template_tokens",
        "start_making_homes",
        "export_devices",
        "export_building_devices",
        "export_household",
        "withdraw_invitation",
    }


class Tags(BaseModel):
    tag: list[str] = []


def refuse():
    raise Forbidden("No.")


def example_app():
    router = APIRouter()

    @router.get("/guarded", dependencies=[Depends(refuse)])
    async def guarded() -> str:
        return "secret"

    @router.get("/blocking")
    def blocking() -> str:
        return "done"

    @router.get("/text", response_class=PlainTextResponse)
    async def text() -> str:
        return "plain"

    @router.get("/filtered", response_model_exclude={"tag"})
    async def filtered() -> Tags:
        return Tags(tag=["secret"])

    @router.get("/tags")
    async def tags(query: Annotated[Tags, Query()]) -> Tags:
        return query

    @router.get("/refusing")
    async def refusing() -> None:
        refuse()

    @router.get("/crashing")
    async def crashing() -> None:
        raise ZeroDivisionError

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
        ("DELETE", "/homes/", "", "", 404),
        ("PUT", "/homes/a", "", "", 405),
        ("GET", "/guarded", "", "", 403),
        ("GET", "/blocking", "", "", 200),
        ("GET", "/text", "", "", 200),
        ("GET", "/filtered", "", "", 200),
        ("GET", "/tags?tag=a&tag=b", "", "", 200),
        ("GET", "/refusing", "", "", 403),
        ("GET", "/crashing", "", "", 500),
    ],
)
async def test_a_precompiled_route_answers_as_fastapi_does(method, path, media_type, body, status):
    answers = []
    for app in (Router(example_app()), example_app()):
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url="http://test") as http:
            headers = {"content-type": media_type}
            response = await http.request(method, path, content=body, headers=headers)
        answers.append((response.status_code, dict(response.headers), response.content))
    assert answers[0] == answers[1]
    assert answers[0][0] == status
