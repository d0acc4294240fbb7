from support.people import PASSWORD
from support.sharing import join

CONFIRMED = {"password": PASSWORD}


async def test_it_needs_the_password_and_ends_every_connection(world, me, home, lamp):
    device, viewer = await world.connect(lamp), await me.watch(home)
    program = await me.with_scope("control")
    refusal = await me.post("/auth/delete-account", {"password": "a guess"}, status=403)
    assert refusal["errors"][0]["field"] == "password"
    await program.post("/auth/delete-account", CONFIRMED, status=403)

    for _ in range(2):
        await me.post(
            "/auth/delete-account", CONFIRMED, headers={"Idempotency-Key": "k"}, status=204
        )
    assert (await device.closed(), await viewer.closed()) == (4003, 4401)
    await program.get("/homes", status=401)
    again = await world.visitor().sign_in("register", me.email, PASSWORD)
    assert await again.items("/homes") == []


async def test_a_shared_home_needs_another_owner_and_then_outlives_the_account(me, home, lamp):
    heir, only_mine = await join(me, home), await me.add_home("Only mine")
    command = await me.command(lamp, {"on": True})
    refusal = await me.post("/auth/delete-account", CONFIRMED, status=409)
    assert refusal["code"] == "last_owner" and "use Home," in refusal["detail"]
    await me.get(f"/homes/{only_mine['id']}")

    await me.patch(f"/homes/{home['id']}/members/{heir.id}", {"role": "owner"})
    await me.post("/auth/delete-account", CONFIRMED, status=204)
    assert (await heir.get(f"/commands/{command['id']}"))["cause"]["name"] == "A deleted account"
    seen = await heir.items(f"/homes/{home['id']}/seen-tokens")
    assert seen == [{"id": lamp["id"], "name": "Lamp", "seen_by": None}]
