"""The faults. Each happens while the traffic runs, and leaves the cluster whole again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from loadtest.drill.site import Site

# Longer than a call's deadline, so that whatever the fault strands has time to fail.
DOWN_FOR_S = 6.0

Cause = Callable[[Site], Awaitable[None]]


@dataclass(frozen=True)
class Fault:
    name: str
    cause: Cause
    failures_allowed: tuple[int, ...]
    """The HTTP statuses that may replace a success. 0 stands for no answer."""
    disconnects: tuple[str, ...]
    """The roles whose sockets it may close."""


FAULTS: dict[str, Fault] = {}


def fault(
    name: str, *, failures_allowed: tuple[int, ...] = (), disconnects: tuple[str, ...] = ()
) -> Callable[[Cause], Cause]:
    def register(cause: Cause) -> Cause:
        FAULTS[name] = Fault(name, cause, failures_allowed, disconnects)
        return cause

    return register
