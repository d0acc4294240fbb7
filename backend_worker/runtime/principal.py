"""The authenticated user behind a request."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError
from smarthome_core.messages.base import Call, Cause, Scope


@dataclass(frozen=True, slots=True)
class Principal:
    """Made only by `credentials.authenticate`, after the token is checked."""

    id: str
    email: str
    name: str
    operator: bool
    token_id: str
    scope: Scope

    @property
    def cause(self) -> Cause:
        return Cause(kind="user", id=self.id, name=self.name)


Attempt = tuple[str | None, Call[Any]]
"""A token, and the call that it is presented for."""

Authenticate = Callable[[UnitOfWork, Sequence[Attempt]], Awaitable[list[Principal | PlatformError]]]
"""Says for each token who holds it, or why it may not make its call."""
