"""Every table is either erased by a move-out, or has a reason why it holds nothing of a tenancy."""

import pytest
from support.tenancy import live_in
from test_nothing_is_left import walker  # noqa: F401

from backend_worker.db.schema import metadata
from backend_worker.runtime.registry import load_features

pytestmark = pytest.mark.only_on("embedded", "cluster")

DECISIONS = {
    "The household's rows are deleted": """
        asking_homes automations destinations devices invitations jobs memberships queues scenes""",
    "Its rows go with one of those": """
        alert_settings custom_type_uses imported_devices job_parts meter_roles mqtt_definitions
        mqtt_exports mqtt_sessions mqtt_subscriptions owed_replies queue_consumers
        token_sightings firmware_updates update_approvals""",
    "What the tenancy left in it is erased": """
        alerts audit_entries automation_runs automation_timers commands dead_letters declarations
        deliveries mqtt_announced mqtt_logs mqtt_queue mqtt_retained notifications queue_messages
        read_marks scene_runs struck_readings timeline_notes connections refusals""",
    "The same in the background, but for the owner's meters": """
        history_erasures history_purges reading_blocks reading_summaries readings""",
    "It is the owner's, and a resident cannot write to it": """
        homes rooms tariffs template_links tenancies""",
    "It belongs to an account, which outlasts the tenancy": """
        custom_types known_addresses past_memberships tokens users batches fleets units
        firmware_chunks firmware_images rollouts""",
    "It is about signing in, which no home has a part in": """
        challenges passkeys recovery_codes sign_in_policy totp_secrets""",
    "It is a person's own, and loses each home that they lose": """
        push_homes push_subscriptions""",
    "It is the system's, and holds no one's data in the clear": """
        allowances clock_offset key_check log_levels nodes push_keys remembered_results
        steadiness""",
}


def test_every_table_is_decided():
    load_features()
    decided = [name for names in DECISIONS.values() for name in names.split()]
    assert sorted(decided) == sorted(metadata.tables), "Say above what a move-out does with it."


async def test_the_database_holds_nothing_of_the_household(me, home, walker):  # noqa: F811
    lived = await live_in(me, home)
    people, theirs = (lived.resident, lived.guest), [each["id"] for each in lived.theirs.values()]
    await walker.bury_a_report(lived.theirs["sensor"]["id"])
    holders = await walker.holders_of(lived.marker)
    assert {"audit_entries", "commands", "mqtt_queue", "queue_messages", "readings"} <= holders

    await me.post(f"/homes/{home['id']}/move-outs")
    await walker.finds_nothing_of(lived.marker, outside={"users"})
    await walker.finds_nothing_of(*theirs, f":{lived.private_value}", f": {lived.private_value}")
    accounts = {"known_addresses", "past_memberships", "queues", "tokens", "users"}
    await walker.finds_nothing_of(*(each.id for each in people), outside=accounts)
