"""How a tenancy starts, and what its household is told of those who get access."""

from collections.abc import Sequence

from backend_worker.alerts.store import review_by
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.tenancies import tenancies
from backend_worker.devices.commands import withdraw_commands_of
from backend_worker.devices.records import load_devices, properties_of
from backend_worker.energy.move_in_marks import mark_move_in
from backend_worker.homes.roster import needs_letting_in, people_of, residents_among
from backend_worker.notifications.outbox import notify_home
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.sharing.membership_end import cancel_unauthorized_work
from backend_worker.sharing.succession import pass_on_rules, successors_of
from backend_worker.sharing.terms import Terms, local_time
from smarthome_core.bus import topology
from smarthome_core.errors import Conflict
from smarthome_core.ids import new_id
from smarthome_core.locks import is_lock
from smarthome_core.messages.homes import HomeChanged, HomeDetails
from smarthome_core.messages.live import AccessChanged

SEES_HISTORY = "A resident sees all that has happened here since the tenancy began."
MAX_NAMED = 6


def require_no_move_out_due(home: Row, people: Sequence[Row]) -> None:
    """A new resident, or anyone let in, would see what the last ones left, with nobody told."""
    if home.let_since is not None and not residents_among(people):
        reason = "The last resident has left. An owner must make the move-out first."
        raise Conflict(reason, code="move_out_first")


def require_not_self_admitted(home: Row, owner_id: str, user_id: str) -> None:
    if home.let_since is not None and owner_id == user_id:
        reason = "This home is let. To join its household, ask a resident."
        raise Conflict(reason, code="other_side")


async def start_tenancy(work: UnitOfWork, home_id: str, since: float) -> None:
    """The home is locked and not let, and its first resident's membership is written."""
    since = max(since, work.homes[home_id].vacated_at or 0)
    home = await work.update(homes, home_id, let_since=since)
    # Event handlers of this transaction must already see it as let.
    work.homes[home_id] = home
    await work.insert(tenancies, id=new_id(), home_id=home_id, started_at=since)
    await mark_move_in(work, home_id, since)
    work.emit(home_id, HomeChanged(home=as_model(HomeDetails)(home)))
    people = await people_of(work, home_id)
    for each in filter(needs_letting_in, people):
        await withdraw_commands_of(work, home_id, each.id, "The home was let.")
    work.notify(topology.EVENTS, AccessChanged(user_ids=[each.id for each in people]))
    await review_by(work, [home_id], work.now)  # An alarm that the owner switched off now counts.
    for each in people:
        if not each.household:
            await _tell_of_visit(
                work, home_id, Terms.of_member(each), "Someone has access to devices"
            )


async def leave_owners_side(work: UnitOfWork, member: Row) -> None:
    """For someone who joins the household. Rules that they edited stay on, as an owner's."""
    await pass_on_rules(work, member.id, await successors_of(work, member.id, [member.home_id]))
    await cancel_unauthorized_work(work, [member.home_id], member.id, "guest")


async def tell_household(work: UnitOfWork, home_id: str, title: str, message: str) -> None:
    """It names nobody, since a notification outlasts an account."""
    if work.homes[home_id].let_since is not None:
        await notify_home(work, home_id, title=title, message=message)


async def tell_of_access(work: UnitOfWork, home_id: str, terms: Terms) -> None:
    """An owner has given these terms. The household hears of any that show more than health."""
    if terms.role == "resident":
        message = f"{SEES_HISTORY} See who it is under Members."
        await tell_household(work, home_id, "The owner added a resident", message)
    else:
        await _tell_of_visit(work, home_id, terms, "The owner gave someone access to devices")


async def _tell_of_visit(work: UnitOfWork, home_id: str, terms: Terms, title: str) -> None:
    home = work.homes[home_id]
    if home.let_since is None or not (terms.is_visit and terms.device_ids):
        return
    given = (await load_devices(work, list(terms.device_ids))).values()
    locks_first = sorted(given, key=lambda each: (not is_lock(properties_of(each)), each.name))
    names = [each.name for each in locks_first]
    rest = f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else ""
    message = (
        f"They can {'see and control' if terms.role == 'guest' else 'see'} "
        f"{', '.join(names[:MAX_NAMED])}{rest}. {terms.describe(home.timezone)} "
        "The home's page shows who it is, and a resident can end it there."
    )
    await tell_household(work, home_id, title, message)


async def tell_of_end_date(work: UnitOfWork, home_id: str, end: float | None) -> None:
    """An owner has set, changed or lifted a resident's."""
    zone = work.homes[home_id].timezone
    when = f"now ends on {local_time(end, zone)}" if end else "no longer has an end"
    message = f"Their access {when}. See who it is under Members."
    await tell_household(work, home_id, "The owner changed a resident's end date", message)
