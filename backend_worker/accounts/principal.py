"""Who is asking."""

from dataclasses import dataclass

from smarthome_core.messages.base import Cause, Scope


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
