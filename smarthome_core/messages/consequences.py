"""What depends on a thing, asked before it is deleted or changed."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel, Field

from smarthome_core.fields import Id, Key, Output
from smarthome_core.messages.base import Read
from smarthome_core.messages.custom_types import TypeDefinition
from smarthome_core.messages.homes import Role
from smarthome_core.messages.notifications import DestinationKind

MAX_LISTED = 300

Kind = Literal[
    "home", "member", "invitation", "device", "scene", "automation", "webhook", "ntfy", "job"
]
Effect = Literal["broken", "switched_off", "changed", "deleted"]
_ORDER: tuple[Effect, ...] = ("broken", "switched_off", "changed", "deleted")


class Consequence(Output):
    kind: Kind
    id: str
    home_id: str
    name: str
    effect: Effect
    detail: str = Field(description="What happens to it, as a sentence.")


class Consequences(Output):
    items: list[Consequence]
    more: int = Field(description=f"How many there are beyond the first {MAX_LISTED}.")

    @classmethod
    def of(cls, found: Sequence[Consequence]) -> Self:
        kinds = list(dict.fromkeys(each.kind for each in found))
        # By id within a kind, since a database returns rows in any order.
        in_order = sorted(found, key=lambda e: (_ORDER.index(e.effect), kinds.index(e.kind), e.id))
        return cls(items=in_order[:MAX_LISTED], more=len(in_order[MAX_LISTED:]))


class DeviceChange(BaseModel):
    replaced_by: Id | None = Field(
        None, description="Ask about moving it onto this device's hardware, not about deleting it."
    )


class MemberChange(BaseModel):
    role: Role | None = Field(None, description="Ask about this role, not about their removal.")


class _Preview(Read[Consequences]):
    scope = "admin"
    lane = "slow"


class PreviewDevice(_Preview):
    device_id: Id
    change: DeviceChange


class PreviewRoom(_Preview):
    room_id: Id


class PreviewScene(_Preview):
    scene_id: Id


class PreviewAutomation(_Preview):
    automation_id: Id


class PreviewDestination(_Preview):
    kind: DestinationKind
    destination_id: Id


class PreviewDeviceType(_Preview):
    key: Key
    definition: TypeDefinition


class PreviewMember(_Preview):
    home_id: Id
    user_id: Id
    change: MemberChange


class PreviewHome(_Preview):
    home_id: Id


class PreviewAccount(_Preview):
    pass


class PreviewUser(_Preview):
    operator_only = True
    user_id: Id
