"""A household under load: an account, a home, a connected plug, and someone using the app.

locust -f loadtest/locustfile.py -u 500
"""

import random
import secrets
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

import gevent
import geventhttpclient.client
import orjson
from gevent.event import Event
from locust import FastHttpUser, events, task
from locust.env import Environment
from locust.runners import WorkerRunner
from locust.user.task import LOCUST_STATE_WAITING

from loadtest.plug import Plug
from loadtest.stats import SIGN_UP, SLOW_S, THINK_S, WEIGHTS

Json = dict[str, Any]

# geventhttpclient silently repeats these methods when a connection closes without a response,
# even with max_retries=0. That would hide the very failures that this test is for.
geventhttpclient.client.IDEMPOTENT_METHODS = frozenset()


class SignUpFailed(Exception):
    """The failure is already in the statistics."""


class Household(FastHttpUser):
    """Acts every 2-4 s, on a schedule that a slow answer does not move.

    Times are measured from when a request was due. A stall therefore shows in every request that
    it delayed, and not just in the one that met it.
    """

    host = "http://127.0.0.1:8080"
    network_timeout = connection_timeout = 2 * SLOW_S
    insecure = False
    concurrency = 1

    gateway_urls: ClassVar[dict[str, str]] = {}
    before_first_request: ClassVar[Callable[[], object] | None] = None
    """If set, each user waits in it between signing up and using the app."""
    signed_up = 0
    failed_sign_ups = 0

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        self._headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        self._plug: Plug | None = None
        self._due: float | None = None  # None while signing up
        self._on = True

    def on_start(self) -> None:
        # Locust starts each second's users in the same instant, which people do not.
        gevent.sleep(random.random())
        try:
            self._sign_up()
        except SignUpFailed:
            Household.failed_sign_ups += 1
            # Locust would replace a user that stops, and so add sign-ups just when they fail.
            self._state = LOCUST_STATE_WAITING
            Event().wait()
        Household.signed_up += 1
        if wait := Household.before_first_request:
            self.client.client.close()  # HAProxy would close it meanwhile, and nothing is retried.
            wait()
        self._due = time.monotonic()

    def on_stop(self) -> None:
        if self._plug is not None:
            self._plug.stop()

    def wait_time(self) -> float:
        now = time.monotonic()
        self._due = (self._due or now) + random.uniform(*THINK_S)
        return max(0.0, self._due - now)

    def _sign_up(self) -> None:
        account = {
            "email": f"load-{secrets.token_hex(8)}@example.com",
            "password": secrets.token_urlsafe(16),
            "name": "Load test",
        }
        session = self._call("POST", "/auth/register", body=account)
        self._headers["Authorization"] = f"Bearer {session['token']}"
        self._home = self._call("POST", "/homes", body={"name": "Flat"})["id"]
        self._room = self._call("POST", "/homes/{id}/rooms", self._home, {"name": "Kitchen"})["id"]
        body = {"name": "Kettle", "type": "plug", "room_id": self._room}
        device = self._call("POST", "/homes/{id}/devices", self._home, body)
        self._device = device["id"]
        if self.host not in self.gateway_urls:
            self.gateway_urls[self.host] = self._call("GET", "/meta")["gateway_url"]
        self._plug = Plug(self.gateway_urls[self.host], device["token"], self._record)
        started = time.monotonic()
        problem = self._plug.start()
        self._record(SIGN_UP, "connect the device", started, problem)
        if problem:
            raise SignUpFailed

    @task(WEIGHTS["switch_plug"])
    def switch_plug(self) -> None:
        self._on = not self._on
        body = {"set": {"on": self._on}, "wait_s": 4}
        self._call("POST", "/devices/{id}/commands", self._device, body, check=_confirmed)

    @task(WEIGHTS["read_history"])
    def read_history(self) -> None:
        since = datetime.now(UTC) - timedelta(hours=1)
        query = f"?property=power&from={since:%Y-%m-%dT%H:%M:%SZ}"
        self._call("GET", "/devices/{id}/history", self._device, query=query, check=_not_empty)

    @task(WEIGHTS["read_device"])
    def read_device(self) -> None:
        self._call("GET", "/devices/{id}", self._device, check=_online)

    @task(WEIGHTS["list_devices"])
    def list_devices(self) -> None:
        self._call("GET", "/homes/{id}/devices", self._home, check=_not_empty)

    @task(WEIGHTS["list_homes"])
    def list_homes(self) -> None:
        self._call("GET", "/homes", check=_not_empty)

    @task(WEIGHTS["list_rooms"])
    def list_rooms(self) -> None:
        self._call("GET", "/homes/{id}/rooms", self._home, check=_not_empty)

    @task(WEIGHTS["rename_device"])
    def rename_device(self) -> None:
        self._rename("/devices/{id}", self._device)

    @task(WEIGHTS["rename_room"])
    def rename_room(self) -> None:
        self._rename("/rooms/{id}", self._room)

    def _rename(self, route: str, object_id: str) -> None:
        name = f"Name {random.randrange(10**6)}"

        def renamed(answer: Json) -> str | None:
            return None if answer.get("name") == name else "the name did not change"

        self._call("PATCH", route, object_id, {"name": name}, check=renamed)

    def _call(
        self,
        method: str,
        route: str,
        object_id: str = "",
        body: Json | None = None,
        *,
        query: str = "",
        check: Callable[[Json], str | None] | None = None,
    ) -> Json:
        """Make one request, never repeated. A failure during sign-up leaves this user idle."""
        late_s = 0.0 if self._due is None else max(0.0, time.monotonic() - self._due)
        with self.client.request(
            method,
            f"/api/v1{route.format(id=object_id)}{query}",
            name=route,
            data=None if body is None else orjson.dumps(body),  # type: ignore[arg-type]
            headers=self._headers,
            catch_response=True,
        ) as response:
            response.request_meta["response_time"] += late_s * 1000
            if self._due is None:
                response.request_meta["request_type"] = SIGN_UP
            answer, problem = _read(response)
            if problem := problem or (check(answer) if check else None):
                response.failure(problem)
        if problem and self._due is None:
            raise SignUpFailed
        return answer

    def _record(self, request_type: str, name: str, due: float, problem: str | None) -> None:
        self.environment.events.request.fire(
            request_type=request_type,
            name=name,
            response_time=(time.monotonic() - due) * 1000,
            response_length=0,
            exception=problem and RuntimeError(problem),
            context={},
        )


def _read(response: Any) -> tuple[Json, str | None]:
    if not response.status_code:
        return {}, f"no response: {type(response.error).__name__}"
    if not 200 <= response.status_code < 300:
        return {}, f"HTTP {response.status_code}"
    if error := response.request_meta["exception"]:
        return {}, f"incomplete response: {type(error).__name__}"
    try:
        return orjson.loads(response.content), None
    except orjson.JSONDecodeError:
        return {}, "the response is not JSON"


def _confirmed(command: Json) -> str | None:
    status = command.get("status")
    return None if status == "confirmed" else f"the command is {status}, not confirmed"


def _not_empty(page: Json) -> str | None:
    return None if page.get("items") else "the list is empty"


def _online(device: Json) -> str | None:
    return None if device.get("online") else "the connected device is shown offline"


@events.quitting.add_listener  # type: ignore[untyped-decorator]
def fail_an_empty_or_slow_run(environment: Environment, **_: object) -> None:
    """Left alone, Locust exits with 0 after no requests at all, or after very slow ones."""
    total = environment.stats.total
    if not isinstance(environment.runner, WorkerRunner) and (
        total.num_requests == 0 or total.max_response_time >= SLOW_S * 1000
    ):
        environment.process_exit_code = 1
