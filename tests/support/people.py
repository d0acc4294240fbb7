"""Users of the REST API."""

import contextlib
import csv
import io
import secrets
import ssl
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
import pytest
from websockets.asyncio.client import connect

from support.sockets import DeviceSocket, Viewer
from support.waiting import TIMEOUT_S, eventually

PASSWORD = "correct horse battery"
_TLS = ssl.create_default_context()  # Loading the roots for each client would take most of a test.


class Person:
    """`get`, `post`, ... check the status and return the JSON. `http` is the bare client."""

    def __init__(self, world, token=None):
        self.world = world
        self.email = self.id = None
        self.http = httpx.AsyncClient(
            base_url=f"{world.deployment.url}/api/v1",
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=TIMEOUT_S,
            trust_env=False,
            verify=_TLS,
        )
        self.use(token)

    def use(self, token):
        self.token = token
        if token:
            self.http.headers["Authorization"] = f"Bearer {token}"

    async def request(self, method, path, body=None, *, status=None, **options):
        response = await self.http.request(method, path, json=body, **options)
        expected = response.status_code == status if status else response.is_success
        is_external = self.world.deployment.kind == "external"
        if not expected and is_external and "address_not_allowed" in response.text:
            pytest.skip("This deployment may not call the test's server on loopback.")
        assert expected, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    async def get(self, path, *, status=None, **params):
        return await self.request("GET", path, status=status, params=params or None)

    async def post(self, path, body=None, **options):
        return await self.request("POST", path, body, **options)

    async def put(self, path, body=None, **options):
        return await self.request("PUT", path, body, **options)

    async def patch(self, path, body=None, **options):
        return await self.request("PATCH", path, body, **options)

    async def delete(self, path, body=None, **options):
        return await self.request("DELETE", path, body, **options)

    async def items(self, path, **params):
        """Every item of a list, through all its pages."""
        items = []
        while True:
            page = await self.get(path, **params)
            items += page["items"]
            if page["next"] is None:
                return items
            params["cursor"] = page["next"]

    async def until(self, path, timeout=TIMEOUT_S, **fields):
        """Read `path` until it has these fields, and return it."""
        last = {}

        async def matches():
            last.update(await self.get(path))
            return fields.items() <= last.items()

        try:
            await eventually(matches, timeout)
        except AssertionError as error:
            raise AssertionError(f"{path} never had {fields}: {last}") from error
        return last

    async def sign_in(self, route, email, password, **more):
        session = await self.post(f"/auth/{route}", {"email": email, "password": password, **more})
        self.use(session["token"])
        self.email, self.id = email, session["user"]["id"]
        return self

    async def with_scope(self, scope, **limits):
        """The same person, holding a new API token."""
        made = await self.post("/tokens", {"name": scope, "scope": scope, **limits})
        other = self.world.visitor(made["token"])
        other.email, other.id, other.token_id = self.email, self.id, made["id"]
        return other

    async def add_home(self, name="Home", **more):
        return await self.post("/homes", {"name": name, **more}, status=201)

    async def add_device(self, home, type="light", name=None, **more):
        body = {"name": name or type, "type": type, **more}
        return await self.post(f"/homes/{home['id']}/devices", body, status=201)

    async def command(self, device, values, **more):
        body = {"set": values, **more}
        return await self.post(f"/devices/{device['id']}/commands", body, status=202)

    async def history(self, device, key, **params):
        points = await self.items(f"/devices/{device['id']}/history", property=key, **params)
        return [point["value"] for point in points]

    async def job_rows(self, job):
        await self.until(f"/jobs/{job['id']}", timeout=60, status="done")
        response = (await self.http.get(f"/jobs/{job['id']}/result")).raise_for_status()
        return list(csv.DictReader(io.StringIO(response.text, newline="")))

    async def export(self, home, period=None):
        return await self.job_rows(
            await self.post(f"/homes/{home['id']}/exports", period, status=202)
        )

    async def watch(self, home):
        url = f"ws{self.world.deployment.url.removeprefix('http')}/api/v1/homes/{home['id']}/live"
        viewer = await self.world.open(Viewer, url, self.token)
        await viewer.expect(type="snapshot")
        return viewer


class World:
    """Makes one test's people and sockets, and closes them after it."""

    def __init__(self, deployment):
        self.deployment = deployment
        self.cleanup = contextlib.AsyncExitStack()

    def visitor(self, token=None):
        person = Person(self, token)
        self.cleanup.push_async_callback(person.http.aclose)
        return person

    async def register(self, name="Resident"):
        email = f"{secrets.token_hex(8)}@example.com"
        return await self.visitor().sign_in("register", email, PASSWORD, name=name)

    async def log_in(self, email, password=PASSWORD):
        return await self.visitor().sign_in("login", email, password)

    async def open(self, kind, url, token, *arguments):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        socket = await connect(url, additional_headers=headers, proxy=None, max_size=None)
        peer = kind(socket, *arguments)
        self.cleanup.push_async_callback(peer.close)
        return peer

    async def connect(self, device, *, auto_confirm=True):
        """Connect as the device. With `auto_confirm`, it confirms every command."""
        url = f"{self.deployment.gateway_url}/device"
        socket = await self.open(DeviceSocket, url, device["token"], auto_confirm)
        socket.hello = (await socket.expect(method="hello"))["params"]
        return socket
