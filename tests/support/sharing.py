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


def member_path(home, person):
    return f"/homes/{home['id']}/members/{person.id}"


async def let_in(by, home, person, **terms):
    """`by` is a resident or an owner."""
    terms = {"access_until": from_now(hours=1), "reason": "Repairs", **terms}
    return await by.put(f"{member_path(home, person)}/let-in", terms, status=200)


async def end_soon(person, method, path, **terms):
    """Send the nearest `access_until` that has not passed by the time the request is handled."""
    for seconds in (1, 2, 4, 8):
        body = terms | {"access_until": from_now(seconds=seconds)}
        answer = await person.http.request(method, path, json=body)
        if "must be in the future" not in answer.text:
            break
    assert answer.status_code == 200, answer.text
    return answer.json()
