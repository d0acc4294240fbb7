import hashlib
import secrets

import pytest
from support.firmware import bearer, downloader, upload
from support.fleets import claim, make_batch
from support.sharing import join
from support.waiting import eventually

AT_ONCE = {"per_minute": 30_000, "soak_s": 0}


class Board:
    def __init__(self, world, credentials):
        self.world, self.credentials, self.socket = world, credentials, None

    async def start(self, version="1.0"):
        self.running = {"version": version, "boot": secrets.token_hex(4)}
        return await self.connect()

    async def connect(self):
        if self.socket:
            await self.socket.close()
        self.socket = await self.world.connect(self.credentials)
        assert "result" in await self.socket.call("firmware", **self.running)
        return self

    async def take_offer(self):
        self.offer = (await self.socket.expect(method="update"))["params"]
        return self.offer

    async def tell(self, state):
        update = {"id": self.offer["id"], "state": state}
        return await self.socket.call("firmware", **self.running, update=update)


async def roll_out(maker, image, *, status=201, **options):
    body = {"firmware_id": image["id"], **AT_ONCE, **options}
    return await maker.post("/rollouts", body, status=status)


async def test_a_unit_is_updated_across_its_claim_and_old_firmware_is_left_alone(
    world, me, neighbour
):
    _, (unit, old_unit) = await make_batch(me, count=2)
    board, old = await Board(world, unit).start(), await world.connect(old_unit)
    fleet = await me.watch(await me.get("/fleet"))
    image = await upload(me, "plug", "1.1", b"new code", signature="signed", notes="Faster.")
    await fleet.expect(type="outdated", list="firmware")
    rollout = await roll_out(me, image)
    path = f"/rollouts/{rollout['id']}"
    assert (rollout["counts"]["total"], rollout["counts"]["offered"]) == (1, 1)

    offer = await board.take_offer()
    async with downloader(base_url=world.deployment.gateway_url.replace("ws", "http", 1)) as http:
        content = (await http.get(offer["url"], headers=bearer(unit["token"]))).content
    assert (offer["size"], offer["signature"]) == (len(b"new code"), "signed")
    assert offer["sha256"] == hashlib.sha256(content).hexdigest()
    assert (await me.delete(f"/firmware/{image['id']}", status=409))["code"] == "firmware_in_use"
    assert (await roll_out(me, image, status=409))["code"] == "rollout_in_progress"
    await me.post(f"{path}/pause")
    refusal = (await board.tell("installing"))["error"]["data"]
    assert (refusal["code"], refusal["retry"]) == ("update_withdrawn", False)
    await me.post(f"{path}/resume")
    assert await board.take_offer() == offer
    assert "result" in await board.tell("installing")

    home = await neighbour.add_home()
    device = await claim(neighbour, home, unit)
    buyer = await neighbour.watch(home)
    await board.start("1.1")
    await buyer.expect(lambda told: told["device"]["firmware_version"] == "1.1", type="device")
    await fleet.expect(lambda told: told["rollout"]["status"] == "finished", type="rollout")
    shown = await neighbour.get(f"/devices/{device['id']}/firmware")
    assert (shown["update"]["status"], shown["update"]["notes"]) == ("succeeded", "Faster.")
    [update] = await me.items(f"{path}/updates")
    assert (update["serial"], update["device_id"]) == (unit["serial"], None)
    assert not [each for each in old.seen if each.get("method") == "update"]

    await neighbour.delete(f"/devices/{device['id']}/claim")
    next_device = await claim(neighbour, home, unit)
    shown = await neighbour.get(f"/devices/{next_device['id']}/firmware")
    assert shown == {"version": "1.1", "ask_first": False, "update": None}
    await me.delete(f"/firmware/{image['id']}")
    [kept] = await me.items("/rollouts", type="plug")
    assert (kept["version"], kept["firmware_id"], kept["takes_latecomers"]) == ("1.1", None, False)


@pytest.mark.slow
async def test_an_approval_after_a_cancel_is_told_why_it_is_refused(world, me, home):
    _, [unit] = await make_batch(me)
    path = f"/devices/{(await claim(me, home, unit))['id']}/firmware"
    await me.patch(path, {"ask_first": True})
    await Board(world, unit).start()
    image = await upload(me, "plug", "1.1")
    await me.post(f"/rollouts/{(await roll_out(me, image))['id']}/cancel")
    problem = await me.post(f"{path}/approval", {"firmware_id": image["id"]}, status=404)
    assert problem["code"] == "no_such_update"
    assert "withdrawn" in problem["detail"]


@pytest.mark.slow
async def test_a_buyer_approves_an_update_that_rolls_back_and_halts(world, me, neighbour):
    _, [unit] = await make_batch(me)
    home = await neighbour.add_home()
    path = f"/devices/{(await claim(neighbour, home, unit))['id']}/firmware"
    await neighbour.patch(path, {"ask_first": True})
    board, buyer = await Board(world, unit).start(), await neighbour.watch(home)
    image = await upload(me, "plug", "1.1")
    rollout = await roll_out(me, image)
    assert (rollout["counts"]["needs_approval"], rollout["counts"]["offered"]) == (1, 0)
    assert "1.1" in (await buyer.expect(type="notification"))["notification"]["message"]
    approval, guest = {"firmware_id": image["id"]}, await join(neighbour, home, "guest")
    await me.post(f"{path}/approval", approval, status=404)
    await guest.post(f"{path}/approval", approval, status=403)
    await neighbour.post(f"{path}/approval", approval)

    await board.take_offer()
    await board.tell("installing")
    await board.start("1.0")
    assert (await me.get(f"/rollouts/{rollout['id']}"))["status"] == "halted"
    [alert] = await me.items("/alerts")
    assert (alert["kind"], alert["rollout_id"]) == ("rollout_halted", rollout["id"])
    assert (await neighbour.get(path))["update"]["message"] == "It came back on 1.0."
    assert await neighbour.items("/alerts") == await neighbour.items("/rollouts") == []


@pytest.mark.slow
async def test_boxed_stock_swells_no_stage_and_others_devices_are_not_touched(world, me, neighbour):
    _, units = await make_batch(me, count=6)
    revoked_batch, [revoked] = await make_batch(me)
    _, [foreign] = await make_batch(neighbour)
    ordinary = await me.add_device(await me.add_home(), "plug")
    boards = [await Board(world, each).start() for each in (*units, revoked, foreign, ordinary)]
    await me.post(f"/batches/{revoked_batch['id']}/revoke")
    for board in boards[:4]:
        await board.socket.close()
        await me.until(f"/devices/{board.socket.hello['device_id']}", online=False)
    rollout = await roll_out(me, await upload(me, "plug", "1.1"), stages=[50, 100])
    counts = rollout["counts"]
    assert (rollout["stage_size"], counts["offered"]) == (1, 1)
    assert (counts["total"], counts["offline"]) == (6, 4)
    assert counts["in_stock"] == 4


@pytest.mark.slow
async def test_an_offer_on_the_line_waits_for_a_home_that_asks_which_sees_each_step(
    world, me, neighbour
):
    _, [unit] = await make_batch(me)
    board, home = await Board(world, unit).start(), await neighbour.add_home()
    await neighbour.patch(f"/homes/{home['id']}/firmware-settings", {"ask_first": True})
    image = await upload(me, "plug", "1.1")
    await roll_out(me, image)
    await board.take_offer()
    buyer = await neighbour.watch(home)  # A review may follow the claim at once.
    path = f"/devices/{(await claim(neighbour, home, unit))['id']}/firmware"
    await board.connect()
    assert (await board.tell("installing"))["error"]["data"]["code"] == "update_withdrawn"

    async def hears(status):
        while True:
            await buyer.expect(type="outdated", list="firmware")
            if (await neighbour.get(path))["update"]["status"] == status:
                return

    await hears("needs_approval")
    await neighbour.post(f"{path}/approval", {"firmware_id": image["id"]})
    await hears("offered")
    await board.take_offer()
    for step in ("downloading", "installing", "failed"):
        await board.tell(step)
        await hears(step)


@pytest.mark.slow
async def test_a_unit_that_is_revoked_during_its_update_is_no_failure(world, me):
    (_, [good]), (batch, [scrapped]) = await make_batch(me), await make_batch(me)
    for unit in (good, scrapped):
        await Board(world, unit).start()
    rollout = await roll_out(me, await upload(me, "plug", "1.1"), stages=[100])
    assert rollout["counts"]["offered"] == 2
    await me.post(f"/batches/{batch['id']}/revoke")
    left = rollout["counts"] | {"total": 1, "offered": 1}
    await me.until(f"/rollouts/{rollout['id']}", status="running", counts=left)


@pytest.mark.slow
async def test_each_side_of_a_let_home_chooses_for_its_own_devices(world, me):
    home = await me.add_home()
    path = f"/homes/{home['id']}/firmware-settings"
    owners, resident = await me.add_device(home, "plug"), await join(me, home, "resident")
    theirs = await resident.add_device(home, "plug")
    await resident.patch(path, {"ask_first": True})
    assert (await resident.get(f"/devices/{theirs['id']}/firmware"))["ask_first"]
    assert not (await me.get(f"/devices/{owners['id']}/firmware"))["ask_first"]
    assert await me.get(path) == {"ask_first": False}
    await me.post(f"/homes/{home['id']}/move-outs")
    assert await (await join(me, home, "resident")).get(path) == {"ask_first": False}


@pytest.mark.slow
async def test_a_withdrawn_update_is_not_logged_as_the_devices_fault(world, me, lamp):
    socket, running = await world.connect(lamp), {"version": "1", "boot": "a"}
    answer = await socket.call("firmware", **running, update={"id": "u", "state": "installing"})
    assert answer["error"]["data"]["code"] == "update_withdrawn"
    await socket.call("firmware", **running | {"version": 1})

    async def refused_fields():
        log = await me.get(f"/devices/{lamp['id']}/connections")
        return [each["field"] for each in log["refusals"]]

    assert await eventually(refused_fields) == ["version"]


async def test_bad_input_is_refused_by_name(world, me, lamp):
    image = await upload(me, "plug")
    for stages in ([], [5, 25], [25, 5, 100], [0, 100], [100, 100]):
        refusal = await roll_out(me, image, status=422, stages=stages)
        assert refusal["errors"][0]["field"].startswith("stages")
    assert (await roll_out(me, image, status=409))["code"] == "nothing_to_update"
    assert await me.items("/rollouts") == []

    socket, good = await world.connect(lamp), {"version": "1", "boot": "a"}
    versions = [{"version": each} for each in ("v" * 65, 1, "1\u202e0")]
    for bad in (*versions, {"boot": "\0"}, {"update": {"id": "u"}}):
        [error] = (await socket.call("firmware", **good | bad))["error"]["data"]["errors"]
        assert error["field"].startswith(*bad)
    unknown = await socket.call("firmware", **good, update={"id": "u", "state": "installing"})
    assert unknown["error"]["data"]["code"] == "update_withdrawn"
    await socket.report({"on": True})
    assert (await me.get(f"/devices/{lamp['id']}/firmware"))["version"] == "1"
