import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the native cluster needs Linux")

NODE = """
import subprocess, threading
child = subprocess.Popen(["cat"])
threading.Thread(target=child.wait).start()
print(flush=True)
"""


def test_lowering_the_priority_reaches_every_thread_of_a_node_and_nothing_else():
    from smarthome.cluster.throwaway import NICE_BESIDE_LOAD, lower_priority

    own = os.getpriority(os.PRIO_PROCESS, 0)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", NODE], start_new_session=True, **pipes) as node:
        node.stdout.readline()
        running, stopped = (SimpleNamespace(name="web-1", pid=pid) for pid in (node.pid, None))
        lower_priority(SimpleNamespace(status=lambda: [stopped, running]))
        parent = psutil.Process(node.pid)
        threads = [thread for each in (parent, *parent.children()) for thread in each.threads()]
        priorities = [os.getpriority(os.PRIO_PROCESS, thread.id) for thread in threads]
    assert priorities == [min(own + NICE_BESIDE_LOAD, 19)] * 3
    assert os.getpriority(os.PRIO_PROCESS, 0) == own
