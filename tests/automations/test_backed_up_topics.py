from backend_worker.notifications import outbox
from smarthome_core.messages.automations import RunAutomation
from smarthome_core.messages.notifications import CreateNtfyTopic


async def test_a_run_fails_if_a_topic_misses_its_notification(harness, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_PENDING_PER_DESTINATION", 1)
    topic = {"name": "Phone", "url": "https://ntfy.example.com/alerts"}
    await harness.call(CreateNtfyTopic(home_id=harness.home.id, topic=topic))
    rule = await harness.add_rule({"type": "time", "at": "07:00"})
    first, second = [await harness.call(RunAutomation(automation_id=rule.id)) for _ in range(2)]
    assert (first.result, second.result) == ("pending", "failed")
    assert "already wait for Phone" in second.result_reason
