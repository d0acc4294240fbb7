"""The authenticated user behind a request."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError
from smarthome_core.messages.base import ActingToken, Call, Cause, Scope


@dataclass(frozen=True, slots=True)
class Principal:
    """Made only by `credentials.authenticate`, after the token is checked."""

    id: str
    email: str
    name: str
    operator: bool
    token_id: str
    scope: Scope
    token_kind: Literal["session", "api"] = "session"
    token_name: str = ""
    home_ids: Sequence[str] | None = None
    """The homes and buildings that the token names. `reaches` also heeds its devices."""
    device_ids: Mapping[str, str] | None = None
    """The devices that the token names, each with its home's id."""
    expires_at: float | None = None

    @property
    def is_limited(self) -> bool:
        return self.home_ids is not None or self.device_ids is not None

    @property
    def is_restricted(self) -> bool:
        """An API token that has limits, or expires."""
        return self.is_limited or (self.token_kind == "api" and self.expires_at is not None)

    def reaches(self, home_id: str, building_id: str | None) -> bool:
        """A building stands for its homes if it is named itself, but not if its device is."""
        if self.device_ids is not None:
            return home_id in self.device_ids.values()
        return self.home_ids is None or home_id in self.home_ids or building_id in self.home_ids

    def valid_for_s(self, now: float) -> float | None:
        return self.expires_at and self.expires_at - now

    @property
    def cause(self) -> Cause:
        is_api = self.token_kind == "api"
        token = ActingToken(id=self.token_id, name=self.token_name) if is_api else None
        return Cause(kind="user", id=self.id, name=self.name, token=token)


Attempt = tuple[str | None, Call[Any]]
"""A token, and the call that it is presented for."""

Authenticate = Callable[[UnitOfWork, Sequence[Attempt]], Awaitable[list[Principal | PlatformError]]]
"""Says for each token who holds it, or why it may not make its call."""
