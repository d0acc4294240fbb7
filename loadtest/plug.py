"""A smart plug on a greenlet, for Locust. The asyncio device client cannot run under gevent."""

import random
import time
from collections.abc import Callable
from typing import Any

import gevent
import orjson
import websocket

from loadtest.stats import DEVICE, REPORT_EVERY_S, SLOW_S

# Takes a category, a name, the monotonic time at which it was due, and what went wrong.
Record = Callable[[str, str, float, str | None], None]

# What a lost or garbled connection raises.
_BROKEN = (OSError, websocket.WebSocketException, orjson.JSONDecodeError)


class Plug:
    """Reports on a fixed schedule, answered or not, and confirms commands."""

    def __init__(self, gateway_url: str, token: str, record: Record) -> None:
        self._url = f"{gateway_url}/device"
        self._token = token
        self._record = record
        self._socket = websocket.WebSocket(skip_utf8_validation=True, enable_multithread=False)
        self._greenlet: gevent.Greenlet[[], None] | None = None
        self._on = True
        self._energy = 0.0
        self._last_id = 0
        self._unanswered: dict[int, float] = {}  # report id: when it was due

    def start(self) -> str | None:
        """Connect and get a first report stored. Return what went wrong, if anything."""
        try:
            self._connect()
            self._report(time.monotonic())
            answer = self._receive()
            while "result" not in answer and "error" not in answer:
                answer = self._receive()
        except _BROKEN as error:
            self.stop()
            return f"could not connect: {_describe(error)}"
        self._unanswered.clear()
        if "error" in answer:
            self.stop()
            return f"first report refused: {answer['error'].get('message')}"
        self._greenlet = gevent.spawn(self._run)
        return None

    def stop(self) -> None:
        if self._greenlet is not None:
            self._greenlet.kill()
        self._disconnect()

    def _disconnect(self) -> None:
        self._socket.shutdown()  # type: ignore[no-untyped-call]

    def _connect(self) -> None:
        self._disconnect()
        self._socket = websocket.create_connection(
            self._url,
            timeout=SLOW_S,
            header=[f"Authorization: Bearer {self._token}"],
            suppress_origin=True,
            skip_utf8_validation=True,
            enable_multithread=False,
        )

    def _run(self) -> None:
        while True:
            try:
                if not self._socket.connected:
                    self._connect()
                self._run_session()
            except _BROKEN as error:
                self._record(DEVICE, "socket", time.monotonic(), f"dropped: {_describe(error)}")
                self._unanswered.clear()
                self._disconnect()
                gevent.sleep(random.uniform(1, 3))

    def _run_session(self) -> None:
        next_report = time.monotonic() + random.uniform(0, REPORT_EVERY_S)
        while True:
            now = time.monotonic()
            if now >= next_report:
                self._report(next_report)
                next_report += REPORT_EVERY_S
            for report_id, due in list(self._unanswered.items()):
                if now - due >= SLOW_S:
                    del self._unanswered[report_id]
                    self._record(DEVICE, "report", due, f"no answer in {SLOW_S:g} s")
            wake_at = min([next_report, *(due + SLOW_S for due in self._unanswered.values())])
            self._socket.settimeout(max(wake_at - now, 0.001))
            try:
                self._handle(self._receive())
            except websocket.WebSocketTimeoutException:
                continue

    def _receive(self) -> dict[str, Any]:
        # Pings come back here too, or each would restart the timeout and delay a report.
        opcode, data = self._socket.recv_data(control_frame=True)
        if opcode == websocket.ABNF.OPCODE_CLOSE:
            raise ConnectionError(f"closed with code {int.from_bytes(data[:2])}")
        if opcode != websocket.ABNF.OPCODE_TEXT:
            return {}
        message: dict[str, Any] = orjson.loads(data)
        return message

    def _handle(self, message: dict[str, Any]) -> None:
        if message.get("method") == "set":
            state = message["params"]["state"]
            self._on = state.get("on", self._on)
            self._send({"id": message["id"], "result": {"state": state}})
        elif (due := self._unanswered.pop(message.get("id", 0), None)) is not None:
            problem = f"refused: {message['error'].get('message')}" if "error" in message else None
            self._record(DEVICE, "report", due, problem)

    def _report(self, due: float) -> None:
        power = round(random.uniform(55, 65), 1) if self._on else 0.0
        self._energy += power / 1000 * REPORT_EVERY_S / 3600
        self._last_id += 1
        self._unanswered[self._last_id] = due
        state = {"on": self._on, "power": power, "energy": round(self._energy, 5)}
        self._send({"id": self._last_id, "method": "report", "params": {"state": state}})

    def _send(self, message: dict[str, Any]) -> None:
        self._socket.send(orjson.dumps({"jsonrpc": "2.0", **message}))


def _describe(error: Exception) -> str:
    # A refused handshake's text holds headers, which would make every failure a different one.
    if isinstance(error, websocket.WebSocketBadStatusException):
        return f"HTTP {error.status_code}"
    return str(error) or type(error).__name__
