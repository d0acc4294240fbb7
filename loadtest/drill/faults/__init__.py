"""The faults. Each happens while the traffic runs, and leaves the cluster whole again."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from loadtest.drill.context import FaultContext

# Longer than a call's deadline, so that whatever the fault strands has time to fail.
DOWN_FOR_S = 6.0

Injector = Callable[[FaultContext], Awaitable[None]]


@dataclass(frozen=True)
class Fault:
    name: str
    inject: Injector
    failures_allowed: tuple[int, ...]
    """The HTTP statuses that may replace a success. 0 stands for no answer."""
    disconnects: tuple[str, ...]
    """The roles whose sockets it may close."""


FAULTS: dict[str, Fault] = {}


def fault(
    name: str, *, failures_allowed: tuple[int, ...] = (), disconnects: tuple[str, ...] = ()
) -> Callable[[Injector], Injector]:
    def register(inject: Injector) -> Injector:
        FAULTS[name] = Fault(name, inject, failures_allowed, disconnects)
        return inject

    return register
