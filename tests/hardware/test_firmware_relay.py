"""During an upgrade, no worker may know a firmware report yet."""

import asyncio
from types import SimpleNamespace

from support.waiting import eventually

from netty_gateway.devices import firmware, uplink
from smarthome_core.messages.firmware_reports import FirmwareReport, StoreFirmwareReport
from smarthome_core.messages.sessions import DeviceIdentity, DeviceLogin, Report
from smarthome_core.tasks import Tasks


async def test_an_unanswered_firmware_report_holds_up_no_other_message(monkeypatch):
    monkeypatch.setattr(firmware, "DRAIN_S", 0)
    upgraded, stored, answered = asyncio.Event(), [], []

    async def call_with_retry(call):
        if not isinstance(call, StoreFirmwareReport):
            return [None] * call.weight
        await upgraded.wait()
        return stored.append((call.session_id, call.number, call.report.version))

    caller = SimpleNamespace(call_with_retry=call_with_retry)
    node = SimpleNamespace(
        settings=SimpleNamespace(device_messages_per_s=1),
        bus=SimpleNamespace(caller=caller, on=lambda *_: None),
        meter=SimpleNamespace(record=lambda *_: None),
    )
    device = DeviceIdentity(device_id="d", home_id="h", token_version=1)
    entries = [FirmwareReport(version=each, boot="b") for each in "12"]
    entries.append(Report(identity="", ts=0, state={"on": True}))
    async with Tasks() as tasks:
        link, count = uplink.Uplink(node, tasks), uplink.MAX_IN_FLIGHT_PER_ACCOUNT + 1
        login = DeviceLogin(device=device, account_id="a")
        streams = [link.open(login, str(number)) for number in range(count)]
        for stream in streams:
            stream.send_offer = print
            for entry in entries:
                link.put(stream, entry, answered.append, 0)
        await eventually(lambda: len(answered) == count)
        await link.close(streams[0])
        upgraded.set()
        await eventually(lambda: len(answered) == 3 * count - 2)
    assert [each[1:] for each in stored if each[0] == "1"] == [(1, "1"), (2, "2")]
