"""STOMP's sign-in, topics and commands. Its queues are in `queues`."""

from typing import Literal

from pydantic import BaseModel

from smarthome_core.errors import Forbidden
from smarthome_core.fields import BINARY_AS_BASE64, Id
from smarthome_core.messages.base import Notice, Read, Scope, Write
from smarthome_core.messages.commands import NewCommand


class Login(BaseModel):
    user_id: str
    scope: Scope
    is_limited: bool = False
    valid_for_s: float | None = None
    """Until the token expires."""


class CheckLogin(Read[Login]):
    heeds_limits = True
    email: str
    knows_limits: bool = False
    """Only a gateway can keep a limited token from the account's topics. An older one would not."""


class TopicMessages(Notice):
    """To every gateway. It may be sent again under the same `id`."""

    model_config = BINARY_AS_BASE64
    id: str
    user_id: str
    messages: list[tuple[str, bytes]]
    """Each one's topic and content."""


class ReplyAddress(BaseModel):
    kind: Literal["queue", "topic"]
    name: str
    correlation_id: str | None


class AddressedCommand(NewCommand):
    """The body of a SEND to `/queue/smarthome.commands`."""

    device_id: Id


class RelayCommand(Write[None]):
    heeds_limits = True
    scope = "control"
    command: AddressedCommand
    reply_to: ReplyAddress | None


def closed_to_limited_token() -> Forbidden:
    return Forbidden(
        "A limited token cannot use the account's own queues and topics, also not as reply-to. "
        "A home's events, with each command's outcome, come from /topic/home.HOME_ID",
        code="limited_token",
    )
