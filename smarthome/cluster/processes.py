"""Processes that outlive the launcher, and are found again through a file.

Process ids are reused, so the file also holds the boot and the moment at which the process
started. Nothing is signalled unless all three still match.
"""

import os
import signal
import subprocess
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from smarthome.datadir import write_file

_MAX_LOG_BYTES = 50_000_000


@dataclass(frozen=True)
class Command:
    argv: Sequence[str | Path]
    cwd: Path
    env: dict[str, str] = field(default_factory=dict, repr=False)
    # The user and group to run as, and open files to inherit, where the launcher is root.
    owner: tuple[int, int] | None = None
    pass_fds: tuple[int, ...] = ()
    nice: int = 0

    def popen(self, output: int) -> subprocess.Popen[bytes]:
        # The caller's own settings for these programs are meant for some other installation.
        ours = ("SMARTHOME_", "RABBITMQ_", "ERL_", "PG")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        user, group = self.owner or (None, None)
        return subprocess.Popen(
            self.argv,
            cwd=self.cwd,
            env=inherited | self.env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            user=user,
            group=group,
            extra_groups=[] if self.owner else None,
            pass_fds=self.pass_fds,
            start_new_session=True,
        )

    def run(self, timeout_s: float) -> tuple[bool, str]:
        """Run to the end, and return whether it succeeded and what it printed."""
        with self.popen(subprocess.PIPE) as process:
            try:
                output, _ = process.communicate(timeout=timeout_s)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return False, f"no answer in {timeout_s:g} s"
        return process.returncode == 0, output.decode(errors="replace")


@dataclass(frozen=True)
class Process:
    data_dir: Path
    name: str

    @property
    def log_file(self) -> Path:
        return self.data_dir / "logs" / f"{self.name}.log"

    @property
    def _pid_file(self) -> Path:
        return self.data_dir / "run" / f"{self.name}.pid"

    @property
    def pid(self) -> int | None:
        """The id of the process if it is alive, frozen or not."""
        try:
            pid, identity = self._pid_file.read_text().split(maxsplit=1)
        except (FileNotFoundError, ValueError):
            return None
        return int(pid) if _identity(int(pid)) == identity else None

    def start(self, command: Command) -> None:
        for folder in (self.log_file.parent, self._pid_file.parent):
            folder.mkdir(mode=0o700, exist_ok=True)
        if self.log_file.exists() and self.log_file.stat().st_size > _MAX_LOG_BYTES:
            self.log_file.replace(self.log_file.with_suffix(".log.1"))
        with self.log_file.open("ab") as log, warnings.catch_warnings():
            warnings.simplefilter("ignore", ResourceWarning)  # it is meant to be left running
            pid = command.popen(log.fileno()).pid
        write_file(self._pid_file, f"{pid} {_identity(pid)}")
        if command.nice:
            add_niceness(pid, command.nice)

    def send(self, number: signal.Signals, *, children: bool = False) -> None:
        """Signal the process if it is alive."""
        if (pid := self.pid) is None:
            return
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            for member in [process, *(process.children(recursive=True) if children else [])]:
                with suppress(psutil.NoSuchProcess):
                    member.send_signal(number)

    def kill(self) -> None:
        self.send(signal.SIGKILL, children=True)
        wait_until(lambda: self.pid is None, timeout_s=10)

    def last_log_line(self) -> str:
        with self.log_file.open("rb") as log:
            log.seek(max(0, self.log_file.stat().st_size - 4096))
            return last_line(log.read().decode(errors="replace"))


def add_niceness(pid: int, increment: int) -> None:
    """For a session's leader and its children. A negative one is ignored without CAP_SYS_NICE."""

    def set_for_session() -> bool:
        # Linux may share the CPU by session first. It takes ten such changes a second.
        try:
            Path(f"/proc/{pid}/autogroup").write_text(str(os.getpriority(os.PRIO_PROCESS, pid)))
        except BlockingIOError:
            return False
        return True

    with suppress(OSError, psutil.Error):
        leader = psutil.Process(pid)
        for process in (leader, *leader.children(recursive=True)):
            with suppress(ProcessLookupError, psutil.NoSuchProcess):
                for thread in process.threads():  # On Linux each has a priority of its own.
                    nice = os.getpriority(os.PRIO_PROCESS, thread.id)
                    os.setpriority(os.PRIO_PROCESS, thread.id, nice + increment)
        wait_until(set_for_session, timeout_s=1)


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].strip()[:300] or "no output"


def wait_until(condition: Callable[[], bool], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def _identity(pid: int) -> str | None:
    # In clock ticks since boot, which a change of the wall clock leaves alone.
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, started = fields[0], int(fields[17]), int(fields[19])
    # While other threads are still exiting, the process holds its ports.
    if state == b"Z" and threads == 1:
        with suppress(ChildProcessError):
            os.waitpid(pid, os.WNOHANG)
        return None
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {started}"
