"""Finds a request's token: a bearer header from a program, or a cookie from the browser app."""

from datetime import UTC
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import Response

from smarthome_core.errors import Forbidden, Unauthenticated
from smarthome_core.messages.accounts import Session
from smarthome_core.settings import Settings

SESSION_COOKIE = "smarthome_session"
CSRF_HEADER = "X-Requested-With"
MAX_TOKEN_LENGTH = 200


def token_of(connection: HTTPConnection, settings: Settings) -> str:
    token: str | None
    if header := connection.headers.get("authorization"):
        scheme, _, token = header.partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else None
    elif token := connection.cookies.get(SESSION_COOKIE):
        _refuse_other_sites(connection, settings)
    if not token or len(token) > MAX_TOKEN_LENGTH:
        raise Unauthenticated("Sign in, and send the token as `Authorization: Bearer TOKEN`.")
    return token


def _refuse_other_sites(connection: HTTPConnection, settings: Settings) -> None:
    """A browser attaches the cookie whoever asks, and SameSite trusts every port of a host."""
    if origin := connection.headers.get("origin"):
        ours = (connection.headers.get("host"), urlsplit(settings.public_url or "").netloc or None)
        if origin.partition("://")[2] not in ours:
            raise Forbidden("The session cookie works only from the app's own pages.", code="csrf")
    # No other site can add a header without a preflight, which we never approve.
    changes = connection.scope.get("method", "GET") not in ("GET", "HEAD")
    if changes and CSRF_HEADER not in connection.headers:
        raise Forbidden(f"With the session cookie, also send {CSRF_HEADER}.", code="csrf")


def set_session_cookie(connection: HTTPConnection, response: Response, session: Session) -> None:
    response.set_cookie(
        SESSION_COOKIE,
        session.token,
        expires=session.expires_at.astimezone(UTC),
        httponly=True,
        samesite="lax",
        secure=connection.scope["scheme"] == "https",  # A phone on the LAN uses plain HTTP.
    )
