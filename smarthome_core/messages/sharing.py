"""Members of a home, and the invitations that make them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from smarthome_core.editing import Editable
from smarthome_core.fields import (
    GivenTime,
    Id,
    Input,
    Name,
    OneLine,
    Output,
    Patch,
    Time,
    omitted,
    unless_default,
)
from smarthome_core.messages.base import Call, Deletion, Event, Page, PageQuery, Read, Write
from smarthome_core.messages.consequences import Consequence
from smarthome_core.messages.homes import Home, HomeKind, Role

DAY_S = 86400
MAX_HOMES_PER_INVITATION = 200
MAX_DEVICES_PER_INVITATION = 2000

InvitationToken = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), OneLine
]
AccessUntil = Annotated[
    GivenTime | None,
    Field(description="When access ends by itself. A guest needs one; an owner cannot have one."),
]
AccessFrom = Annotated[
    GivenTime | None,
    Field(description="When access begins, if not at once. For a guest or viewer."),
]
DeviceLimit = Annotated[
    Annotated[list[Id], Field(min_length=1, max_length=MAX_DEVICES_PER_INVITATION)] | None,
    Field(description="The only devices that they see. For a guest or viewer."),
]


class LetIn(Output):
    """A time in which someone outside the household has their role's full access to a let home."""

    access_from: Time
    access_until: Time
    reason: str | None


class NewLetIn(Input):
    access_from: GivenTime | None = Field(None, description="At once if left out.")
    access_until: GivenTime
    reason: Name | None = Field(None, description="The household sees it. An owner must give one.")


class Member(Editable):
    editable_fields = ("role", "access_until")

    id: str = Field(description="The user's id.")
    name: str
    email: str = Field(description="Empty for the other side, if you are of a household.")
    role: Role
    access_until: Time | None
    joined_at: Time
    disabled: bool = Field(False, description="An operator has disabled their account.")
    access_from: Time | None = None
    device_ids: list[str] | None = Field(None, description="The only devices that they see.")
    household: bool = Field(False, description="They are a resident, or were invited by one.")
    building_id: str | None = Field(None, description="They are here as this building's staff.")
    health_only: bool = Field(
        False, description="The home is let, and they see only its health unless they are let in."
    )
    let_in: LetIn | None = Field(None, description="Now, or soon.")

    @classmethod
    def etag_of(cls, document: Mapping[str, Any]) -> str:
        """Limits count only where there are some, so ETags from before they existed still match."""
        limits = [document.get("access_from"), document.get("device_ids")]
        if limits == [None, None]:
            return super().etag_of(document)
        return super().etag_of({**document, "role": [document["role"], *limits]})


class MemberPatch(Patch):
    role: Role = omitted()
    access_until: AccessUntil = None
    access_from: AccessFrom = None
    device_ids: DeviceLimit = None


class SeenToken(Output):
    """A device whose token was shown to someone who may no longer manage its home."""

    id: str = Field(description="The device's id.")
    name: str
    seen_by: str | None = Field(description="Their name; null if the account was deleted.")


class Removal(Output):
    seen_tokens: list[SeenToken] = Field(description="These still work until they are rotated.")
    switched_off: list[Consequence] = Field([], description="Their rules, webhooks and topics.")


class Handover(Input):
    successor_id: Id = Field(description="An owner or a member; in a household, a resident.")
    ids: list[Id] = Field(
        max_length=300, description="Of automations, webhooks and ntfy topics that they set up."
    )


class NewInvitation(Input):
    role: Role
    label: Name | None = Field(
        None, description="Whom it is for. Only those who may invite see it."
    )
    valid_for_s: int = Field(
        7 * DAY_S,
        strict=True,
        ge=1,
        le=30 * DAY_S,
        description="How long the link works. With `access_from`, it is counted from then.",
    )
    access_until: AccessUntil = None
    access_from: AccessFrom = unless_default(None)
    device_ids: DeviceLimit = unless_default(None)
    home_ids: list[Id] = unless_default(
        [],
        max_length=MAX_HOMES_PER_INVITATION,
        description="Further homes that it covers. `device_ids` then needs a device of each.",
    )


class InvitationTerms(Output):
    home_id: str
    role: Role
    access_until: Time | None
    expires_at: Time = Field(description="When the link stops working.")
    access_from: Time | None = None


class Invitation(InvitationTerms):
    id: str
    label: str | None
    created_at: Time
    device_ids: list[str] | None = Field(None, description="Those in this home.")
    home_count: int = Field(1, description="How many homes the link covers, with this one.")


class IssuedInvitation(Invitation):
    token: str = Field(description="Shown this once. Whoever uses it first joins the home.")


class OfferedHome(Output):
    id: str
    name: str
    kind: HomeKind
    device_count: int | None = Field(description="Set if access is limited to some devices.")
    health_only: bool = Field(description="It is let, so they would see only its health.")


class InvitationPreview(InvitationTerms):
    home_name: str
    invited_by: str
    timezone: str = Field("UTC", description="The home's.")
    household: bool = Field(False, description="They would belong to the home's household.")
    homes: list[OfferedHome] = Field([], description="All that it covers.")


class JoinedHome(Home):
    access_from: Time | None = unless_default(
        None, description="Only if access begins later. Until then the home answers 404."
    )
    home_ids: list[str] = unless_default([], description="Only if you joined several: all of them.")


class UpcomingAccess(Output):
    """A home that you have joined, and cannot open yet."""

    id: str = Field(description="The home's id.")
    name: str
    timezone: str
    role: Role
    access_from: Time
    access_until: Time | None


class Contractor(Output):
    """Someone whom an owner has given some devices in a building's homes."""

    id: str = Field(description="The user's id.")
    name: str
    email: str
    home_count: int
    access_from: Time = Field(description="The earliest in any of those homes.")
    access_until: Time | None = Field(description="The latest.")


class PresentedInvitation(Input):
    token: InvitationToken


class MemberSaved(Event):
    """Someone joined, or their access changed."""

    type: Literal["member"] = "member"
    user_id: str
    role: Role
    household_guest: bool = unless_default(
        False, description="Only the household is told of these."
    )


class ListMembers(Read[Page[Member]]):
    home_id: Id
    page: PageQuery


class GetMember(Read[Member]):
    home_id: Id
    user_id: Id


class UpdateMember(Write[Member]):
    grants_access = True
    lane = "own"  # In a building it changes every home.
    home_id: Id
    user_id: Id
    patch: MemberPatch


class HandOver(Write[None]):
    home_id: Id
    user_id: Id
    handover: Handover


class RemoveMember(Deletion[Removal]):
    lane = "own"
    home_id: Id
    user_id: Id


class LetMemberIn(Write[Member]):
    grants_access = True
    home_id: Id
    user_id: Id
    let_in: NewLetIn


class EndLetIn(Deletion[None]):
    home_id: Id
    user_id: Id


class ListSeenTokens(Read[Page[SeenToken]]):
    home_id: Id
    page: PageQuery


class CreateInvitation(Write[IssuedInvitation]):
    grants_access = True
    home_id: Id
    invitation: NewInvitation


class ListInvitations(Read[Page[Invitation]]):
    home_id: Id
    page: PageQuery


class WithdrawInvitation(Deletion[None]):
    invitation_id: Id
    only_here: bool = unless_default(False)


class ListContractors(Read[Page[Contractor]]):
    lane = "slow"
    home_id: Id  # the building's
    page: PageQuery


class ListContractorInvitations(Read[Page[Invitation]]):
    lane = "slow"
    home_id: Id
    page: PageQuery


class RemoveContractor(Deletion[None]):
    lane = "slow"
    home_id: Id
    user_id: Id


class PreviewInvitation(Call[InvitationPreview]):
    token: InvitationToken


class AcceptInvitation(Write[JoinedHome]):
    token: InvitationToken


class ListUpcomingAccess(Read[Page[UpcomingAccess]]):
    page: PageQuery
