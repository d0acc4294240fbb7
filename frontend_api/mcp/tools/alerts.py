from pydantic import Field

from frontend_api.mcp.lookup import Lookup, local
from frontend_api.mcp.tools import Answer, InHome, present, tool, who
from smarthome_core.fields import Id, Input
from smarthome_core.messages.alerts import (
    AcknowledgeAlert,
    Alert,
    AlertQuery,
    CurrentAlertQuery,
    ListAlerts,
    ListCurrentAlerts,
)
from smarthome_core.messages.homes import Home

MAX_LISTED = 50


class AlertsWanted(InHome):
    past: bool = Field(False, description="One home's latest, also those that have cleared.")


@tool("reads")
async def list_alerts(lookup: Lookup, given: AlertsWanted) -> Answer:
    """Lists what is wrong now, the worst first.

    An alert is an alarm such as smoke or a leak, a low battery, a device with an alarm that is
    offline, or an automation that keeps failing.
    """
    named = await lookup.home(given.home) if given.home or given.past else None
    if named and given.past:
        page = await lookup.call(ListAlerts(home_id=named.id, query=AlertQuery(limit=MAX_LISTED)))
    else:
        query = CurrentAlertQuery(home_id=named.id if named else None, limit=MAX_LISTED)
        page = await lookup.call(ListCurrentAlerts(query=query))
    homes = {each.id: each for each in ([named] if named else await lookup.all_homes())}
    return present(
        alerts=[_describe(each, homes.get(each.home_id)) for each in page.items],
        cut_short=page.next and f"There are more than these {MAX_LISTED}.",
    )


class AlertId(Input):
    alert: Id = Field(description="Its id, from `list_alerts`.")


@tool("switches")
async def acknowledge_alert(lookup: Lookup, given: AlertId) -> Answer:
    """Records that the person has seen an alert, which ends its reminders for everyone.

    Do this only when the person asks for it. The alert stays until its cause is gone.
    """
    homes = {each.id: each for each in await lookup.all_homes()}
    alert = await lookup.call(AcknowledgeAlert(alert_id=given.alert))
    return _describe(alert, homes.get(alert.home_id))


def _describe(alert: Alert, home: Home | None) -> Answer:
    """A fleet's alerts have no home in the list, and keep UTC."""
    times = {"raised_at": alert.raised_at, "cleared_at": alert.cleared_at}
    return present(
        **alert.model_dump(include={"id", "kind", "priority", "status", "title", "message"}),
        home=alert.home_name,
        device=alert.device_name,
        room=alert.room_name,
        acknowledged_by=who(alert.acknowledged_by),
        **{name: local(at, home) if at and home else at for name, at in times.items()},
    )
