"""Who is served first and who is refused, when a worker has more calls than room."""

from types import SimpleNamespace

import pytest

from backend_worker.runtime import fair_queue, lanes
from backend_worker.runtime.fair_queue import FairQueue, Limits
from backend_worker.runtime.pending import Pending
from backend_worker.runtime.registry import Operation
from smarthome_core.bus.wire import NULL, Context, Request
from smarthome_core.messages.base import Call

NOW = 1000.0


class Ping(Call[None]):
    pass


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    """Or a pause of the machine would add to the calls' ages."""
    monkeypatch.setattr(fair_queue, "time", SimpleNamespace(monotonic=lambda: NOW))


def queue_of(limits, *calls, batched=True):
    """Each call is its name, whose first letter is its client's, and its age."""
    shed = []
    queue = FairQueue(limits, lambda pending: shed.append(pending.request.id))
    for name, age_s in calls:
        request = Request(name, "Ping", NULL, Context(), 0, "web")
        operation = Operation(Ping, None, batched)
        queue.put(Pending(request, Ping(), operation, NOW - age_s, client=name[0]))
    return queue, shed


def names(batch):
    return [pending.request.id for pending in batch]


def test_without_a_backlog_the_oldest_goes_first():
    queue, shed = queue_of(Limits(wait_s=60), ("a", 3), ("b", 2), ("c", 1))

    assert [names(queue.take()) for _ in range(3)] == [["a"], ["b"], ["c"]]
    assert shed == []


def test_in_a_backlog_the_overdue_are_refused_and_the_newest_goes_first():
    queue, shed = queue_of(Limits(wait_s=60), ("a", 80), ("b", 70), ("c", 2), ("d", 1))

    assert [names(queue.take()) for _ in range(3)] == [["a"], ["d"], ["c"]]
    assert shed == ["b"]


def test_a_quiet_client_passes_one_that_floods():
    flood = [(f"a{n}", 0.1) for n in range(100)]
    queue, _ = queue_of(Limits(batch_weight=10), *flood, ("b", 0))

    assert "b" in names(queue.take())


def test_a_quiet_client_passes_older_slow_calls_of_two_busy_ones():
    busy = [(f"{client}{n}", 2) for n in range(24) for client in "ab"]
    queue, shed = queue_of(lanes.SLOW.limits["rpc"], *busy, ("c", 0), batched=False)

    served = []
    for _ in range(8):
        served += (batch := queue.take())
        queue.release(*batch)

    assert ("c" in names(served), shed) == (True, [])


def test_a_full_queue_refuses_the_client_that_filled_it():
    queue, shed = queue_of(Limits(waiting=3), ("a1", 0), ("a2", 0), ("a3", 0), ("b", 0))

    assert (shed, len(queue)) == (["a3"], 3)


def test_a_client_runs_only_so_many_plain_calls_at_once():
    limits = Limits(batch_weight=10, per_client=1)
    queue, _ = queue_of(limits, ("a1", 2), ("a2", 1), ("b", 0), batched=False)

    first = queue.take()
    assert (names(first), queue.take()) == (["a1", "b"], [])
    queue.release(first[0])
    [second] = queue.take()
    assert (second.request.id, second.throttled, first[0].throttled) == ("a2", True, False)
