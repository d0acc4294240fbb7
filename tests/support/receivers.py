"""A server on loopback that stands where a webhook's receiver or an ntfy server would."""

import contextlib
import errno
import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.deployments import own_share
from support.waiting import eventually

# A deployment goes on retrying what earlier tests left, so no port may come twice, as the
# kernel's would. These lie below those of `deployments.free_ports`.
_PORTS = iter(own_share(range(11_000, 15_000)))


@dataclass
class Received:
    path: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, then 200. It stalls while `responding` is clear."""

    def __init__(self, host):
        super().__init__((host, 0), _Handler)
        self.url = f"http://{host}:{self.server_port}"
        self.requests = []
        self.statuses = []
        self.location = self.retry_after = None
        self.responding = threading.Event()
        self.responding.set()

    def server_bind(self):
        while True:
            self.server_address = (self.server_address[0], next(_PORTS))
            try:
                return super().server_bind()
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise

    def handle_error(self, request, client_address):
        """A sender that gave up is no fault of the receiver."""

    async def wait_for_requests(self, count, **options):
        await eventually(lambda: len(self.requests) >= count, **options)
        return self.requests


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(Received(self.path, self.headers, body))
        self.server.responding.wait(60)
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        if self.server.location:
            self.send_header("Location", self.server.location)
        if self.server.retry_after:
            self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def receiving(host="127.0.0.1"):
    with Receiver(host) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.responding.set()
            server.shutdown()


async def add_webhook(me, home, url, name="Hook"):
    return await me.post(f"/homes/{home['id']}/webhooks", {"name": name, "url": url}, status=201)


async def add_rule(me, home, device, *actions):
    """An automation that takes these actions when the device is switched on."""
    trigger = {"type": "state", "device_id": device["id"], "property": "on", "equals": True}
    rule = {"name": "Lamp on", "triggers": [trigger], "actions": list(actions)}
    return await me.post(f"/homes/{home['id']}/automations", rule, status=201)


async def run_rule(me, rule):
    return await me.post(f"/automations/{rule['id']}/runs")


async def ended_delivery(me, path):
    """Wait until the newest delivery of a webhook or topic has ended, and return it."""

    async def newest_ended():
        log = await me.items(f"{path}/deliveries")
        return log and log[0]["status"] != "pending" and log[0]

    return await eventually(newest_ended)
