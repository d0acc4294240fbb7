"""The folder in which a deployment keeps everything: its database, secrets and logs."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from smarthome.errors import CommandError

Deployment = Literal["embedded", "cluster"]


def default_data_dir(deployment: Deployment) -> Path:
    data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share"
    return Path(data_home) / "smarthome" / deployment


def write_file(path: Path, text: str, mode: int = 0o600) -> None:
    """Replace a file in one step, so that neither a reader nor a power cut finds half of it."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    with temporary.open("w", encoding="utf-8") as file:
        temporary.chmod(mode)
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


@contextmanager
def locked(data_dir: Path, wait_s: float = 0) -> Iterator[None]:
    """Create the folder and keep other launchers out. The lock dies with its process."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite's is the only file lock in the standard library that works on every system.
        lock = sqlite3.connect(data_dir / "lock", timeout=wait_s, isolation_level=None)
    except (OSError, sqlite3.OperationalError) as error:
        raise CommandError(
            f"Cannot keep data in {data_dir} ({error}). Choose another folder with --data-dir."
        ) from None
    with closing(lock):
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise CommandError(
                f"Another smarthome is using {data_dir}. Stop it, or choose another --data-dir."
            ) from None
        yield
