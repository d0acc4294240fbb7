from fastapi import Request
from pydantic import Field

from frontend_api.backend import Backend, OpenBackend, Paging, app_url
from frontend_api.openapi import PUBLIC
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import sharing
from smarthome_core.messages.base import Page
from smarthome_core.messages.sharing import Invitation, Member, PresentedInvitation, SeenToken

router = api_router("sharing")


class InvitationLink(sharing.IssuedInvitation):
    url: str = Field(description="The page that accepts it.")


@router.get("/homes/{home_id}/members")
async def list_members(home_id: Id, page: Paging, backend: Backend) -> Page[Member]:
    """Viewers and guests see only themselves, and a household's also see who is let in.

    Nobody outside a household sees its guests.
    """
    return await backend.forward(sharing.ListMembers(home_id=home_id, page=page))


@router.get("/homes/{home_id}/members/{user_id}")
async def get_member(home_id: Id, user_id: Id, backend: Backend) -> Member:
    """Viewers and guests see only themselves."""
    return await backend.forward(sharing.GetMember(home_id=home_id, user_id=user_id))


@router.patch("/homes/{home_id}/members/{user_id}")
async def update_member(
    home_id: Id, user_id: Id, body: sharing.MemberPatch, backend: Backend
) -> Member:
    return await backend.forward(sharing.UpdateMember(home_id=home_id, user_id=user_id, patch=body))


@router.delete("/homes/{home_id}/members/{user_id}")
async def remove_member(home_id: Id, user_id: Id, backend: Backend) -> sharing.Removal:
    """Their sockets, rules and queues here stop.

    Owners remove people, residents their household and limited guests, and anyone may leave.
    """
    return await backend.forward(sharing.RemoveMember(home_id=home_id, user_id=user_id))


@router.post("/homes/{home_id}/members/{user_id}/handover", status_code=204)
async def hand_over(home_id: Id, user_id: Id, body: sharing.Handover, backend: Backend) -> None:
    """Passes what they set up to someone else, so that it stays on when they go."""
    await backend.call(sharing.HandOver(home_id=home_id, user_id=user_id, handover=body))


@router.put("/homes/{home_id}/members/{user_id}/let-in")
async def let_in(home_id: Id, user_id: Id, body: sharing.NewLetIn, backend: Backend) -> Member:
    """Lifts the limits of a let home for a time, and tells its household.

    A resident gives up to 30 days, and an owner up to 24 hours with a `reason`.
    """
    return await backend.forward(sharing.LetMemberIn(home_id=home_id, user_id=user_id, let_in=body))


@router.delete("/homes/{home_id}/members/{user_id}/let-in", status_code=204)
async def end_let_in(home_id: Id, user_id: Id, backend: Backend) -> None:
    """For residents, owners and the person who is let in."""
    await backend.call(sharing.EndLetIn(home_id=home_id, user_id=user_id))


@router.get("/homes/{home_id}/seen-tokens")
async def list_seen_tokens(home_id: Id, page: Paging, backend: Backend) -> Page[SeenToken]:
    """Devices whose token is known to someone who may no longer manage the home."""
    return await backend.forward(sharing.ListSeenTokens(home_id=home_id, page=page))


@router.post("/homes/{home_id}/invitations", status_code=201)
async def create_invitation(
    home_id: Id, body: sharing.NewInvitation, backend: Backend, request: Request
) -> InvitationLink:
    issued = await backend.call(sharing.CreateInvitation(home_id=home_id, invitation=body))
    # A browser never sends the fragment, so the token stays out of every access log.
    return InvitationLink(url=f"{app_url(request)}/join#{issued.token}", **dict(issued))


@router.get("/homes/{home_id}/invitations")
async def list_invitations(home_id: Id, page: Paging, backend: Backend) -> Page[Invitation]:
    """Those that can still be accepted. Owners and residents each see their own side's."""
    return await backend.forward(sharing.ListInvitations(home_id=home_id, page=page))


@router.post("/invitations/preview", openapi_extra=PUBLIC)
async def preview_invitation(
    body: PresentedInvitation, backend: OpenBackend
) -> sharing.InvitationPreview:
    """What accepting would give. It changes nothing, and is a POST to keep the token private."""
    return await backend.forward(sharing.PreviewInvitation(token=body.token))


@router.post("/invitations/accept")
async def accept_invitation(body: PresentedInvitation, backend: Backend) -> sharing.JoinedHome:
    return await backend.forward(sharing.AcceptInvitation(token=body.token))


@router.delete("/invitations/{invitation_id}", status_code=204)
async def withdraw_invitation(invitation_id: Id, backend: Backend, only_here: bool = False) -> None:
    """One for several homes is withdrawn in each where you may do so, unless `only_here` is set."""
    await backend.call(sharing.WithdrawInvitation(invitation_id=invitation_id, only_here=only_here))


@router.get("/upcoming-access")
async def list_upcoming_access(page: Paging, backend: Backend) -> Page[sharing.UpcomingAccess]:
    """The homes that you have joined, and whose `access_from` has not come yet."""
    return await backend.forward(sharing.ListUpcomingAccess(page=page))


@router.get("/buildings/{building_id}/contractors")
async def list_contractors(
    building_id: Id, page: Paging, backend: Backend
) -> Page[sharing.Contractor]:
    """Those outside a household who are limited to devices in its homes. For owners."""
    return await backend.forward(sharing.ListContractors(home_id=building_id, page=page))


@router.delete("/buildings/{building_id}/contractors/{user_id}", status_code=204)
async def remove_contractor(building_id: Id, user_id: Id, backend: Backend) -> None:
    """Removes them from all of those homes."""
    await backend.call(sharing.RemoveContractor(home_id=building_id, user_id=user_id))


@router.get("/buildings/{building_id}/contractor-invitations")
async def list_contractor_invitations(
    building_id: Id, page: Paging, backend: Backend
) -> Page[Invitation]:
    """The open links for contractors, each as the first home that it covers lists it."""
    return await backend.forward(sharing.ListContractorInvitations(home_id=building_id, page=page))
