"""A cluster that lasts for one job.

`python -m smarthome.cluster.throwaway COMMAND...` runs `COMMAND --url URL` against one.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from smarthome.cluster.launcher import Cluster
from smarthome.errors import CommandError
from smarthome.host import PublicPorts

LOWEST_PRIORITY = 19


@contextmanager
def throwaway_cluster(variables: Mapping[str, str] | None = None) -> Iterator[Cluster]:
    """Start a cluster on free ports. It is stopped and its data deleted on the way out."""
    with tempfile.TemporaryDirectory(prefix="smarthome-") as folder:
        cluster = Cluster(Path(folder))
        cluster.up(PublicPorts.any_free(), variables=variables)
        try:
            yield cluster
        finally:
            cluster.down()


def lower_priority(cluster: Cluster) -> None:
    """Let a load generator on this machine take the CPU that it needs.

    As one process among twelve busy ones it would fall behind, and report its own delay as theirs.
    """
    for pid in filter(None, (node.pid for node in cluster.status())):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                for thread in process.threads():  # On Linux each has a priority of its own.
                    os.setpriority(os.PRIO_PROCESS, thread.id, LOWEST_PRIORITY)
        # So has each session, where the kernel groups by them. It allows ten changes a second.
        if (session := Path(f"/proc/{pid}/autogroup")).exists():
            session.write_text(str(LOWEST_PRIORITY), encoding="ascii")
            time.sleep(0.11)


def main(command: list[str]) -> int | str:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting a cluster for this run", flush=True)
    try:
        with throwaway_cluster() as cluster:
            lower_priority(cluster)
            return subprocess.call([*command, "--url", cluster.plan.public.url])
    except CommandError as error:
        return f"smarthome: {error}"
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
