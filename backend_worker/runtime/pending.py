"""A call that a worker has taken and not yet answered."""

import enum
import functools
import time
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from backend_worker.db.schema import metadata
from backend_worker.runtime.registry import Operation
from smarthome_core import clock
from smarthome_core.bus import wire
from smarthome_core.bus.caller import DEADLINE_S
from smarthome_core.errors import PlatformError
from smarthome_core.messages.base import Call

# Sooner than any caller resends.
DUPLICATES_LIKELY_AFTER_S = 0.5

# Ids of homes, and of homes' rows, that are not named after their table.
_OTHER_NAMES = ("building_id", "template_id", "webhook_id", "topic_id")

Target = tuple[sa.Table, str]
Outcome = bytes | PlatformError
"""A call's result as JSON, or the error that refuses it."""


class Locking(enum.Enum):
    """How a shared transaction treats a home that another transaction has locked."""

    SKIP_LOCKED = enum.auto()
    WAIT = enum.auto()


class Status(enum.Enum):
    OPEN = enum.auto()
    ANSWERED = enum.auto()
    HOME_BUSY = enum.auto()
    NEEDS_OWN_TRANSACTION = enum.auto()


@dataclass(eq=False, slots=True)
class Pending:
    request: wire.Request
    call: Call[Any]
    operation: Operation
    received_at: float = field(default_factory=time.monotonic)
    status: Status = Status.OPEN
    tried: bool = False
    awaits_home: bool = False
    """It has found its home busy, and is still to run in a shared transaction."""
    copies: int = 1
    """How often it has arrived here."""
    throttled: bool = False
    """See `wire.Reply`."""
    client: str = ""
    """Whose turn it takes."""
    user_id: str | None = None
    home_id: str | None = None
    """Known once it has been in a shared transaction."""
    target: Target | None = field(init=False)
    """The row of a home that it is about."""

    def __post_init__(self) -> None:
        name, table = _target_field(type(self.call)) or ("", None)
        row_id = name and getattr(self.call, name)
        self.target = (table, row_id) if table is not None and row_id else None

    @property
    def age_s(self) -> float:
        """Since its request came to the front end."""
        return clock.now() - (self.request.deadline - DEADLINE_S)

    @property
    def may_be_duplicate(self) -> bool:
        """Whether to look for its result first. Any other repeat is caught when it commits."""
        is_old = self.age_s > DUPLICATES_LIKELY_AFTER_S
        return self.tried or self.request.context.key_is_clients or is_old


@functools.cache
def names_a_home(call: type[Call[Any]]) -> bool:
    """Each such call is about a home or a row of one, so its handler has to `authorize` that."""
    required = {name for name, each in call.model_fields.items() if each.is_required()}
    name, table = _target_field(call) or ("", None)
    if table is None or name not in required:
        return not required.isdisjoint(_OTHER_NAMES)
    # A row that need not have a home, such as a queue, is its account's.
    return table.name == "homes" or not table.c.home_id.nullable


@functools.cache
def _target_field(call: type[Call[Any]]) -> tuple[str, sa.Table] | None:
    """The first field of a user's call that is named like `room_id`, for a table of homes' rows."""
    for name in call.model_fields if call.scope else ():
        table = metadata.tables.get(name.removesuffix("_id") + "s")
        is_of_homes = table is not None and (table.name == "homes" or "home_id" in table.c)
        if table is not None and is_of_homes and name.endswith("_id"):
            return name, table
    return None
