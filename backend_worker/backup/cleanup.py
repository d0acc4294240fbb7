"""Ends what was under way when a backup was made. The world has moved on since then."""

import sqlalchemy as sa

from backend_worker.automations.rule_index import RUN, Rule
from backend_worker.automations.schedule import Place, Schedule, next_due
from backend_worker.db.tables.automations import automation_runs, automation_timers, automations
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.factors import challenges
from backend_worker.db.tables.history import readings
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.mqtt import mqtt_sessions
from backend_worker.db.tables.queues import owed_replies
from backend_worker.db.tables.rollouts import rollouts
from backend_worker.db.tables.runtime import clock_offset, nodes
from backend_worker.db.tables.units import units
from backend_worker.notifications.outbox import cancellation
from backend_worker.readings.marks import mark_rows

REASON = "The system was restored from a backup."

_CONNECTED = devices.c.online & ~devices.c.virtual


def clean_up(connection: sa.Connection, made_at: float, now: float) -> None:
    # Nothing is known of the time since, so no value holds through it.
    online = connection.scalars(sa.select(devices.c.id).where(_CONNECTED))
    if marks := mark_rows((device_id, made_at, "offline") for device_id in online):
        connection.execute(readings.insert(), marks)
    for statement in (
        *_commands(now),
        *_sessions(now),
        *_rollouts(now),
        cancellation(REASON),
        clock_offset.delete(),
        challenges.delete(),
    ):
        connection.execute(statement)
    _clean_up_automations(connection, now)
    connection.execute(homes.update().values(alerts_due_at=now, mqtt_stamp=None, watchers=None))


def _commands(now: float) -> list[sa.Update | sa.Delete]:
    ending = commands.update().values(reason=REASON, finished_at=now, due_at=None, waiter=None)
    # A device drops a command whose `seq` is below one that it has seen, and it may have seen any
    # number since the backup, also from an earlier restore of it. None has had one a millisecond.
    beyond_any_seen = int(now * 1000)
    return [
        ending.where(commands.c.status == "queued").values(status="cancelled"),
        ending.where(commands.c.status == "sent").values(status="unconfirmed"),
        *(
            table.update()
            .where(table.c.command_count < beyond_any_seen)
            .values(command_count=beyond_any_seen)
            for table in (devices, units)
        ),
        owed_replies.delete(),
    ]


def _sessions(now: float) -> list[sa.Update | sa.Delete]:
    """Offline without an event, so that no rule takes the restore for a device's fault."""
    detached = {"session_id": None, "gateway_id": None, "gateway_key": None}
    offline = devices.update().where(_CONNECTED).values(online=False, offline_since=now)
    # What their queues held may have been delivered since. A client learns that its session is new.
    return [offline, devices.update().values(**detached), nodes.delete(), mqtt_sessions.delete()]


def _rollouts(now: float) -> list[sa.Update]:
    """An image may have turned out bad since, so none is offered until its maker says so."""
    change = rollouts.update().values(due_at=now)
    return [
        change.where(rollouts.c.status == "running").values(status="paused", reason=REASON),
        change.where(rollouts.c.status == "finished").values(is_latest=False),
    ]


def _clean_up_automations(connection: sa.Connection, now: float) -> None:
    """Any timer may have fired since the backup. Only schedules stay, from their next time on."""
    waiting = automation_runs.update().where(automation_runs.c.status == "waiting")
    connection.execute(waiting.values(status="cancelled", reason=REASON, resumes_at=None))
    timers = automation_timers.c
    scheduled = (
        sa.select(automations, timers.slot, homes.c.timezone, homes.c.latitude, homes.c.longitude)
        .join_from(automation_timers, automations)
        .join(homes, homes.c.id == timers.home_id)
        .where(timers.slot != RUN)
    )
    kept = []
    for row in connection.execute(scheduled):
        trigger = Rule(**row._asdict()).triggers[row.slot]
        if isinstance(trigger, Schedule) and (due_at := next_due(trigger, Place.of(row), now)):
            timer = {"automation_id": row.id, "slot": row.slot, "home_id": row.home_id}
            kept.append(timer | {"due_at": due_at, "detail": {}})
    connection.execute(automation_timers.delete())
    if kept:
        connection.execute(automation_timers.insert(), kept)
