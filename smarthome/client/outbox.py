"""The device's requests that the cloud has not answered yet. No I/O happens here."""

import asyncio
import heapq
import itertools
import time
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from smarthome.client.clock import CloudClock
from smarthome.client.errors import BufferFull, ClientError, Closed

WhenFull = Literal["wait", "drop_oldest"]


@dataclass(slots=True)
class _Request:
    message: dict[str, Any]
    answer: asyncio.Future[Any]
    # The monotonic time of a request that was made before the cloud's time was known.
    unstamped_since: float | None = None


class Outbox:
    """Holds up to `size` requests until each is answered, and hands them out oldest first.

    Declarations say how things are, and not what happened. So only the newest on each subject is
    kept, none is ever dropped for room, and all go out again at the start of every connection.
    """

    def __init__(self, clock: CloudClock, size: int, when_full: WhenFull) -> None:
        if size < 1:
            raise ValueError("The buffer must hold at least one report.")
        self._clock = clock
        self._size = size
        self._when_full = when_full
        self._ids = itertools.count(1)
        self._requests: dict[int, _Request] = {}
        self._unsent: list[int] = []  # a heap of ids
        self._declarations: dict[int, _Request] = {}
        self._subjects: dict[str, int] = {}
        self._undeclared: dict[int, None] = {}  # an ordered set of ids
        self._has_unsent = asyncio.Event()
        self._shrunk = asyncio.Event()
        self._lock = asyncio.Lock()
        self._closed: Closed | None = None

    def __len__(self) -> int:
        return len(self._requests)

    async def add(
        self, method: str, params: dict[str, Any], *, stamp: bool = False
    ) -> asyncio.Future[Any]:
        """Queue a request and return the future of its result. `stamp` adds the time as `ts`."""
        # Locks are fair, so callers that wait for room keep their order.
        async with self._lock:
            made_at = time.monotonic()
            if stamp and self._clock.is_set:
                params["ts"] = self._clock.stamp()
            await self._make_room()
            request_id, request = self._request(method, params)
            if stamp and "ts" not in params:
                if self._clock.is_set:
                    params["ts"] = self._clock.stamp(made_at)
                else:
                    request.unstamped_since = made_at
            self._requests[request_id] = request
            self.send_again(request_id)
            return request.answer

    def declare(self, subject: str, method: str, params: dict[str, Any]) -> asyncio.Future[Any]:
        """Return the future of the result of this declaration, or of one that replaces it."""
        if self._closed is not None:
            raise self._closed
        request_id, request = self._request(method, params)
        if (replaced := self._withdraw(subject)) and not replaced.answer.done():
            request.answer = replaced.answer
        self._subjects[subject], self._declarations[request_id] = request_id, request
        self.send_again(request_id)
        return request.answer

    def retract(self, subject: str) -> None:
        if request := self._withdraw(subject):
            request.answer.cancel()
            self._shrunk.set()

    def _withdraw(self, subject: str) -> _Request | None:
        request_id = self._subjects.pop(subject, 0)
        self._undeclared.pop(request_id, None)
        return self._declarations.pop(request_id, None)

    def _request(self, method: str, params: dict[str, Any]) -> tuple[int, _Request]:
        request_id = next(self._ids)
        message = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
        return request_id, _Request(message, asyncio.get_running_loop().create_future())

    async def _make_room(self) -> None:
        while self._closed is None and len(self._requests) >= self._size:
            if self._when_full == "drop_oldest":
                self.fail(next(iter(self._requests)), BufferFull("The buffer was full."))
            else:
                self._shrunk.clear()
                await self._shrunk.wait()
        if self._closed is not None:
            raise self._closed

    def rewind(self) -> None:
        """Start over for a new connection, once its `hello` has set the clock."""
        self._unsent = list(self._requests)
        self._undeclared = dict.fromkeys(self._declarations)
        self._has_unsent.set()
        for request in self._requests.values():
            if request.unstamped_since is not None:
                request.message["params"]["ts"] = self._clock.stamp(request.unstamped_since)
                request.unstamped_since = None

    def send_again(self, request_id: int) -> None:
        if request_id in self._requests:
            heapq.heappush(self._unsent, request_id)
        elif request_id in self._declarations:
            self._undeclared[request_id] = None
        self._has_unsent.set()

    async def wait_for_unsent(self) -> None:
        while not (self._unsent or self._undeclared):
            self._has_unsent.clear()
            await self._has_unsent.wait()

    def take_unsent(self) -> bytes | None:
        if self._undeclared:
            del self._undeclared[request_id := next(iter(self._undeclared))]
            return orjson.dumps(self._declarations[request_id].message)
        while self._unsent:
            if request := self._requests.get(heapq.heappop(self._unsent)):
                return orjson.dumps(request.message)
        return None

    def succeed(self, request_id: int, result: Any) -> None:
        if (answer := self._remove(request_id)) is not None:
            answer.set_result(result)

    def fail(self, request_id: int, error: ClientError) -> None:
        if (answer := self._remove(request_id)) is not None:
            answer.set_exception(error)
            # Callers need not await their future, so keep asyncio from complaining about it.
            answer.exception()

    def _remove(self, request_id: int) -> asyncio.Future[Any] | None:
        request = self._requests.pop(request_id, None) or self._declarations.get(request_id)
        if self._unsent and self._unsent[0] == request_id:
            heapq.heappop(self._unsent)
        self._shrunk.set()
        return None if request is None or request.answer.done() else request.answer

    async def drained(self) -> None:
        while self._requests or not all(each.answer.done() for each in self._declarations.values()):
            self._shrunk.clear()
            await self._shrunk.wait()
        if self._closed is not None:
            raise self._closed

    def close(self, reason: Closed) -> None:
        self._closed = reason
        for request_id in [*self._requests, *self._declarations]:
            self.fail(request_id, reason)
