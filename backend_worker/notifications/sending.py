"""One attempt at a delivery: the request that each kind of destination takes, and its outcome."""

import asyncio
import base64
import hmac
import secrets
import socket
import ssl
from dataclasses import dataclass

import httpx
import orjson

from backend_worker.notifications.ssrf_guard import (
    AddressRefused,
    GuardedTransport,
    Policy,
    resolve,
)

CONNECT_TIMEOUT_S = 4
RESPONSE_TIMEOUT_S = 10
SECRET_PREFIX = "whsec_"

_HEADERS = {"Content-Type": "application/json", "User-Agent": "smarthome-cloud"}
_CONNECT_FAULTS: dict[type[Exception], str] = {
    ssl.SSLCertVerificationError: (
        "The server's certificate has expired, is for another name or is not trusted."
    ),
    ssl.SSLError: "The server offers no secure connection there. Check https:// and the port.",
    ConnectionRefusedError: "Nothing listens at that address and port.",
    socket.gaierror: "No server has that name.",
}


@dataclass(frozen=True)
class Outcome:
    http_status: int | None = None
    error: str | None = None
    permanent: bool = False
    """Another attempt would end the same way."""
    retry_after: str = ""
    """The header of that name, with which a busy server asks for a pause."""


def new_webhook_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def webhook_request(
    url: str, secret: str, delivery_id: str, body: str, now: float
) -> httpx.Request:
    """Signed as Standard Webhooks describes, so that its libraries can verify it."""
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{delivery_id}.{int(now)}.{body}".encode(), "sha256")
    signed = {
        "webhook-id": delivery_id,
        "webhook-timestamp": str(int(now)),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    return httpx.Request("POST", url, headers=_HEADERS | signed, content=body)


def ntfy_request(url: str, token: str | None, body: str) -> httpx.Request:
    """As JSON to the server's root, which keeps a user's text out of the headers."""
    server, _, topic = url.rpartition("/")
    content = {"topic": topic, **orjson.loads(body)}
    content.pop("device_id", None)  # Only for us: the log is erased with that device.
    if not content["message"]:  # ntfy shows the word "triggered" in place of an empty one.
        content["message"] = content.pop("title")
    headers = _HEADERS | ({"Authorization": f"Bearer {token}"} if token else {})
    return httpx.Request("POST", f"{server}/", headers=headers, content=orjson.dumps(content))


def guarded_transport(policy: Policy) -> httpx.AsyncBaseTransport:
    # The pool knows a connection by its address, so a kept one could serve another name unverified.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    inner = httpx.AsyncHTTPTransport(limits=limits)
    return GuardedTransport(policy, resolve, inner)


async def attempt(transport: httpx.AsyncBaseTransport, request: httpx.Request) -> Outcome:
    """Follows no redirect, uses no proxy, and never reads the answer's body."""
    request.extensions["timeout"] = httpx.Timeout(None, connect=CONNECT_TIMEOUT_S).as_dict()
    try:
        async with asyncio.timeout(RESPONSE_TIMEOUT_S):
            response = await transport.handle_async_request(request)
            await response.aclose()
    except AddressRefused as refusal:
        return Outcome(error=f"The address {refusal}.", permanent=True)
    except (TimeoutError, httpx.TimeoutException):
        return Outcome(error="The server did not answer in time.")
    except httpx.ConnectError as error:
        return Outcome(error=f"Could not connect. {_why_not_connected(error)}")
    except (httpx.TransportError, OSError):
        return Outcome(error="The connection broke, or the answer was not HTTP.")
    status = response.status_code
    if response.is_success:
        return Outcome(status)
    if response.is_redirect:
        reason = f"The server redirects ({status}), which is not followed. Use the final address."
        return Outcome(status, reason, permanent=True)
    return Outcome(
        status,
        f"The server answered {status}.",
        permanent=status == httpx.codes.GONE,
        retry_after=response.headers.get("Retry-After", ""),
    )


def _why_not_connected(error: BaseException | None) -> str:
    """Each library on the way wraps the fault in an error of its own."""
    while error:
        for kind, reason in _CONNECT_FAULTS.items():
            if isinstance(error, kind):
                return reason
        error = error.__cause__ or error.__context__
    return "Check the address, and that the server is running."
