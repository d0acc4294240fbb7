"""The cases in which time has to pass. `blackbox/test_device_clocks.py` has the others."""

import orjson
import pytest

from backend_worker.devices.report_order import ReportOrder
from smarthome_core.messages.sessions import Report

START = 1_800_000_000.0


class Device:
    def __init__(self):
        self.now = self.connected_at = START
        self.stored, self.times, self.count = {}, {}, 0

    def report(self, *, after_s=0, slow_s=None, boot=None, seq=None):
        """Return whether it became the current value, and how late it is taken to be."""
        self.now += after_s
        self.count += 1
        ts = self.now - (slow_s or 0) - (slow_s is not None) * 0.05
        entry = Report(identity="", state={"a": 1}, ts=ts, received_at=self.now, boot=boot, seq=seq)
        order = ReportOrder(**self.stored)
        placed = order.place(
            entry,
            ["a"],
            self.times,
            number=self.count,
            now=self.now,
            session_opened_at=self.connected_at,
            command_sent_at=None,
        )
        self.stored = orjson.loads(orjson.dumps(order.stored(["a"])))
        self.times |= dict.fromkeys(placed.fresh, placed.ts)
        return bool(placed.fresh), round(self.now - placed.ts - placed.clock_lag_s)


@pytest.fixture
def device():
    return Device()


def test_a_first_press_long_after_connecting_is_live_whatever_its_time(device):
    assert device.report(after_s=300, slow_s=1800, boot="a", seq=1) == (True, 0)


def test_a_slow_clock_is_remembered_and_a_backlog_is_still_late(device):
    assert device.report(slow_s=1800) == (True, 1800)
    assert device.report(after_s=60, slow_s=1800) == (True, 0)
    device.connected_at = device.now + 7200
    assert device.report(after_s=7200, slow_s=1800 + 3600) == (True, 3600)
    assert device.report(after_s=1, slow_s=1800) == (True, 0)


def test_a_backlog_that_takes_minutes_to_send_never_becomes_current(device):
    assert device.report(slow_s=0) == (True, 0)
    assert not any(device.report(after_s=2, slow_s=86400 - 58 * n)[0] for n in range(300))


def test_a_clock_that_goes_back_without_numbers_hides_one_report_only(device):
    device.report(slow_s=0)
    fresh = [device.report(after_s=60, slow_s=3600)[0] for _ in range(4)]
    assert fresh == [False, True, True, True]


def test_a_clock_that_is_corrected_by_seconds_hides_nothing(device):
    device.report(slow_s=0)
    assert device.report(after_s=2, slow_s=4)[0]


def test_old_reports_a_second_apart_are_no_corrected_clock(device):
    device.report(slow_s=100)
    assert not any(device.report(slow_s=120 - n)[0] for n in range(3))


def test_a_running_boot_is_not_silenced_by_a_backlog_from_an_unknown_one(device):
    device.report(boot="running", seq=1)
    device.report(after_s=1, slow_s=20_000, boot="old", seq=7)
    assert device.report(after_s=1, boot="running", seq=2) == (True, 0)
    assert not device.report(after_s=1, slow_s=19_000, boot="old", seq=8)[0]


def test_a_late_null_does_not_stand_for_those_after_the_value():
    order, times = ReportOrder(), {"a": 400}
    recorded = [order.newly_unread(["a"], ts, times) for ts in (200, 500, 600, 450)]
    assert recorded == [["a"], ["a"], [], ["a"]]


def test_a_counter_that_starts_again_under_the_same_boot_recovers(device):
    device.report(boot="fixed", seq=5000)
    fresh = [device.report(after_s=61, boot="fixed", seq=n)[0] for n in range(4)]
    assert fresh == [False, False, True, True]


def test_a_clock_that_loses_a_minute_a_day_is_followed(device):
    for day in range(60):
        device.connected_at = device.now + 86400
        assert device.report(after_s=86400, slow_s=60 * day) == (True, 0)
    assert device.report(after_s=60, slow_s=60 * 59 + 1200) == (False, 1200)


def test_a_button_that_wakes_with_a_slow_clock_is_live(device):
    device.report(slow_s=0, boot="a", seq=1)
    device.connected_at = device.now + 86400
    assert device.report(after_s=86400, slow_s=1800, boot="b", seq=1) == (True, 0)


def test_old_presses_a_second_apart_are_all_late(device):
    assert [device.report(slow_s=7200 - n, boot="a", seq=n)[1] for n in range(3)] == [
        7200,
        7199,
        7198,
    ]
