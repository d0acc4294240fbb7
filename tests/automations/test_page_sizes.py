"""A page ends at a size as well as at a count, and `next` still leads through every item."""

import pydantic_core
import pytest

from backend_worker.runtime import paging
from smarthome_core.messages.automations import ListAutomationRuns, ListAutomations, RunAutomation
from smarthome_core.messages.devices import ListDevices, ListDeviceTypes
from smarthome_core.messages.timeline import GetTimeline

MAX_BYTES = 1500


@pytest.mark.parametrize("max_bytes", [1, MAX_BYTES])
async def test_every_list_is_cut_by_size_and_loses_nothing(harness, monkeypatch, max_bytes):
    home_id, schedule = harness.home.id, {"type": "time", "at": "07:00"}
    for _ in range(8):
        await harness.add_device("light")
        rule = await harness.add_rule(schedule)
    for _ in range(8):
        await harness.call(RunAutomation(automation_id=rule.id))
    lists = [
        lambda page: ListDevices(home_id=home_id, page=page),
        lambda page: ListDeviceTypes(page=page),
        lambda page: ListAutomations(home_id=home_id, page=page),
        lambda page: ListAutomationRuns(automation_id=rule.id, page=page),
        lambda page: GetTimeline(home_id=home_id, query=page),
    ]
    whole = [(await harness.call(call({}))).items for call in lists]

    monkeypatch.setattr(paging, "MAX_PAGE_BYTES", max_bytes)
    monkeypatch.setattr(paging, "ROWS_PER_QUERY", 2)
    for call, expected in zip(lists, whole, strict=True):
        pages = [await harness.call(call({}))]
        while cursor := pages[-1].next:
            pages.append(await harness.call(call({"cursor": cursor})))

        assert len(pages) > 1
        assert [item for page in pages for item in page.items] == expected
        for page in pages:
            size = sum(len(pydantic_core.to_json(item)) for item in page.items)
            assert size <= max_bytes or len(page.items) == 1
