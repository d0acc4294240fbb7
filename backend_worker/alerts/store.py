"""The life of a home's alerts: raised, repeated, acknowledged, cleared, and raised again."""

import asyncio
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import sqlalchemy as sa

from backend_worker.alerts import audiences
from backend_worker.alerts.presentation import BY_IDS, present_alert
from backend_worker.alerts.sending import send_alert
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.alerts import alert_settings, alerts
from backend_worker.db.tables.homes import homes
from backend_worker.notifications.push.messages import Occasion
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import new_id
from smarthome_core.messages.alerts import (
    PRIORITIES,
    Alert,
    AlertChanged,
    AlertKind,
    AlertStatus,
    HomeAlertSettings,
)
from smarthome_core.messages.base import Cause
from smarthome_core.messages.notifications import Audience

# For an hour, and then more slowly: a public ntfy server allows some 250 messages a day.
REMIND_EVERY_S, QUICK_REMINDERS, THEN_EVERY_S = 300, 12, 1800
# A cause that returns within this time is the same alert. A weak battery wavers for days.
SAME_ALERT_WITHIN_S: dict[AlertKind, float] = {
    "alarm": 600,
    "offline": 600,
    "rollout_halted": 0,
    "destination_failing": 86400,
    "automation_failing": 86400,
    "battery_low": 7 * 86400,
}
# An alarm that was silent for longer may be a fire after a test, so someone must see it again.
ACKNOWLEDGEMENT_LASTS_S = 60
SWITCHED_OFF = "This kind of alert was switched off."

_ABOUT_DEVICES = ("alarm", "offline", "battery_low")
_WITH_ALL_CLEAR = ("alarm", "offline")
_UNSETTLED = all_where(alerts.c.home_id).where(~alerts.c.settled)
_SET_KINDS = homes.update().where(homes.c.id == sa.bindparam("home_id")).returning(*homes.c)
_BRING_FORWARD = (
    homes.update()
    .where(
        among(homes.c.id),
        homes.c.alerts_due_at.is_(None) | (homes.c.alerts_due_at > sa.bindparam("due_at")),
    )
    .values(alerts_due_at=sa.bindparam("due_at"))
)


class Subject(NamedTuple):
    """What an alert is about. A home has one current alert for each."""

    kind: AlertKind
    device_id: str | None = None
    property: str | None = None
    automation_id: str | None = None
    destination_id: str | None = None
    rollout_id: str | None = None


@dataclass
class StoredAlert:
    id: str
    home_id: str
    kind: AlertKind
    device_id: str | None
    property: str | None
    automation_id: str | None
    destination_id: str | None
    rollout_id: str | None
    raised_at: float
    status: AlertStatus = "open"
    count: int = 1
    acknowledged_at: float | None = None
    cause: dict[str, Any] | None = None
    cleared_at: float | None = None
    reason: str | None = None
    sent_at: float | None = None
    times_sent: int = 0
    delivery_ids: list[str] = field(default_factory=list)
    settled: bool = False
    audience: Audience = "all"

    def subject(self) -> Subject:
        return Subject(*(getattr(self, name) for name in Subject._fields))

    def due_at(self) -> float:
        """When there is next something to do about it."""
        if self.settled:
            return math.inf
        if self.sent_at is None:
            return 0
        if self.cleared_at is not None:
            return self.cleared_at + SAME_ALERT_WITHIN_S[self.kind]
        if self.status == "open" and PRIORITIES[self.kind] == "urgent":
            return self.sent_at + (
                REMIND_EVERY_S if self.times_sent <= QUICK_REMINDERS else THEN_EVERY_S
            )
        return math.inf


async def review_by(work: UnitOfWork, home_ids: Collection[str], due_at: float) -> None:
    """Have these locked homes' alerts reviewed then, at the latest."""
    if home_ids and due_at < math.inf:
        await work.write(_BRING_FORWARD, ids=home_ids, due_at=due_at)


class HomeAlerts:
    """Those of a locked home that have not settled. Say what is so, then `save`."""

    def __init__(
        self,
        work: UnitOfWork,
        home_id: str,
        rows: Sequence[Row],
        settings: Sequence[Row],
        households: Collection[str],
    ) -> None:
        self.home_id = home_id
        self._work = work
        self._before = {row.id: row._asdict() for row in rows}
        self._all = [StoredAlert(**row._asdict()) for row in rows]
        self._by_subject = {each.subject(): each for each in self._all}
        self._settings = {row.id: row.settings for row in settings}
        self._households = households

    @classmethod
    async def open(cls, work: UnitOfWork, home_id: str) -> Self:
        rows, settings, households = await asyncio.gather(
            work.rows(_UNSETTLED, home_id=home_id),
            work.rows(all_where(alert_settings.c.home_id), home_id=home_id),
            audiences.households_things(work, home_id),
        )
        return cls(work, home_id, rows, settings, households)

    def is_on(self, subject: Subject) -> bool:
        home = self._work.homes[self.home_id]
        if home.kind in ("template", "waiting"):
            return False
        if home.kind == "fleet" and subject.kind in _ABOUT_DEVICES:  # They are only being tested.
            return False
        if self._is_households(subject):  # The home's switches are the owner's.
            return self._is_wanted(subject, subject.device_id)
        if subject.kind == "alarm" and home.let_since is not None:
            return True  # The owner can switch it off for staff, but not for those who live there.
        return self._is_wanted(subject, self.home_id, subject.device_id)

    def offline_after_s(self, device_id: str) -> float:
        stored = {} if device_id in self._households else self._settings.get(self.home_id, {})
        return HomeAlertSettings(**stored).offline_after_s

    def _is_households(self, subject: Subject) -> bool:
        about = subject.device_id or subject.automation_id or subject.destination_id
        return about in self._households

    def _is_wanted(self, subject: Subject, *owner_ids: str | None) -> bool:
        """By the settings of this home or device."""
        return all(self._settings.get(key, {}).get(subject.kind, True) for key in owner_ids)

    def current(self, kind: AlertKind) -> set[Subject]:
        found = self._by_subject.items()
        return {
            subject for subject, each in found if each.kind == kind and each.status != "cleared"
        }

    def awaits_all_clear(self, subject: Subject) -> bool:
        alert = self._by_subject.get(subject)
        return bool(alert and alert.cleared_at and not (alert.reason or alert.settled))

    def settle(self, subject: Subject) -> None:
        """If it has cleared, its cause's return will be a new alert."""
        if (alert := self._by_subject.get(subject)) and alert.cleared_at and alert.sent_at:
            alert.settled = True
            del self._by_subject[subject]

    def observe(self, subject: Subject, *, is_so: bool, reason: str | None = None) -> None:
        """`reason` is for one that ends although its cause may last."""
        alert, now = self._by_subject.get(subject), self._work.now
        if not self.is_on(subject):
            is_so, reason = False, SWITCHED_OFF
        if not is_so:
            if alert and alert.status != "cleared":
                alert.status, alert.cleared_at, alert.reason = "cleared", now, reason
                alert.settled = reason == SWITCHED_OFF
        elif alert is None or (alert.cleared_at and alert.sent_at and alert.due_at() <= now):
            if alert:
                alert.settled = True
            new = StoredAlert(new_id(), self.home_id, raised_at=now, **subject._asdict())
            self._all.append(new)
            self._by_subject[subject] = new
        elif alert.cleared_at is not None:
            was_long_silent = now - alert.cleared_at > ACKNOWLEDGEMENT_LASTS_S
            if was_long_silent and PRIORITIES[alert.kind] == "urgent":
                alert.times_sent = 0  # The reminders are quick again.
                if alert.acknowledged_at:
                    alert.acknowledged_at = alert.cause = alert.sent_at = None
            alert.status = "acknowledged" if alert.acknowledged_at else "open"
            alert.cleared_at = alert.reason = None
            alert.count += 1

    def acknowledge(self, row: Row, who: Cause) -> None:
        alert = next((each for each in self._all if each.id == row.id), None)
        if alert is None:
            self._before[row.id] = {name: getattr(row, name) for name in alerts.c.keys()}  # noqa: SIM118
            self._all.append(alert := StoredAlert(**self._before[row.id]))
        if alert.acknowledged_at is None:
            alert.acknowledged_at, alert.cause = self._work.now, who.model_dump()
            alert.status = "cleared" if alert.cleared_at else "acknowledged"

    async def save(self) -> None:
        """Store the changes, and send what is due."""
        work = self._work
        for alert in self._all:
            follows_switches = alert.kind == "alarm" and alert.status != "cleared"
            if follows_switches or alert.count != self._before.get(alert.id, {}).get("count"):
                alert.audience = await self._audience_of(alert)
        changed = [each for each in self._all if vars(each) != self._before.get(each.id)]
        due = [each for each in self._all if each.due_at() <= work.now]
        await work.insert_many(alerts, [vars(a) for a in changed if a.id not in self._before])
        await work.update_many(alerts, [vars(a) for a in changed if a.id in self._before])
        if changed or due:
            rows = await work.rows(BY_IDS, ids=[each.id for each in (*changed, *due)])
            shown = {row.id: present_alert(row) for row in rows}
            for alert in changed:
                work.emit(self.home_id, AlertChanged(alert=shown[alert.id]))
                self._end_for_staff_if_hidden(shown[alert.id])
            for alert in due:
                if occasion := self._take_due(alert):
                    earlier = alert.delivery_ids
                    alert.delivery_ids = await send_alert(work, shown[alert.id], occasion, earlier)
            await work.update_many(alerts, [vars(each) for each in due])
        kinds = " ".join(sorted({each.kind for each in self._all if each.status != "cleared"}))
        if kinds != work.homes[self.home_id].alert_kinds:
            for home in await work.write(_SET_KINDS, home_id=self.home_id, alert_kinds=kinds):
                work.homes[self.home_id] = home
        due_at = min((each.due_at() for each in self._all), default=math.inf)
        await review_by(work, [self.home_id], due_at)

    def _end_for_staff_if_hidden(self, alert: Alert) -> None:
        """They hear no more of it, so their open pages would show it for ever."""
        before = self._before.get(alert.id)
        was_shown = before and before["audience"] == "all" and before["status"] != "cleared"
        if was_shown and alert.audience == "household":
            ended = {"status": "cleared", "cleared_at": self._work.now, "reason": SWITCHED_OFF}
            last = Alert.model_validate(dict(alert) | ended | {"audience": "staff"})
            self._work.emit(self.home_id, AlertChanged(alert=last))

    async def _audience_of(self, alert: StoredAlert) -> Audience:
        if alert.destination_id:
            return await audiences.of_destination(self._work, alert.destination_id)
        if self._work.homes[self.home_id].let_since is None:
            return "all"
        if alert.kind == "alarm":  # Smoke or a leak concerns the building, whoever owns the sensor.
            is_for_staff = self._is_wanted(alert.subject(), self.home_id, alert.device_id)
            return "all" if is_for_staff else "household"
        if alert.automation_id:
            return await audiences.of_rule(self._work, self.home_id, alert.automation_id)
        return await audiences.of_device(self._work, alert.device_id) if alert.device_id else "all"

    def _take_due(self, alert: StoredAlert) -> Occasion | None:
        if alert.sent_at and alert.cleared_at:
            # Only now, or a flapping sensor would send an all-clear between its alarms.
            alert.settled = True
            return "cleared" if alert.kind in _WITH_ALL_CLEAR and not alert.reason else None
        occasion: Occasion = "reminder" if alert.sent_at else "raised"
        alert.sent_at = self._work.now
        alert.times_sent += 1
        return occasion
