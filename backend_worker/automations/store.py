"""Adds, changes and removes the automations of a locked home. The caller authorizes."""

from typing import Any

import sqlalchemy as sa

from backend_worker.automations.edits import announce, update_timers
from backend_worker.automations.rule_index import Rule
from backend_worker.automations.runner import running
from backend_worker.automations.validation import check_rule
from backend_worker.db.schema import Row
from backend_worker.db.tables.automations import automations
from backend_worker.devices.commands import withdraw_commands_of
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict
from smarthome_core.ids import new_id
from smarthome_core.messages.automations import AutomationPatch, NewAutomation
from smarthome_core.messages.base import Cause
from smarthome_core.messages.timeline import Edit

# For each side of a tenancy, so that neither can use up the other's.
MAX_AUTOMATIONS_PER_HOME = 200

DRAFTED = "It is an assistant's draft, saved switched off."

_BEHAVIOUR = {"triggers", "conditions", "actions"}
_WORDS = {name: name for name in ("triggers", "conditions", "actions", "mode")}
_WORDS["catch_up_s"] = "time to catch up"
_COUNT = sa.select(sa.func.count()).where(
    automations.c.home_id == sa.bindparam("home_id"),
    automations.c.household == sa.bindparam("household"),
)


async def add_rule(
    work: UnitOfWork,
    home_id: str,
    wanted: NewAutomation,
    cause: Cause,
    author_id: str | None,
    *,
    household: bool = False,
    is_draft: bool = False,
) -> Row:
    """Any refusal comes before the first write. So does that of a change."""
    if await work.value(_COUNT, home_id=home_id, household=household) >= MAX_AUTOMATIONS_PER_HOME:
        limit = f"A home holds at most {MAX_AUTOMATIONS_PER_HOME} automations."
        raise Conflict(limit, code="too_many_automations")
    author_id = _author(work, home_id, author_id)
    rule = Rule(
        id=new_id(), home_id=home_id, author_id=author_id, household=household, **dict(wanted)
    )
    await check_rule(work, rule)
    drafter = cause.model_dump() if is_draft else None
    row = await work.insert(automations, created_at=work.now, cause=drafter, **rule.model_dump())
    await update_timers(work, None, rule)
    await announce(work, rule, "created", cause, DRAFTED if is_draft else None)
    return row


async def change_rule(
    work: UnitOfWork, row: Row, patch: AutomationPatch, cause: Cause, author_id: str | None
) -> Row:
    """A patch that changes nothing writes nothing, and the same row is returned."""
    stored = row._asdict()
    changes: dict[str, Any] = {
        name: value for name, value in patch.model_dump().items() if value != stored[name]
    }
    if not changes:
        return row
    before, after = Rule(**stored), Rule(**stored | changes)
    edit: Edit = "changed"
    if "enabled" in changes:
        edit = "enabled" if after.enabled else "disabled"
        changes |= {"disabled_reason": None, "cause": None}
    # A rule that names a deleted device can still be renamed, or switched off.
    if edit == "enabled" or changes.keys() & _BEHAVIOUR:
        await check_rule(work, after)
        changes["author_id"] = _author(work, row.home_id, author_id)
    row = await work.update(automations, row.id, **changes)
    await update_timers(work, before, after)
    details = [f"Renamed from {before.name}."] if "name" in changes else []
    if parts := [words for name, words in _WORDS.items() if name in changes]:
        details.append(f"Changed: its {', '.join(parts)}.")
    await announce(work, after, edit, cause, detail=" ".join(details))
    return row


async def remove_rule(work: UnitOfWork, row: Row, cause: Cause) -> None:
    rule = Rule(**row._asdict())
    await withdraw_commands_of(work, rule.home_id, rule.id, reason := "The automation was deleted.")
    async with running(work, rule.home_id, [rule]) as runner:
        await runner.abandon(rule, reason)
    await work.write(automations.delete().where(automations.c.id == rule.id))
    await announce(work, rule, "deleted", cause)


def _author(work: UnitOfWork, home_id: str, user_id: str | None) -> str | None:
    """A template's rules are nobody's, so that no one's leaving switches them off."""
    return None if work.homes[home_id].kind == "template" else user_id
