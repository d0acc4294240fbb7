import asyncio
import time
from datetime import datetime

import pytest
from support.sharing import end_soon, from_now, invite, join, member_path
from support.waiting import eventually
from websockets.exceptions import InvalidStatus

SOCKETS_END_WITHIN_S = 2


async def test_an_invitation_shows_its_terms_and_works_once(world, me, neighbour, home, lamp):
    invitation = await invite(me, home, "viewer", label="Next door")
    presented = {"token": invitation.pop("token")}
    assert invitation.pop("url").endswith(f"/join#{presented['token']}")
    assert await me.items(f"/homes/{home['id']}/invitations") == [invitation]
    preview = await world.visitor().post("/invitations/preview", presented)
    assert (preview["home_name"], preview["invited_by"]) == ("Home", "Resident")
    assert "Next door" not in str(preview)
    assert (await me.post("/invitations/accept", presented, status=409))["code"] == "already_member"

    assert await neighbour.post("/invitations/accept", presented) == home | {"role": "viewer"}
    assert (await neighbour.get(f"/devices/{lamp['id']}"))["name"] == "Lamp"
    assert await me.items(f"/homes/{home['id']}/invitations") == []
    members = await me.items(f"/homes/{home['id']}/members", limit=1)
    assert [(each["id"], each["role"]) for each in members] == [
        (me.id, "owner"),
        (neighbour.id, "viewer"),
    ]
    assert await neighbour.items(f"/homes/{home['id']}/members") == members[1:]
    await world.visitor().post("/invitations/preview", presented, status=404)


async def test_of_those_who_race_for_one_link_one_gets_in(world, me, home):
    rivals = [await world.register() for _ in range(3)]
    presented = {"token": (await invite(me, home))["token"]}
    answers = await asyncio.gather(
        *(each.http.post("/invitations/accept", json=presented) for each in rivals)
    )
    assert sorted(each.status_code for each in answers) == [200, 404, 404]


async def test_an_expired_or_withdrawn_link_lets_nobody_in(me, neighbour, home):
    expiring, withdrawn = await invite(me, home, valid_for_s=1), await invite(me, home)
    await me.delete(f"/invitations/{withdrawn['id']}", status=204)

    async def none_is_open():
        return not await me.items(f"/homes/{home['id']}/invitations")

    await eventually(none_is_open)
    for each in (expiring, withdrawn):
        refusal = await neighbour.post("/invitations/accept", {"token": each["token"]}, status=404)
        assert refusal["code"] == "invitation_invalid"


async def test_terms_that_make_no_sense_name_their_field(me, home):
    for terms in (
        {"role": "guest"},
        {"role": "guest", "access_until": from_now(hours=-1)},
        {"role": "guest", "access_until": "9999-12-31T23:59:59-12:00"},
        {"role": "guest", "access_until": "2999-01-01T00:00:00"},
        {"role": "owner", "access_until": from_now(days=1)},
    ):
        refusal = await me.post(f"/homes/{home['id']}/invitations", terms, status=422)
        assert [each["field"] for each in refusal["errors"]] == ["access_until"]


async def test_each_role_may_do_what_the_one_below_may_and_more(me, neighbour, home, lamp):
    await join(me, home, "viewer", neighbour)
    steps = [
        ("GET", f"/devices/{lamp['id']}", None),
        ("POST", f"/devices/{lamp['id']}/commands", {"set": {"on": True}}),
        ("POST", f"/homes/{home['id']}/rooms", {"name": "Hall"}),
        ("POST", f"/homes/{home['id']}/invitations", {"role": "viewer"}),
    ]
    for allowed, role in enumerate(("viewer", "guest", "member", "owner"), start=1):
        until = from_now(days=1) if role == "guest" else None
        await me.patch(member_path(home, neighbour), {"role": role, "access_until": until})
        for position, step in enumerate(steps):
            await neighbour.request(*step, status=None if position < allowed else 403)


async def test_a_home_always_keeps_an_owner(me, neighbour, home):
    await join(me, home, "member", neighbour)
    mine, theirs = member_path(home, me), member_path(home, neighbour)
    assert (await me.delete(mine, status=409))["code"] == "last_owner"
    await me.patch(mine, {"role": "member"}, status=409)
    await neighbour.patch(theirs, {"role": "owner"}, status=403)
    await me.patch(theirs, {"role": "owner"})
    both_leave = await asyncio.gather(me.http.delete(mine), neighbour.http.delete(theirs))
    assert sorted(each.status_code for each in both_leave) == [200, 409]


async def test_removal_ends_their_sockets_here_and_nowhere_else(world, me, home, lamp):
    member = await join(me, home)
    own_home = await member.add_home()
    sockets = [await member.watch(home) for _ in range(3)]
    at_home, mine = await member.watch(own_home), await me.watch(home)

    await me.delete(member_path(home, member), status=200)
    codes = await asyncio.gather(*(each.closed(SOCKETS_END_WITHIN_S) for each in sockets))
    assert codes == [4404] * 3
    await mine.expect(type="member_removed", user_id=member.id)
    await member.get(f"/devices/{lamp['id']}", status=404)
    with pytest.raises(InvalidStatus, match="404"):
        await member.watch(home)
    await member.add_device(own_home)
    await at_home.expect(type="device")


async def test_removal_withdraws_what_they_left_pending(me, neighbour, home, lamp):
    other_owner = await join(me, home, "owner")
    way_back = await invite(other_owner, home, "owner")
    theirs = await other_owner.command(lamp, {"on": True})
    mine = await me.command(lamp, {"brightness": 5})
    await me.delete(member_path(home, other_owner))
    await other_owner.post("/invitations/accept", {"token": way_back["token"]}, status=404)
    assert (await me.get(f"/commands/{theirs['id']}"))["status"] == "cancelled"
    assert (await me.get(f"/commands/{mine['id']}"))["status"] == "queued"


async def test_removal_lists_the_tokens_that_they_saw_until_those_are_rotated(
    me, home, lamp, sensor
):
    member = await join(me, home)
    plug, rotated_since = await member.add_device(home, "plug"), await member.add_device(home)
    await member.post(f"/devices/{lamp['id']}/token")
    await me.post(f"/devices/{rotated_since['id']}/token")
    listing = f"/homes/{home['id']}/seen-tokens"
    assert await me.items(listing) == []

    seen = (await me.delete(member_path(home, member)))["seen_tokens"]
    assert seen == [
        {"id": each["id"], "name": each["name"], "seen_by": "Member"} for each in (lamp, plug)
    ]
    assert await me.items(listing, limit=1) == seen
    await me.post(f"/devices/{lamp['id']}/token")
    assert await me.items(listing) == seen[1:]


async def test_a_guests_access_ends_by_itself_and_can_be_given_again(me, home, lamp):
    guest = await join(me, home, "guest")
    theirs, mine = await guest.watch(home), await me.watch(home)
    changed = await end_soon(me, "PATCH", member_path(home, guest))
    assert await theirs.closed() == 4404
    late_s = time.time() - datetime.fromisoformat(changed["access_until"]).timestamp()
    assert 0 <= late_s < SOCKETS_END_WITHIN_S
    await mine.expect(type="member_removed", user_id=guest.id)
    assert await guest.items("/homes") == []
    await join(me, home, "guest", guest)
    await guest.command(lamp, {"on": True})
    await guest.delete(member_path(home, guest), status=200)
    assert [each["id"] for each in await me.items(f"/homes/{home['id']}/members")] == [me.id]
