"""Letting people into a home."""

from datetime import UTC, datetime, timedelta


def from_now(**span):
    return (datetime.now(UTC) + timedelta(**span)).isoformat()


async def invite(owner, home, role="member", **terms):
    if role == "guest":
        terms.setdefault("access_until", from_now(days=1))
    return await owner.post(f"/homes/{home['id']}/invitations", {"role": role, **terms}, status=201)


async def join(owner, home, role="member", person=None, **terms):
    """Return the person, a new one by default, once they have accepted an invitation."""
    person = person or await owner.world.register(role.title())
    invitation = await invite(owner, home, role, **terms)
    await person.post("/invitations/accept", {"token": invitation["token"]}, status=200)
    return person
