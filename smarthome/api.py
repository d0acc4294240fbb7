"""The little of the REST API that the command-line tools need."""

import asyncio
import contextlib
import functools
import os
import random
import ssl
import time
import uuid
from typing import Any, Self
from urllib.parse import urlsplit

import certifi
import httpx

from smarthome.errors import CommandError

Json = dict[str, Any]

RETRY_TIMEOUT_S = 30.0  # after this, a call that keeps getting 503 fails


class ApiError(CommandError):
    """The cloud answered with a problem."""

    def __init__(self, response: httpx.Response) -> None:
        self.status = response.status_code
        self.code: str | None = None
        try:
            problem = response.json()
            self.code = problem.get("code")
            fields = [f"{item['field']}: {item['message']}" for item in problem.get("errors") or []]
            details = [problem["detail"], *(f for f in fields if f not in problem["detail"])]
        except (ValueError, KeyError, TypeError, AttributeError):
            details = [f"{response.url} answered {self.status}. Is that the app's address?"]
        super().__init__(" ".join(details))


class Api:
    """Repeats a call whose outcome is unknown under one idempotency key, so it counts once."""

    def __init__(
        self, url: str, token: str | None = None, *, tls: ssl.SSLContext | None = None
    ) -> None:
        if not url.startswith(("http://", "https://")) or not _has_host(url):
            raise CommandError(f"{url} is not the app's address, such as http://127.0.0.1:8080.")
        if token and not (token.isascii() and token.isprintable()):
            raise CommandError("A token is one line of ASCII. Copy it again.")
        self.url = url.rstrip("/")
        self.token = token
        self.tls = tls or _trusted_authorities()
        self._http = httpx.AsyncClient(base_url=f"{self.url}/api/v1", timeout=10, verify=self.tls)
        self._reached = False
        self._signed_in = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        """End the session that `sign_in` began. If that fails, it expires by itself."""
        async with contextlib.aclosing(self._http):
            if self._signed_in:
                with contextlib.suppress(httpx.TransportError):
                    await self._http.post("/auth/logout", headers=self._headers(), timeout=1)

    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    async def call(
        self, method: str, path: str, body: Json | None = None, query: Json | None = None
    ) -> Json:
        response = await self.request(method, path, body, query)
        try:
            answer: Json = response.json() if response.content else {}
        except ValueError:
            raise ApiError(response) from None
        return answer

    async def request(
        self, method: str, path: str, body: Json | None = None, query: Json | None = None
    ) -> httpx.Response:
        headers = self._headers()
        if method != "GET":
            headers["Idempotency-Key"] = uuid.uuid4().hex
        deadline = time.monotonic() + RETRY_TIMEOUT_S
        while True:
            try:
                response = await self._http.request(
                    method, path, json=body, params=query, headers=headers
                )
            except httpx.TransportError as error:
                # An address that has never answered is more likely mistyped than restarting.
                if not self._reached or time.monotonic() > deadline:
                    raise CommandError(_why_unreachable(self.url, error)) from None
            else:
                self._reached = True
                if response.is_success:
                    return response
                if response.status_code not in (502, 503, 504) or time.monotonic() > deadline:
                    raise ApiError(response)
            await asyncio.sleep(random.uniform(0.2, 1))

    async def items(self, path: str, query: Json | None = None) -> list[Json]:
        """Every page of a list."""
        query = {**(query or {}), "limit": 1000}
        items: list[Json] = []
        while True:
            page = await self.call("GET", path, query=query)
            items += page["items"]
            if not page.get("next"):
                return items
            query["cursor"] = page["next"]

    async def run_job(self, path: str, body: Json) -> Json:
        """Start a job, and return it once it is done."""
        job = await self.call("POST", path, body)
        while not job["finished_at"]:
            await asyncio.sleep(0.1)
            job = await self.call("GET", f"/jobs/{job['id']}")
        if job["error"]:
            raise CommandError(job["error"])
        return job

    async def sign_in(self, email: str, password: str, *, register_as: str | None = None) -> None:
        """Log in, or with `register_as` (a name) make the account."""
        body = {"email": email, "password": password}
        if register_as is None:
            session = await self.call("POST", "/auth/login", body)
        else:
            session = await self.call("POST", "/auth/register", {**body, "name": register_as})
        self.token, self._signed_in = session["token"], True

    async def gateway_url(self) -> str:
        return str((await self.call("GET", "/meta"))["gateway_url"])


@functools.cache
def _trusted_authorities() -> ssl.SSLContext:
    """This machine's, which may include a household's own. Some Pythons find none there."""
    context = ssl.create_default_context()
    if not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        context.load_verify_locations(certifi.where())
    return context


def _why_unreachable(url: str, error: httpx.TransportError) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {url} is not trusted ({cause.verify_message.rstrip('.')}). Give "
            "--url a name that it is for, and name a private authority's file in SSL_CERT_FILE."
        )
    if url.startswith("http:") and isinstance(error, httpx.RemoteProtocolError | httpx.ReadError):
        return f"{url} hung up. If it has a certificate, give its https:// address with --url."
    return (
        f"Nothing answers at {url} ({str(error) or 'timed out'}). "
        "Start the platform, or give its address with --url."
    )


def _has_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
