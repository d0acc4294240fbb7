"""The bus's own rules, on the broker that runs inside a process."""

import asyncio
import time

import pytest
from support.waiting import eventually

from smarthome_core.bus import caller, topology, wire
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.errors import NotFound, Unavailable
from smarthome_core.messages.base import Call
from smarthome_core.tasks import Tasks


class Double(Call[int]):
    resend_after_s = 0.05
    number: int


class Pair:
    """A front end, and a worker that answers only when told to."""

    def __init__(self):
        broker = MemoryBroker()
        self.front = Bus(broker.transport(), topology.front_end_inbox("127.0.0.11"))
        self.worker = Bus(broker.transport(), topology.worker_inbox("127.0.0.31"))
        self.worker.serve(topology.RPC, self._take, prefetch=1)
        self.messages = []
        self.answering = True

    async def _take(self, requests):
        self.messages.append(requests)
        for request in requests if self.answering else ():
            number = request.body["number"]
            failure = NotFound("No such number.").as_failure() if number < 0 else None
            self.worker.reply(request, wire.Reply(request.id, 2 * number, failure))

    def call(self, number):
        return self.front.caller.call(Double(number=number))


@pytest.fixture
async def pair():
    pair = Pair()
    async with Tasks() as tasks:
        tasks.spawn(pair.front.run())
        tasks.spawn(pair.worker.run())
        yield pair


async def test_calls_made_together_share_a_message_and_fail_apart(pair):
    results = await asyncio.gather(*map(pair.call, [1, -1, 3]), return_exceptions=True)

    assert len(pair.messages[0]) == 3
    assert (results[0], results[1].kind, results[2]) == (2, "not_found", 6)


async def test_a_lost_call_is_sent_again_under_its_id(pair):
    pair.answering = False
    answer = asyncio.ensure_future(pair.call(21))
    await eventually(lambda: pair.messages)
    pair.answering = True

    assert await answer == 42
    assert len(pair.messages) > 1
    assert len({request.id for message in pair.messages for request in message}) == 1


async def test_after_one_silent_deadline_calls_are_refused_unsent_until_an_answer(
    pair, monkeypatch
):
    pair.answering = False
    with monkeypatch.context() as patched:
        patched.setattr(caller, "DEADLINE_S", 0.2)
        with pytest.raises(Unavailable, match="outcome is unknown"):
            await pair.call(1)
    with pytest.raises(Unavailable, match="not reachable"):
        await pair.call(2)
    assert all(request.body["number"] == 1 for each in pair.messages for request in each)

    pair.answering = True
    assert await pair.front.caller.call_with_retry(Double(number=3)) == 6
    assert await pair.call(4) == 8


async def test_time_spent_before_a_call_comes_off_its_deadline(pair):
    await pair.front.caller.call(Double(number=1), waited_s=4)

    assert pair.messages[0][0].deadline <= time.time() + caller.DEADLINE_S - 4


async def test_calls_past_the_bound_are_refused_at_once(pair):
    pair.answering = False
    async with Tasks() as tasks:
        for number in range(caller.MAX_PENDING_CALLS):
            tasks.spawn(pair.call(number))
        await eventually(lambda: pair.messages)
        with pytest.raises(Unavailable) as refusal:
            await pair.call(0)

    assert refusal.value.code == "overloaded"


async def test_a_message_in_another_format_harms_no_call(pair):
    for route in (topology.RPC.route, pair.front.inbox.route):
        await pair.front.transport.publish(route, b'[{"kind": "request"')

    assert await pair.call(5) == 10
