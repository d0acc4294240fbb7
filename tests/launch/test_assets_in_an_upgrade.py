"""ops/haproxy.cfg in front of stand-ins for web replicas of two releases."""

import asyncio
import contextlib
import functools
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from support.waiting import eventually
from whitebox.ports import free_public_ports

from smarthome.cluster import haproxy
from smarthome.cluster.layout import WEB, Port, claim_layout
from smarthome.cluster.plan import Plan


@contextlib.contextmanager
def replica(address, folder, asset):
    (folder / "assets").mkdir()
    (folder / "assets" / asset).write_text(asset)
    (folder / "healthz").touch()
    handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(address, handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the native cluster needs Linux")
async def test_each_file_is_found_on_a_replica_that_has_it(tmp_path):
    public = free_public_ports()
    with claim_layout(public) as layout, contextlib.ExitStack() as stack:
        plan = Plan(tmp_path, public, layout, {})
        for name, asset in zip(WEB, ("old.js", "old.js", "new.js"), strict=True):
            address = layout.ip(name), layout.port(Port.HTTP)
            stack.enter_context(replica(address, plan.folder(name), asset))
        proxy = stack.enter_context(haproxy.command(plan).popen(subprocess.DEVNULL))
        stack.callback(proxy.kill)
        async with httpx.AsyncClient(base_url=public.url, trust_env=False) as http:

            async def is_up():
                with contextlib.suppress(httpx.TransportError):
                    return (await http.get("/healthz")).is_success

            await eventually(is_up)
            for name in ["new.js"] * 3 + ["old.js"] * 3:
                assert (await http.get(f"/assets/{name}")).text == name
            together = await asyncio.gather(*(http.get("/assets/new.js") for _ in range(4)))
            assert [each.status_code for each in together] == [200] * 4
            assert (await http.get("/assets/gone.js")).status_code == 404
