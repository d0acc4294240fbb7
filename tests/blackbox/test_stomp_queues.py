"""An account's own queues and topics."""

import asyncio

import pytest
from support.stomp_wire import frame, on_every_gateway, queue_named, sign_in
from support.waiting import eventually

JOBS = "/queue/jobs"


def numbers(count):
    return [str(number) for number in range(count)]


async def test_a_queue_keeps_messages_in_order_until_someone_listens(me):
    sender, receiver, _ = await on_every_gateway(me)
    await sender.send(JOBS, *numbers(1200))
    await sender.do("DISCONNECT")
    assert await sender.read() is None

    await receiver.subscribe(JOBS)
    assert await receiver.bodies(1200) == numbers(1200)
    await receiver.do("DISCONNECT")
    assert (await queue_named(me, "jobs"))["messages"] == 0


async def test_subscribers_on_all_gateways_share_a_queue(me):
    conns = [await each.subscribe(JOBS, "client-individual") for each in await on_every_gateway(me)]
    await conns[0].send(JOBS, *numbers(60))
    await me.until(f"/queues/{(await queue_named(me, 'jobs'))['id']}", unacknowledged=60)

    shares = [[] for _ in conns]

    async def collect(conn, share):
        while True:
            share.append(int((await conn.message()).body))

    collecting = [asyncio.create_task(collect(*each)) for each in zip(conns, shares, strict=True)]
    await eventually(lambda: sum(map(len, shares)) >= 60)
    for task in collecting:
        task.cancel()
    assert sorted(number for share in shares for number in share) == list(range(60))
    assert all(share == sorted(share) for share in shares)
    assert max(map(len, shares)) < 60


async def test_a_topic_reaches_those_subscribed_now_on_all_gateways(me, neighbour):
    conns = await on_every_gateway(me)
    stranger = await (await sign_in(neighbour)).subscribe("/topic/news")
    await conns[0].send("/topic/news", "too early")
    for conn in conns:
        await conn.subscribe("/topic/news")
    await conns[0].send("/topic/news", *numbers(700))
    for conn in conns:
        assert await conn.bodies(700) == numbers(700)

    await stranger.send("/topic/news", "their own")
    assert await stranger.bodies(1) == ["their own"]


async def test_an_individual_ack_settles_one_and_the_rest_return_after_a_cut(me):
    conn = await (await sign_in(me)).subscribe(JOBS, "client-individual")
    await conn.send(JOBS, "a", "b", "c")
    a, b, c = await conn.messages(3)
    assert a["redelivered"] == "false"
    await conn.do("ACK", id=b["ack"])
    conn.drop()

    again = await (await (await sign_in(me)).subscribe(JOBS)).messages(2)
    assert [each["message-id"] for each in again] == [a["message-id"], c["message-id"]]
    assert {(each["redelivered"], each["delivery-count"]) for each in again} == {("true", "2")}


async def test_client_mode_is_cumulative_for_ack_and_nack(me):
    conn = await (await sign_in(me)).subscribe(JOBS, "client")
    await conn.send(JOBS, *"abcde")
    _, b, _, d, _ = await conn.messages(5)
    await conn.do("ACK", id=b["ack"])
    await conn.do("NACK", id=d["ack"])
    assert await conn.bodies(2) == ["c", "d"]

    await conn.do("UNSUBSCRIBE", id=JOBS)
    queue = await queue_named(me, "jobs")
    assert (queue["messages"], queue["unacknowledged"], queue["subscribers"]) == (3, 0, 0)


async def test_prefetch_holds_messages_back(me):
    conn = await sign_in(me)
    await conn.send(JOBS, *"abc")
    await conn.subscribe(JOBS, "client-individual", prefetch_count=1)
    await conn.do("NACK", id=(await conn.message())["ack"])
    again = await conn.message()
    assert again.body == b"a"
    assert (await queue_named(me, "jobs"))["unacknowledged"] == 1
    await conn.do("NACK", id=again["ack"], requeue="false")
    assert await conn.bodies(1) == ["b"]


async def test_only_a_commit_carries_out_a_transaction(me):
    conn = await (await sign_in(me)).subscribe(JOBS, "client-individual")
    await conn.subscribe("/topic/done")
    await conn.send(JOBS, "work")
    work = await conn.message()
    for name, ending in (("first", "ABORT"), ("second", "COMMIT"), ("third", "DISCONNECT")):
        await conn.do("BEGIN", transaction=name)
        await conn.send("/queue/results", name, transaction=name)
        await conn.send("/topic/done", name, transaction=name)
        await conn.do("ACK", id=work["ack"], transaction=name)
        assert (await queue_named(me, "jobs"))["messages"] == (name != "third")
        await conn.do(ending, transaction=name)

    assert [each.body for each in conn.buffered] == [b"second"]
    assert (await queue_named(me, "results"))["messages"] == 1
    assert await (await (await sign_in(me)).subscribe("/queue/results")).bodies(1) == ["second"]


async def test_a_transaction_fails_whole_if_its_subscription_has_ended(me):
    conn = await (await sign_in(me)).subscribe(JOBS, "client")
    await conn.send(JOBS, "work")
    await conn.do("BEGIN", transaction="t")
    await conn.send("/queue/results", "result", transaction="t")
    await conn.do("ACK", id=(await conn.message())["ack"], transaction="t")
    await conn.do("UNSUBSCRIBE", id=JOBS)
    assert (await conn.refused("COMMIT", transaction="t"))["code"] == "subscription_ended"
    assert [(each["name"], each["messages"]) for each in await me.items("/queues")] == [("jobs", 1)]


async def test_what_was_sent_before_hanging_up_is_stored(me):
    conn = await sign_in(me)
    await conn.write(b"".join(frame("SEND", each, destination=JOBS) for each in numbers(3000)))
    conn.stop_sending()
    assert await conn.read() is None
    assert (await queue_named(me, "jobs"))["messages"] == 3000


async def test_owners_list_purge_and_delete_their_queues(me, neighbour):
    conn = await (await sign_in(me)).subscribe(JOBS, "client", prefetch_count=2)
    await conn.send(JOBS, *"abc")
    _, held = await conn.messages(2)
    [queue] = await me.items("/queues")
    path = f"/queues/{queue['id']}"
    expected = {"destination": JOBS, "messages": 3, "unacknowledged": 2, "subscribers": 1}
    assert expected.items() <= queue.items()

    await (await sign_in(neighbour)).send(JOBS, "their own")
    await neighbour.get(path, status=404)
    for each in (path, f"{path}/messages"):
        await neighbour.delete(each, status=404)
        await (await me.with_scope("control")).delete(each, status=403)

    await me.delete(f"{path}/messages", status=204)
    await conn.do("ACK", id=held["ack"])
    await me.until(path, messages=0, unacknowledged=0, bytes=0)
    await conn.send(JOBS, "after")
    assert await conn.bodies(1) == ["after"]

    await me.delete(path, status=204)
    assert (await conn.error())["code"] == "subscription_ended"
    assert await me.items("/queues") == []


@pytest.mark.slow
async def test_a_full_account_refuses_the_sender_and_drops_nothing(me):
    conn, body = await sign_in(me), b"x" * (2**20 - 100)
    for _ in range(64):
        await conn.send(JOBS, body)
    assert (await conn.refused("SEND", body, destination="/queue/other"))["code"] == "queue_full"
    assert [each["messages"] for each in await me.items("/queues")] == [64]

    conn = await (await sign_in(me)).subscribe(JOBS, "client", prefetch_count=1)
    await conn.do("ACK", id=(await conn.message())["ack"])
    await conn.send(JOBS, body)


async def test_the_number_of_queues_is_limited(me):
    conn = await sign_in(me)
    await conn.write(b"".join(frame("SEND", destination=f"/queue/{n}") for n in range(1000)))
    assert (await conn.refused("SEND", destination="/queue/more"))["code"] == "too_many_queues"
    assert len(await me.items("/queues", limit=1000)) == 1000
