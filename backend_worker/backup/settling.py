"""Ends what was under way when a backup was made. The world has moved on since then."""

import sqlalchemy as sa

from backend_worker.admin.tables import nodes
from backend_worker.commands.tables import commands
from backend_worker.devices.tables import devices
from backend_worker.notifications.outbox import cancellation

REASON = "The system was restored from a backup."


def settle(connection: sa.Connection, now: float) -> None:
    for statement in (*_commands(now), *_sessions(), cancellation(REASON)):
        connection.execute(statement)


def _commands(now: float) -> list[sa.Update]:
    ending = commands.update().values(reason=REASON, finished_at=now, due_at=None, waiter=None)
    # A device drops a command whose `seq` is below one that it has seen, and it may have seen any
    # number since the backup, also from an earlier restore of it. None has had one a millisecond.
    beyond_any_seen = int(now * 1000)
    return [
        ending.where(commands.c.status == "queued").values(status="cancelled"),
        ending.where(commands.c.status == "sent").values(status="unconfirmed"),
        devices.update()
        .where(devices.c.command_count < beyond_any_seen)
        .values(command_count=beyond_any_seen),
    ]


def _sessions() -> list[sa.Update | sa.Delete]:
    """Offline without an event, so that no rule takes the restore for a device's fault."""
    detached = {"session_id": None, "gateway_id": None, "gateway_key": None}
    return [devices.update().values(online=False, **detached), nodes.delete()]
