import asyncio
import base64
import hmac
import time
from datetime import datetime

import pytest
from support.receivers import add_rule, add_webhook, ended_delivery, receiving, run_rule
from support.sharing import join

MAX_CONCURRENT_PER_ACCOUNT = 16

# These deployments may reach 127.0.0.1, and no other private address.
own_deployments = pytest.mark.only_on("embedded", "cluster")


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


def is_signed(request, secret):
    headers, key = request.headers, base64.b64decode(secret.removeprefix("whsec_"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + request.body
    expected = base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    return headers["webhook-signature"] == f"v1,{expected}"


async def add_webhook_rule(me, home, lamp, url):
    hook = await add_webhook(me, home, url)
    return hook, await add_rule(me, home, lamp, {"type": "webhook", "webhook_id": hook["id"]})


async def test_a_notification_arrives_live_and_each_person_reads_it_apart(me, home, lamp):
    partner, view = await join(me, home, "viewer"), await me.watch(home)
    rule = await add_rule(me, home, lamp, {"type": "notification", "message": "<b>Still on</b>"})
    await run_rule(me, rule)
    first = (await view.expect(type="notification"))["notification"]
    assert (first["title"], first["message"]) == ("Lamp on", "<b>Still on</b>")
    await run_rule(me, rule)
    path = f"/homes/{home['id']}/notifications"
    second = (await me.items(path))[0]

    for person, marks in ((partner, [first]), (me, [second, first])):
        for each in marks:
            await person.post("/notifications/read", {"home_id": home["id"], "up_to": each["id"]})
    assert [each["read"] for each in await partner.items(path)] == [False, True]
    assert [each["read"] for each in await me.items(path, limit=1)] == [True, True]


@own_deployments
async def test_ntfy_gets_tests_and_notifications_with_the_text_in_the_body(
    me, home, lamp, receiver
):
    body = {"name": "Phone", "url": f"{receiver.url}/ntfy/flat-7/", "token": "tk_secret"}
    topic = await me.post(f"/homes/{home['id']}/ntfy-topics", body, status=201)
    path = f"/ntfy-topics/{topic['id']}"
    assert topic["has_secret"] and "tk_secret" not in str(await me.get(path))
    await me.post(f"{path}/test", status=202)
    text = {"title": "Tür offen", "message": "Küche\r\nClick: elsewhere"}
    await run_rule(me, await add_rule(me, home, lamp, {"type": "notification", **text}))
    sent = next(
        each
        for each in await receiver.wait_for_requests(2)
        if each.json["title"] != "Test from Home"
    )
    assert (sent.path, sent.json) == ("/ntfy/", {"topic": "flat-7", **text})
    assert (sent.headers["Authorization"], sent.headers["Click"]) == ("Bearer tk_secret", None)

    assert (await me.patch(path, {"name": "Old phone", "url": topic["url"]}))["has_secret"]
    assert not (await me.patch(path, {"url": f"{receiver.url}/another"}))["has_secret"]


@own_deployments
async def test_a_webhook_is_signed_and_tried_again_under_one_id(world, me, home, lamp, receiver):
    hook, rule = await add_webhook_rule(me, home, lamp, f"{receiver.url}/in?key=1")
    receiver.statuses = [503]
    device = await world.connect(lamp)
    await device.report({"on": False})
    await device.report({"on": True})
    delivery = await ended_delivery(me, f"/webhooks/{hook['id']}")
    assert (delivery["status"], delivery["reason"]) == ("delivered", None)
    assert [each["http_status"] for each in delivery["attempts"]] == [503, 200]
    first, second = (datetime.fromisoformat(each["ts"]) for each in delivery["attempts"])
    assert (second - first).total_seconds() >= 1
    assert len(receiver.requests) == 2
    for request in receiver.requests:
        assert (request.path, request.headers["webhook-id"]) == ("/in?key=1", delivery["id"])
        assert request.json["automation"]["id"] == rule["id"]
        assert int(request.headers["webhook-timestamp"]) == pytest.approx(time.time(), abs=60)
        assert is_signed(request, hook["secret"])


@own_deployments
async def test_a_new_secret_signs_and_a_redirect_is_not_followed(me, home, receiver):
    hook = await add_webhook(me, home, receiver.url)
    path = f"/webhooks/{hook['id']}"
    assert "secret" not in await me.get(path)
    secret = (await me.post(f"{path}/secret"))["secret"]
    receiver.statuses, receiver.location = [307], f"{receiver.url}/elsewhere"
    await me.post(f"{path}/test", status=202)
    delivery = await ended_delivery(me, path)
    assert delivery["status"] == "failed" and "redirect" in delivery["reason"]
    [request] = receiver.requests
    assert is_signed(request, secret) and not is_signed(request, hook["secret"])


@own_deployments
async def test_a_receiver_that_hangs_holds_up_no_other(me, home, lamp, receiver):
    with receiving() as stuck:
        stuck.responding.clear()
        slow, rule = await add_webhook_rule(me, home, lamp, stuck.url)
        await asyncio.gather(*(run_rule(me, rule) for _ in range(6)))
        await stuck.wait_for_requests(1)
        quick = await add_webhook(me, home, receiver.url)
        await me.post(f"/webhooks/{quick['id']}/test")
        await receiver.wait_for_requests(1, timeout=8)
        assert len(stuck.requests) <= 2  # One for each worker.

        await me.patch(f"/webhooks/{slow['id']}", {"enabled": False})
        log = await me.items(f"/webhooks/{slow['id']}/deliveries")
        assert [each["status"] for each in log] == ["cancelled"] * 6
        assert "turned off" in (await run_rule(me, rule))["reason"]


@own_deployments
async def test_an_account_whose_receivers_all_hang_gets_only_its_share(me, neighbour, receiver):
    async def add_hook(person, url):
        hook = await add_webhook(person, await person.add_home(), url)
        return f"/webhooks/{hook['id']}/test"

    with receiving() as stuck:
        stuck.responding.clear()
        # All are made first, since an attempt that hangs makes room for another after 10 s.
        mine = [
            await asyncio.gather(*(add_hook(me, stuck.url) for _ in range(8))) for _ in range(5)
        ]
        theirs = await add_hook(neighbour, receiver.url)
        for some in mine:
            await asyncio.gather(*map(me.post, some))
        await stuck.wait_for_requests(MAX_CONCURRENT_PER_ACCOUNT)
        await neighbour.post(theirs)
        await receiver.wait_for_requests(1, timeout=8)
        assert len(stuck.requests) <= 2 * MAX_CONCURRENT_PER_ACCOUNT  # For each worker.


@own_deployments
async def test_what_a_former_member_set_up_is_turned_off(me, home, receiver):
    leaver, demoted = await join(me, home), await join(me, home)
    for person in (me, leaver, demoted):
        await add_webhook(person, home, receiver.url)
    await me.delete(f"/homes/{home['id']}/members/{leaver.id}")
    await me.patch(f"/homes/{home['id']}/members/{demoted.id}", {"role": "viewer"})
    path = f"/homes/{home['id']}/webhooks"
    assert [each["enabled"] for each in await me.items(path)] == [True, False, False]
    await demoted.get(path, status=403)
    await (await me.with_scope("read")).get(path, status=403)


@own_deployments
async def test_an_address_that_cannot_be_used_is_refused_by_field(me, home, receiver):
    port = receiver.server_port
    for collection, url in (
        ("webhooks", f"ftp://127.0.0.1:{port}/"),
        ("webhooks", f"127.0.0.1:{port}"),
        ("webhooks", f"http://me:secret@127.0.0.1:{port}/"),
        ("ntfy-topics", receiver.url),
        ("ntfy-topics", f"{receiver.url}/two words"),
    ):
        body = {"name": "Bad", "url": url}
        problem = await me.post(f"/homes/{home['id']}/{collection}", body, status=422)
        assert problem["errors"][0]["field"] == "url"
