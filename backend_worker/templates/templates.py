"""Making a template from a furnished home, and reading it with the state of its homes."""

import math
from collections.abc import Sequence

import sqlalchemy as sa

from backend_worker.buildings.buildings import add_home, authorize_building
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.templates import template_links as links
from backend_worker.homes.access import Permission, authorize_home
from backend_worker.homes.audit import audit_as
from backend_worker.runtime.paging import as_model, joined_page_of, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.templates.applying import Applying
from backend_worker.templates.contents import Contents, load_contents, load_template, webhooks_of
from backend_worker.templates.documents import webhook_ids, without_webhooks
from backend_worker.templates.links import check_can_link, link_home
from backend_worker.templates.planning import Plan
from backend_worker.templates.presentation import present_linked_home
from backend_worker.templates.slots import slots_of
from backend_worker.templates.store import LINKED_HOMES, authorize_template
from smarthome_core.errors import Invalid
from smarthome_core.messages import templates as calls
from smarthome_core.messages.base import Page
from smarthome_core.messages.homes import NewHome
from smarthome_core.messages.templates import (
    MAX_SLOTS,
    LinkedHome,
    MadeTemplate,
    Template,
    TemplateSummary,
)

# Each home is compared in full, and the worker does nothing else meanwhile.
MAX_HOMES_PER_PAGE = 100
MAX_ITEMS_PER_PAGE = 1500

_LINKS = sa.select(sa.func.count()).where(links.c.template_id == homes.c.id).scalar_subquery()
_SUMMARIES = sa.select(homes, _LINKS.label("linked_homes")).where(homes.c.kind == "template")
_OF_BUILDING = _SUMMARIES.where(homes.c.building_id == sa.bindparam("building_id"))
_ONE = _SUMMARIES.where(homes.c.id == sa.bindparam("id"))


@handles(calls.CreateTemplate)
async def create_template(work: UnitOfWork, request: Request[calls.CreateTemplate]) -> MadeTemplate:
    user, wanted = request.user, request.call.template
    building = await authorize_building(work, user, request.call.building_id, Permission.MANAGE)
    access = await authorize_home(work, user, wanted.home_id, Permission.MANAGE, partial=True)
    if wanted.link:
        await check_can_link(work, access, building.home_id)
    [source] = await load_contents(work, [access.row])
    if len(source.of_kind("device")) > MAX_SLOTS:
        raise Invalid(f"A template can be made from at most {MAX_SLOTS} devices.", field="home_id")
    source.webhooks = await webhooks_of(work, building.home_id)
    notes = _leave_out_own_webhooks(source)

    located = access.row if access.row.latitude is not None else building.row
    place = {"latitude": located.latitude, "longitude": located.longitude}
    details = NewHome(name=wanted.name, timezone=access.row.timezone, **place)
    row = await add_home(work, building.row, details, "template")
    detail = f"Made from “{access.row.name}”."
    await audit_as(work, row.id, user.cause, "added", "template", row.id, row.name, detail)
    # The roles are swapped: the home is applied to the empty template.
    plan = Plan(source, Contents.unfurnished(row), {}, adds="all")
    await Applying(work, plan, user.cause).run()
    notes += [
        f"The {each.status.kind} “{each.status.name}” was left out. {each.status.waiting}"
        for each in plan.intents
        if each.status.waiting
    ]
    notes += await _put_behind_hubs(work, plan)

    template = await load_template(work, row)
    if wanted.link:
        await link_home(work, access, template, {key: own for own, key in plan.ids.items()})
    return MadeTemplate(notes=notes, **dict(await _present(work, template)))


def _leave_out_own_webhooks(source: Contents) -> list[str]:
    notes = []
    for rule in source.of_kind("rule"):
        if own := webhook_ids(rule.document) - source.webhooks:
            rest = without_webhooks(rule.document, own)
            if rest["actions"]:
                source.items[rule.id] = rule._replace(document=rest)
                note = f"The rule “{rule.name}” was taken without its call to a webhook"
            else:
                del source.items[rule.id]
                note = f"The rule “{rule.name}” was left out, since it only calls a webhook"
            notes.append(f"{note} of that home. A template can call the building's webhooks.")
    return notes


async def _put_behind_hubs(work: UnitOfWork, plan: Plan) -> list[str]:
    children = [each for each in plan.template.of_kind("device") if each.row.hub_id]
    for child in children:
        place = {"hub_id": plan.ids[child.row.hub_id], "child_key": child.row.child_key}
        await work.update(devices, plan.ids[child.id], **place)
    if not children:
        return []
    names = ", ".join(f"“{each.name}”" for each in children)
    return [
        "These connect through a hub or MQTT, so in a new home their slots stay empty until you "
        f"match a device to them: {names}."
    ]


@handles(calls.ListTemplates)
async def list_templates(
    work: UnitOfWork, request: Request[calls.ListTemplates]
) -> Page[TemplateSummary]:
    call = request.call
    access = await authorize_building(work, request.user, call.building_id, Permission.VIEW)
    if access.view.device_ids is not None:
        return Page(items=[])
    present = as_model(TemplateSummary)
    return await page_of(work, _OF_BUILDING, call.page, present, building_id=call.building_id)


@handles(calls.GetTemplate)
async def get_template(work: UnitOfWork, request: Request[calls.GetTemplate]) -> Template:
    access = await authorize_template(work, request.user, request.call.template_id, Permission.VIEW)
    return await _present(work, await load_template(work, access.row))


async def _present(work: UnitOfWork, template: Contents) -> Template:
    summary = await work.row(_ONE, id=template.home.id)
    stored = summary._asdict() if summary else template.home._asdict() | {"linked_homes": 0}
    return Template(**stored | {"version": template.version, "slots": slots_of(template)})


@handles(calls.ListLinkedHomes)
async def list_linked_homes(
    work: UnitOfWork, request: Request[calls.ListLinkedHomes]
) -> Page[LinkedHome]:
    """The template's members are the building's staff, who see the owner's side of each home."""
    call = request.call
    access = await authorize_template(work, request.user, call.template_id, Permission.VIEW)
    template = await load_template(work, access.row)

    async def compare(work: UnitOfWork, rows: Sequence[Row]) -> list[LinkedHome]:
        found = await load_contents(work, rows)
        return [present_linked_home(Plan(template, each, each.home.entries)) for each in found]

    most = min(math.ceil(MAX_ITEMS_PER_PAGE / len(template.items)), MAX_HOMES_PER_PAGE)
    page = call.page.model_copy(update={"limit": min(call.page.limit, most)})
    return await joined_page_of(work, LINKED_HOMES, page, compare, template_id=call.template_id)
