"""The bus's own rules, on the broker that runs inside a process."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from msgspec import Raw
from support.waiting import eventually

from smarthome_core import clock
from smarthome_core.bus import batcher, caller, topology, wire
from smarthome_core.bus.concurrency_limit import MAX_CALLS, MIN_CALLS, TARGET_S, ConcurrencyLimit
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.errors import NotFound, Unavailable, overloaded
from smarthome_core.messages.base import Call
from smarthome_core.tasks import Tasks


class Double(Call[int]):
    resend_after_s = 0.05
    number: int


class Patient(Double):
    resend_after_s = 3600


def number_in(request):
    return Double.model_validate_json(bytes(request.body)).number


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
            if (number := number_in(request)) < 0:
                self.refuse(request, NotFound("No such number."))
            else:
                self.answer(request, 2 * number)

    def answer(self, request, result):
        self.worker.reply(request, wire.Reply(request.id, Raw(b"%d" % result)))

    def refuse(self, request, error):
        self.worker.reply(request, wire.Reply(request.id, failure=error.as_failure().model_dump()))

    def call(self, number):
        return self.front.caller.call(Double(number=number))


@pytest.fixture
async def pair():
    pair = Pair()
    async with Tasks() as tasks:
        tasks.spawn(pair.front.run())
        tasks.spawn(pair.worker.run())
        yield pair


@pytest.fixture
def timers(pair, monkeypatch):
    """Calls are resent and expire only when the test moves `now`, however slow the machine is."""

    async def advance(seconds):
        timers.now += seconds
        await eventually(lambda: pair.front.caller._watched_at == timers.now)

    timers = SimpleNamespace(now=time.monotonic(), advance=advance)
    monkeypatch.setattr(caller, "time", SimpleNamespace(monotonic=lambda: timers.now))
    return timers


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
    assert all(number_in(request) == 1 for each in pair.messages for request in each)

    pair.answering = True
    assert await pair.front.caller.call_with_retry(Double(number=3)) == 6
    assert await pair.call(4) == 8


async def test_time_spent_before_a_call_comes_off_its_deadline(pair, timers):
    await pair.front.caller.call_for_client(Double(number=1), wire.Context(), waited_s=4)

    assert pair.messages[0][0].deadline <= clock.now() + caller.DEADLINE_S - 4


async def test_requests_that_waited_out_a_freeze_are_not_carried_out(pair, timers):
    def request():
        return pair.front.caller.call_for_client(Double(number=1), wire.Context(), waited_s=0)

    await request()
    timers.now += caller.FROZEN_AFTER_S + 1
    for _before_and_after_it_has_noticed in range(2):
        with pytest.raises(Unavailable):
            await request()
        await eventually(lambda: pair.front.caller._refuses_until)
    assert len(pair.messages) == 1


async def test_calls_past_the_bound_are_refused_at_once(pair):
    pair.answering = False
    async with Tasks() as tasks:
        for number in range(MAX_CALLS):
            tasks.spawn(pair.call(number))
        await eventually(lambda: pair.messages)
        with pytest.raises(Unavailable) as refusal:
            await pair.call(0)

    assert refusal.value.code == "overloaded"


async def test_a_call_is_not_refused_while_another_copy_of_it_may_still_commit(pair):
    pair.answering = False
    answer = asyncio.ensure_future(pair.call(21))
    await eventually(lambda: len(pair.messages) > 1)
    pair.refuse(pair.messages[0][0], overloaded())
    pair.answer(pair.messages[1][0], 42)

    assert await answer == 42


async def test_a_call_that_was_shed_is_not_sent_again(pair, timers):
    pair.answering = False
    answer = asyncio.ensure_future(pair.call(21))
    await eventually(lambda: pair.messages)
    await timers.advance(Double.resend_after_s)
    await eventually(lambda: len(pair.messages) == 2)
    pair.refuse(pair.messages[1][0], overloaded())
    [pending] = pair.front.caller._pending.values()
    await eventually(lambda: pending.copies == 1)

    await timers.advance(caller.RESEND_EVERY_S)
    await timers.advance(caller.DEADLINE_S)
    with pytest.raises(Unavailable):
        await answer
    assert len(pair.messages) == 2


async def test_a_call_that_waited_behind_its_own_account_does_not_move_the_limit(pair, monkeypatch):
    recorded = []
    monkeypatch.setattr(pair.front.caller.limit, "record", lambda *sample: recorded.append(sample))
    pair.answering = False
    answers = asyncio.gather(*(pair.front.caller.call(Patient(number=n)) for n in (1, 2)))
    await eventually(lambda: pair.messages)
    for request, throttled in zip(pair.messages[0], (False, True), strict=True):
        pair.worker.reply(request, wire.Reply(request.id, Raw(b"0"), throttled=throttled))
    await answers

    assert len(recorded) == 1


async def test_an_early_reply_shortens_the_hold_on_the_next_call(pair, monkeypatch):
    monkeypatch.setattr(batcher, "MAX_HOLD_S", 3600)
    pair.front.caller.limit.record(time.monotonic(), 0.2)
    pair.front.caller.limit.adjust(time.monotonic())

    assert [await pair.front.caller.call(Patient(number=n)) for n in (1, 2)] == [2, 4]


async def test_a_call_that_a_worker_has_is_not_sent_again(pair, timers):
    pair.answering = False
    async with Tasks() as tasks:
        tasks.spawn(pair.call(1))
        tasks.spawn(pair.call(2))
        await eventually(lambda: pair.messages)
        pair.front.caller.postpone_resends(
            caller.InProgress(ids=[next(iter(pair.front.caller._pending))])
        )
        await timers.advance(Double.resend_after_s)
        await eventually(lambda: len(pair.messages) > 1)

    assert [number_in(request) for request in pair.messages[1]] == [2]


def test_the_limit_falls_to_what_is_answered_in_time_and_grows_back():
    limit = ConcurrencyLimit()

    def run(start, seconds, per_s, latency_s):
        for tick in range(10 * start, 10 * (start + seconds)):
            for _ in range(per_s // 10):
                limit.record(tick / 10 - 0.05, latency_s)
            limit.adjust(tick / 10)
        return limit.calls

    assert run(0, 2, per_s=600, latency_s=0.05) == MAX_CALLS
    assert run(2, 1, per_s=600, latency_s=1) == pytest.approx(600 * TARGET_S)
    assert run(3, 2, per_s=50, latency_s=1) == pytest.approx(600 * TARGET_S), "only a stall"
    assert run(5, 5, per_s=50, latency_s=1) == MIN_CALLS
    assert run(10, 11, per_s=300, latency_s=0.05) == MAX_CALLS
    assert run(21, 5, per_s=0, latency_s=0) == MAX_CALLS, "calls wait out a failover"


async def test_a_message_in_another_format_harms_no_call(pair):
    for route in (topology.RPC.route, pair.front.inbox.route):
        await pair.front.transport.publish(route, b'[{"kind": "request"')

    assert await pair.call(5) == 10
