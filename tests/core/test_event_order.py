from backend_worker.runtime import events
from backend_worker.runtime.events import Phase, on_event
from backend_worker.runtime.registry import load_features


def test_handlers_run_by_phase_whatever_the_order_of_import(monkeypatch):
    monkeypatch.setattr(events, "EVENT_HANDLERS", [])

    @on_event(Phase.CLEAN_UP)
    async def imported_first(work, happened): ...

    @on_event(Phase.VALIDATE)
    async def imported_last(work, happened): ...

    assert [each.run for each in events.EVENT_HANDLERS] == [imported_last, imported_first]


def test_the_timeline_records_a_change_before_automations_act_on_it():
    load_features()
    packages = [each.run.__module__.split(".")[1] for each in events.EVENT_HANDLERS]
    triggers = [each.phase for each in events.EVENT_HANDLERS].index(Phase.TRIGGER)
    assert packages[triggers] == "automations"
    assert packages.index("timeline") < triggers
