"""Decorators that declare what a worker does, besides `events.on_event`.

Features are found by importing them.
"""

from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.bus.wire import Context
from smarthome_core.discovery import import_modules
from smarthome_core.errors import Unauthenticated
from smarthome_core.messages.base import Call

C = TypeVar("C", bound=Call[Any])
R = TypeVar("R")


@dataclass(slots=True)
class Request(Generic[C]):
    """A call, and who made it."""

    call: C
    context: Context
    reply_to: str
    deadline: float
    principal: Principal | None = None

    @property
    def user(self) -> Principal:
        if self.principal is None:
            raise Unauthenticated("Sign in first.")
        return self.principal


Handler = Callable[[UnitOfWork, Request[C]], Coroutine[Any, Any, R]]
BatchHandler = Callable[[UnitOfWork, list[Request[C]]], Coroutine[Any, Any, list[R]]]
PeriodicStep = Callable[[UnitOfWork], Awaitable[bool | None]]
BackgroundTask = Callable[[Worker], Coroutine[Any, Any, None]]


@dataclass(frozen=True, eq=False)
class Operation:
    call: type[Call[Any]]
    run: BatchHandler[Any, Any]
    batched: bool


@dataclass(frozen=True)
class PeriodicTask:
    step: PeriodicStep
    every_s: float


OPERATIONS: dict[str, Operation] = {}
PERIODIC_TASKS: list[PeriodicTask] = []
BACKGROUND_TASKS: list[BackgroundTask] = []


def handles(*calls: type[C]) -> Callable[[Handler[C, R]], Handler[C, R]]:
    """Answer one call, all or nothing. Raising a `PlatformError` undoes what it has written."""

    def register(handler: Handler[C, R]) -> Handler[C, R]:
        async def run(work: UnitOfWork, requests: list[Request[C]]) -> list[R]:
            return [await handler(work, request) for request in requests]

        for call in calls:
            _add(Operation(call, run, batched=False))
        return handler

    return register


def handles_many(*calls: type[C]) -> Callable[[BatchHandler[C, R]], BatchHandler[C, R]]:
    """Answer all waiting calls of a kind in one transaction, with a result for each, in order.

    To refuse one call, return a `PlatformError` in its place, having written nothing for it.
    """

    def register(handler: BatchHandler[C, R]) -> BatchHandler[C, R]:
        for call in calls:
            _add(Operation(call, handler, batched=True))
        return handler

    return register


def periodic(*, every_s: float) -> Callable[[PeriodicStep], PeriodicStep]:
    """Run a short transaction now and then, on every worker. Return true to run again at once."""

    def register(step: PeriodicStep) -> PeriodicStep:
        PERIODIC_TASKS.append(PeriodicTask(step, every_s))
        return step

    return register


def background_task(service: BackgroundTask) -> BackgroundTask:
    """Run from a worker's start until it is cancelled. It must outlive database faults itself."""
    BACKGROUND_TASKS.append(service)
    return service


def load_features() -> None:
    list(import_modules("backend_worker", skip=("db",)))


def _add(operation: Operation) -> None:
    name = operation.call.op
    if OPERATIONS.setdefault(name, operation) is not operation:
        raise ValueError(f"Two handlers claim the wire name {name}.")
