"""The device client against a gateway on loopback whose every frame the test writes."""

import asyncio
import itertools
import time

import pytest

from smarthome.client import (
    BufferFull,
    Closed,
    DeviceClient,
    Refused,
    Rejected,
    Replaced,
    Unauthorized,
    link,
)


async def test_unanswered_reports_are_resent_first_and_unchanged(gateway):
    async with DeviceClient(gateway.url, "secret") as device:
        answers = [await device.send({"n": n}) for n in range(3)]
        first = await gateway.accept()
        sent = [await first.read() for _ in range(3)]
        await first.write(id=sent[0]["id"], result={})
        await answers[0]
        first.socket.transport.abort()
        await device.send({"n": 3})
        second = await gateway.accept()
        resent = [await second.read() for _ in range(3)]
        assert resent[:2] == sent[1:]
        assert [report["params"]["seq"] for report in resent] == [2, 3, 4]
        assert len({report["params"]["boot"] for report in sent + resent}) == 1
        for report in resent:
            await second.write(id=report["id"], result={})
        await device.flush()
        assert all(answer.done() for answer in answers)


async def test_an_error_is_retried_only_if_it_says_so(gateway):
    async with DeviceClient(gateway.url, "secret") as device:
        answer = await device.send({"n": 1})
        session = await gateway.accept()
        report = await session.read()
        await session.write(id=report["id"], error={"message": "busy", "data": {"retry": True}})
        assert await session.read() == report
        await session.write(id=report["id"], error={"message": "no n", "data": {"retry": False}})
        with pytest.raises(Rejected, match="no n"):
            await answer
        assert device.connected and device.unanswered == 0


async def test_a_full_buffer_makes_the_sender_wait(gateway):
    async with DeviceClient(gateway.url, "secret", buffer_size=1) as device:
        await device.send({"n": 1})
        waiting = asyncio.create_task(device.send({"n": 2}))
        session = await gateway.accept()
        report = await session.read()
        assert not waiting.done()
        await session.write(id=report["id"], result={})
        assert (await session.read())["params"]["state"] == {"n": 2}


async def test_a_full_buffer_can_drop_its_oldest(gateway):
    async with DeviceClient(
        gateway.url, "secret", buffer_size=2, when_full="drop_oldest"
    ) as device:
        answers = [await device.send({"n": n}) for n in range(3)]
        with pytest.raises(BufferFull):
            await answers[0]
        session = await gateway.accept()
        assert [(await session.read())["params"]["state"]["n"] for _ in range(2)] == [1, 2]


async def test_a_repeated_command_is_answered_again_without_acting(gateway):
    acted = []
    async with DeviceClient(gateway.url, "secret", on_set=acted.append):
        first = await gateway.accept()
        await first.command("c1", 1, on=True)
        answer = await first.read()
        assert answer["result"]["state"] == {"on": True}
        await first.socket.close(1012)
        second = await gateway.accept()
        await second.command("c1", 1, on=True)
        assert await second.read() == answer
    assert acted == [{"on": True}]


async def test_a_slow_handler_acts_once_and_may_report(gateway):
    acted = []

    async def dim(wanted):
        acted.append(wanted)
        await device.report({"on": True})
        return {"brightness": 50}

    async with DeviceClient(gateway.url, "secret", on_set=dim) as device:
        session = await gateway.accept()
        await session.command("c1", 1, brightness=51)
        report = await session.read()
        await session.command("c1", 1, brightness=51)
        await session.write(id=report["id"], result={})
        result = (await session.read())["result"]
    assert result["state"] == {"brightness": 50}
    assert result["ts"] > report["params"]["ts"]
    assert len(acted) == 1


async def test_older_and_expired_commands_are_dropped_by_the_clouds_clock(gateway):
    gateway.clock_ahead_s = 3600
    later = time.time() + 7200
    acted = []
    async with DeviceClient(gateway.url, "secret", on_set=acted.append):
        session = await gateway.accept()
        await session.command("new", 5, later, n=5)
        await session.command("older", 4, later, n=4)
        await session.command("expired", 6, time.time() + 60, n=6)
        await session.command("last", 7, later, n=7)
        assert [(await session.read())["id"] for _ in range(2)] == ["new", "last"]
    assert acted == [{"n": 5}, {"n": 7}]


async def test_a_report_made_before_the_first_hello_gets_the_clouds_time(gateway):
    gateway.clock_ahead_s = -86400
    async with DeviceClient(gateway.url, "secret") as device:
        await device.send({"n": 1})
        await device.send({"n": 2}, ts=1700000000)
        session = await gateway.accept()
        assert (await session.read())["params"]["ts"] == pytest.approx(time.time() - 86400, abs=30)
        assert (await session.read())["params"]["ts"] == 1700000000


@pytest.mark.parametrize(
    ("problem", "message"), [(Refused("Jammed."), "Jammed."), (KeyError("secret"), "failed")]
)
async def test_a_handler_that_raises_gives_an_error(gateway, problem, message):
    def fail(wanted):
        raise problem

    async with DeviceClient(gateway.url, "secret", on_set=fail):
        session = await gateway.accept()
        await session.command("c1", 1, locked=True)
        assert message in (await session.read())["error"]["message"]


async def test_unknown_and_malformed_frames_leave_the_connection_up(gateway):
    async with DeviceClient(gateway.url, "secret", on_set=lambda wanted: None):
        session = await gateway.accept()
        for frame in ("{", "[]", '{"id": [1], "result": 1}', '{"method": "news"}', '{"id": 9}'):
            await session.socket.send(frame)
        await session.command("c1", 1, on=True)
        assert (await session.read())["id"] == "c1"


async def test_503_is_retried_and_401_is_final(gateway):
    gateway.statuses = [503, 503]
    async with DeviceClient(gateway.url + "/device", "secret") as device:
        assert (await device.wait_connected()).device_id == "d1"
    async with DeviceClient(gateway.url, "wrong") as device:
        with pytest.raises(Unauthorized, match="token"):
            await device.wait_connected()
        with pytest.raises(Unauthorized):
            await device.send({"n": 1})


@pytest.mark.parametrize(("code", "error"), [(4001, Replaced), (4003, Unauthorized)])
async def test_final_close_codes_fail_everything_that_waits(gateway, code, error):
    async with DeviceClient(gateway.url, "secret") as device:
        answer = await device.send({"n": 1})
        await (await gateway.accept()).socket.close(code)
        for wait in (answer, device.run_forever(), device.flush()):
            with pytest.raises(error):
                await wait


async def test_leaving_fails_the_unanswered(gateway):
    async with DeviceClient(gateway.url, "secret") as device:
        answer = await device.send({"n": 1})
    with pytest.raises(Closed):
        await answer


@pytest.mark.parametrize("value", [float("nan"), [1], 2**70, "\ud800"])
async def test_a_value_that_json_cannot_carry_fails_in_the_caller(gateway, value):
    async with DeviceClient(gateway.url, "secret") as device:
        with pytest.raises(ValueError):
            await device.send({"n": value})
        assert device.unanswered == 0


def test_retries_start_fast_stay_bounded_and_differ():
    delays = list(itertools.islice(link.retry_delays(), 50))
    assert delays[0] <= 0.5 and max(delays) <= 4
    assert len(set(delays)) == 50


async def test_it_carries_on_as_a_new_device_after_a_claim(gateway):
    acted = []

    async def moved(hello):
        await device.report({"home": hello.device_id})

    async with DeviceClient(gateway.url, "secret", on_set=acted.append, on_moved=moved) as device:
        for device_id, seq in (("d1", 7), ("d1", 8), ("d2", 1)):
            session = await gateway.accept()
            if device_id == "d2":
                assert (await session.read())["params"]["state"] == {"home": "d2"}
                assert (await device.wait_connected()).device_id == "d2"
            await session.command(f"c{seq}", seq, n=seq)
            assert (await session.read())["id"] == f"c{seq}"
            gateway.device_id = "d2" if seq == 8 else device_id
            await session.socket.close(1012)
    assert acted == [{"n": 7}, {"n": 8}, {"n": 1}]
