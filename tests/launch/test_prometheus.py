"""The alert rules and the dashboard, on a real Prometheus."""

import contextlib
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest
import yaml
from support.deployments import free_ports
from support.waiting import eventually

OPS = Path(__file__).parents[2] / "ops"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not shutil.which("apt-get"), reason="Prometheus is unpacked from apt"),
]


def program(name):
    from smarthome.cluster.tools import from_apt, on_path

    return on_path(name) or from_apt("prometheus", "usr/bin/prometheus").parent / "usr/bin" / name


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "config", OPS / "prometheus/prometheus.yml"),
        ("test", "rules", Path(__file__).with_name("alert_cases.yml")),
    ],
    ids=["config", "rules"],
)
def test_promtool_accepts(arguments):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
async def prometheus(deployment, tmp_path):
    """Scrapes the cluster, and returns a function that answers a query."""
    urls = [node["metrics_url"] for node in deployment.status()["nodes"] if node["metrics_url"]]
    targets = [{"targets": [urlsplit(url).netloc for url in urls]}]
    config = {
        "global": {"scrape_interval": "2s"},
        "scrape_configs": [{"job_name": "cluster", "static_configs": targets}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    address = f"127.0.0.1:{free_ports(1)}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    command = [program("prometheus"), *options, f"--web.listen-address={address}"]

    async def query(expression):
        with contextlib.suppress(httpx.TransportError):
            response = await http.get("/api/v1/query", params={"query": expression})
            if response.status_code != 503:  # It is still starting.
                return response.raise_for_status().json()["data"]["result"]
        return None

    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            async with httpx.AsyncClient(base_url=f"http://{address}", trust_env=False) as http:
                await eventually(lambda: query(f"sum(up) == {len(urls)}"), 90)
                yield query
        finally:
            process.terminate()


@pytest.mark.only_on("cluster")
async def test_every_panel_and_alert_reads_series_that_exist(world, me, lamp, prometheus):
    await world.connect(lamp)
    await me.command(lamp, {"on": True}, wait_s=4)
    dashboard = json.loads((OPS / "grafana/dashboards/smarthome.json").read_text())
    panels = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    rules = (OPS / "prometheus/alerts.yml").read_text()
    series = set(re.findall(r"\b(?:smarthome|haproxy|rabbitmq)_\w+", rules))
    for expression in (*panels, *series):
        if "ALERTS" not in expression:
            asked = expression.replace("$__rate_interval", "1m")
            print(asked)
            await eventually(lambda asked=asked: prometheus(asked))
