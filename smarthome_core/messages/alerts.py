"""Alerts: something wrong in a home, which lasts until it is dealt with."""

from typing import Annotated, Literal

from pydantic import Field

from smarthome_core.fields import Flag, Id, Number, Output, Patch, Time, omitted
from smarthome_core.messages.base import Cause, Event, Page, PageQuery, Read, Write
from smarthome_core.messages.notifications import Audience, Priority

AlertKind = Literal[
    "alarm", "offline", "rollout_halted", "destination_failing", "automation_failing", "battery_low"
]
"""The worst first."""
AlertStatus = Literal["open", "acknowledged", "cleared"]

PRIORITIES: dict[AlertKind, Priority] = {
    "alarm": "urgent",
    "offline": "high",
    "rollout_halted": "high",
    "destination_failing": "high",
    "automation_failing": "normal",
    "battery_low": "normal",
}


class Alert(Output):
    id: str
    home_id: str
    home_name: str
    kind: AlertKind
    priority: Priority
    status: AlertStatus
    title: str
    message: str
    device_id: str | None = Field(description="Null for a whole home that is offline.")
    device_name: str | None
    room_name: str | None
    property: str | None = Field(description="Of an `alarm`.")
    automation_id: str | None
    destination_id: str | None
    rollout_id: str | None = None
    raised_at: Time
    count: int = Field(description="How often its cause has come.")
    acknowledged_at: Time | None
    acknowledged_by: Cause | None
    cleared_at: Time | None
    reason: str | None = Field(description="Set when it was cleared although its cause may last.")
    audience: Audience = Field("all", description="In a let home: the side that it is for.")


class AlertChanged(Event):
    type: Literal["alert"] = "alert"
    alert: Alert


class DeviceAlertSettings(Output):
    """Which kinds are raised. One that is off for the home is off for all its devices."""

    alarm: bool = True
    offline: bool = True
    battery_low: bool = True


class HomeAlertSettings(DeviceAlertSettings):
    """Which kinds are raised."""

    destination_failing: bool = True
    automation_failing: bool = True
    offline_after_s: float = Field(1800, description="How long a device with an alarm may be away.")


class DeviceAlertSettingsPatch(Patch):
    alarm: Flag = omitted()
    offline: Flag = omitted()
    battery_low: Flag = omitted()


class HomeAlertSettingsPatch(DeviceAlertSettingsPatch):
    destination_failing: Flag = omitted()
    automation_failing: Flag = omitted()
    offline_after_s: Annotated[Number, Field(ge=60, le=7 * 86400)] = omitted()


class AlertQuery(PageQuery):
    status: AlertStatus | None = None
    kind: AlertKind | None = None
    device_id: Id | None = None


class CurrentAlertQuery(PageQuery):
    home_id: Id | None = None


class ListAlerts(Read[Page[Alert]]):
    home_id: Id
    query: AlertQuery


class ListCurrentAlerts(Read[Page[Alert]]):
    heeds_limits = True
    query: CurrentAlertQuery


class GetAlert(Read[Alert]):
    alert_id: Id


class AcknowledgeAlert(Write[Alert]):
    scope = "control"
    alert_id: Id


class GetHomeAlertSettings(Read[HomeAlertSettings]):
    home_id: Id


class UpdateHomeAlertSettings(Write[HomeAlertSettings]):
    home_id: Id
    patch: HomeAlertSettingsPatch


class GetDeviceAlertSettings(Read[DeviceAlertSettings]):
    device_id: Id


class UpdateDeviceAlertSettings(Write[DeviceAlertSettings]):
    device_id: Id
    patch: DeviceAlertSettingsPatch
