"""Reads the nodes' log files."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path


def read_logs(files: dict[str, Path], *, tail: int | None, follow: bool) -> Iterator[str]:
    """Yield the lines of each file in turn, under the node's name if there are several."""
    with ExitStack() as stack:
        logs = {
            f"{name:<14} | " if len(files) > 1 else "": stack.enter_context(path.open("rb"))
            for name, path in files.items()
            if path.exists()
        }
        while True:
            for label, log in logs.items():
                for line in log if tail is None else deque(log, maxlen=tail):
                    if follow and not line.endswith(b"\n"):
                        log.seek(-len(line), 1)  # still being written
                        break
                    yield label + line.decode(errors="replace").rstrip("\n")
            if not follow:
                return
            tail = None
            time.sleep(0.2)
