"""Web Push: the browsers to which a person has their homes' alerts and notifications sent."""

from typing import Annotated

from pydantic import Field

from smarthome_core.fields import Id, Input, Name, Output, Patch, Time, matching, omitted
from smarthome_core.messages.base import Deletion, Page, PageQuery, Read, Write
from smarthome_core.messages.notifications import Priority, WebAddress

MAX_HOMES = 200

HomeIds = Annotated[
    list[Id],
    Field(min_length=1, max_length=MAX_HOMES, description="A building stands for its homes too."),
]


class PushSetup(Output):
    public_key: str = Field(description="The `applicationServerKey`, in base64url.")
    session_id: str = Field(description="The session that asks. Ending it ends its subscription.")


class PushSubscription(Output):
    id: str
    session_id: str
    name: str
    service: str = Field(description="The host of its push service.")
    home_ids: list[str]
    min_priority: Priority
    last_error: str | None = Field(description="Why the latest attempt failed, if it did.")
    created_at: Time


class PushKeys(Input):
    p256dh: Annotated[str, matching(r"^[A-Za-z0-9_-]{87}=?$", "must be 65 bytes in base64url")]
    auth: Annotated[str, matching(r"^[A-Za-z0-9_-]{22}(==)?$", "must be 16 bytes in base64url")]


class PushAddress(Input):
    """As a browser's `PushSubscription.toJSON()` has them."""

    endpoint: WebAddress
    keys: PushKeys


class NewPushSubscription(PushAddress):
    name: Name = "Phone"
    home_ids: HomeIds
    min_priority: Priority = "normal"


class PushSubscriptionPatch(Patch):
    name: Name = omitted()
    home_ids: HomeIds = omitted()
    min_priority: Priority = omitted()


class GetPushSetup(Read[PushSetup]):
    lane = "own"  # The first one makes the key.


class ListPushSubscriptions(Read[Page[PushSubscription]]):
    scope = "admin"
    page: PageQuery


class CreatePushSubscription(Write[PushSubscription]):
    lane = "own"
    subscription: NewPushSubscription


class UpdatePushSubscription(Write[PushSubscription]):
    lane = "own"
    subscription_id: Id
    patch: PushSubscriptionPatch


class DeletePushSubscription(Deletion[None]):
    lane = "own"
    subscription_id: Id


class SendPushTest(Write[None]):
    lane = "own"
    subscription_id: Id
