"""The cloud's requests to the device: each is acted on once, however often it arrives."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import orjson

from smarthome.client.errors import Refused

log = logging.getLogger("smarthome.client")

# A handler returns the result, or None to leave the request unanswered.
Handler = Callable[[dict[str, Any]], Awaitable[dict[str, Any] | None]]

REMEMBERED_ANSWERS = 256  # beyond this the oldest is forgotten; its `seq` still stops a repeat
MOST_RUNNING = 256  # beyond this a request is ignored; the cloud sends it again

_REFUSED = -32000
_METHOD_NOT_FOUND = -32601
_INTERNAL_ERROR = -32603


class Inbox:
    """Outlives connections, so an answer that was lost with one is repeated on the next."""

    def __init__(
        self, handlers: Mapping[str, Handler], send: Callable[[bytes], Awaitable[None]]
    ) -> None:
        self._handlers = handlers
        self._send = send
        self._answers: dict[str | int, bytes] = {}
        self._running: dict[str | int, asyncio.Task[None]] = {}

    def receive(self, request_id: str | int, method: str, params: dict[str, Any]) -> None:
        """Answer in a task, so that a handler can wait for a report of its own."""
        if request_id in self._running or len(self._running) >= MOST_RUNNING:
            return
        task = asyncio.create_task(self._respond(request_id, method, params))
        self._running[request_id] = task
        task.add_done_callback(lambda _: self._running.pop(request_id))

    async def _respond(self, request_id: str | int, method: str, params: dict[str, Any]) -> None:
        if request_id not in self._answers:
            outcome = await self._call_handler(method, params)
            if outcome is None:
                return
            self._answers[request_id] = orjson.dumps(
                {"jsonrpc": "2.0", "id": request_id, **outcome}
            )
            if len(self._answers) > REMEMBERED_ANSWERS:
                del self._answers[next(iter(self._answers))]
        await self._send(self._answers[request_id])

    async def _call_handler(self, method: str, params: dict[str, Any]) -> dict[str, Any] | None:
        if method not in self._handlers:
            return _error(_METHOD_NOT_FOUND, "The device does not know this method.")
        try:
            result = await self._handlers[method](params)
        except Refused as refusal:
            return _error(_REFUSED, str(refusal) or "The device refused.")
        except Exception:
            log.exception("The handler of %r failed.", method)
            return _error(_INTERNAL_ERROR, "The device failed while carrying this out.")
        return None if result is None else {"result": result}

    async def close(self) -> None:
        tasks = [task for task in self._running.values() if task is not asyncio.current_task()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def _error(code: int, message: str) -> dict[str, Any]:
    return {"error": {"code": code, "message": message}}
