import math
from types import SimpleNamespace

import pytest
from whitebox.firmware import Maker

from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.rollouts import firmware_updates, rollouts
from backend_worker.firmware.reviews import delete_old_rollouts
from backend_worker.firmware.versions import store_firmware_reports
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages import rollouts as calls
from smarthome_core.messages.devices import DeleteDevice


@pytest.fixture
async def maker(harness):
    return await Maker(harness).set_up()


async def test_stages_soak_outlive_a_restart_and_reach_a_device_that_returns(harness, maker):
    *_, away = await maker.add_boards(8)
    await harness.disconnect(away)
    rollout = await maker.start(stages=[5, 10, 50, 100], soak_s=600)
    assert (rollout.stage_size, rollout.counts.total, rollout.counts.offline) == (1, 8, 1)
    [first] = maker.offered()
    await first.install()
    assert (await maker.wait()).next_stage_at.timestamp() == harness.now + 600
    await harness.restart()
    maker.listen()
    assert (await maker.wait(599)).stage == 0 and not maker.offered()

    assert (await maker.wait()).stage == 2  # 10% are no more devices than 5%.
    for _ in range(2):
        assert len(maker.offered()) == 3
        for board in maker.offered():
            await board.install()
        await maker.wait()
        rollout = await maker.wait(600)
    assert (rollout.status, rollout.counts.succeeded, rollout.counts.waiting) == ("running", 7, 1)
    await maker.wait(30 * 86400)
    await away.connect()
    await away.install()  # It was offered the image at once, with no review in between.
    rollout = await maker.wait()
    assert (rollout.status, rollout.counts.succeeded, rollout.counts.total) == ("finished", 8, 8)


async def test_the_pace_holds_and_is_not_saved_up(maker):
    await maker.add_boards(5)
    await maker.start(per_minute=1)
    offered = [len(maker.offered())]
    for seconds in (59, 1, 600, 1):
        await maker.wait(seconds)
        offered.append(len(maker.offered()))
    assert offered == [1, 1, 2, 3, 3]


async def test_only_the_new_version_on_a_later_connection_is_success(harness, maker):
    boards = await maker.add_boards(7)
    boasts, reconnects, restarts, rolls_back, relapses, complains, vanishes = boards
    await maker.start(max_failure_percent=100, timeout_s=100)
    for board in (boasts, reconnects, vanishes):
        await board.tell("installing")
    boasts.version = "2"
    await boasts.tell()
    await reconnects.connect()
    await restarts.tell("downloading")
    await restarts.restart()
    assert len(restarts.offers) == 2
    await rolls_back.install(rolls_back=True)
    await relapses.tell("downloading")
    late_repeat = relapses.last_call
    await relapses.install()
    await harness.disconnect(relapses)
    await harness.call(late_repeat)
    await complains.tell("failed", message="The hash is wrong.")

    async def outcomes():
        found = await maker.outcomes()
        return " ".join(found[each.id] for each in boards)

    so_far = "installing installing offered rolled_back succeeded reported installing"
    assert await outcomes() == so_far
    await maker.wait(99)
    assert await outcomes() == so_far
    await relapses.restart("1")
    await reconnects.restart("2")
    assert (await maker.wait()).status == "finished"
    await boasts.connect()  # Late, but true.
    at_last = "succeeded succeeded timed_out rolled_back rolled_back reported timed_out"
    assert await outcomes() == at_last
    assert len(rolls_back.offers) == 1


async def test_an_outage_of_ours_fails_no_device(harness, maker):
    silent, cut_off = await maker.add_boards(2)
    await maker.start(timeout_s=100)
    await silent.tell("installing")
    await cut_off.tell("downloading")
    for worker in harness.workers:
        worker.healthy_between = (harness.now + 500, math.inf)
    await cut_off.tell("failed", message="No route to host.")
    assert (await maker.wait(599)).counts.failed == 0
    await cut_off.install()
    await maker.wait()
    assert await maker.outcomes() == {silent.id: "timed_out", cut_off.id: "succeeded"}


async def test_a_halt_alerts_stops_installs_and_is_forgiven_on_resuming(maker):
    await maker.add_boards(8)
    await maker.start(stages=[50, 100], max_failure_percent=25, timeout_s=100)
    first, second, third, fourth = maker.offered()
    await first.install(rolls_back=True)
    assert (await maker.wait()).status == "running"
    await third.tell("downloading")
    await second.install(rolls_back=True)
    assert (await third.tell("installing")).code == "update_withdrawn"
    offers_before = len(third.offers)
    rollout = await maker.wait(1000)
    assert (rollout.status, rollout.stage, rollout.counts.failed) == ("halted", 0, 2)
    assert rollout.reason == "It halted when 2 of 4 updates had failed. The limit is 25%."
    assert len(third.offers) == offers_before
    [alert] = await maker.alerts()
    assert (alert.kind, alert.status, alert.rollout_id) == ("rollout_halted", "open", rollout.id)
    assert "Pump 2" in alert.message
    with pytest.raises(Conflict, match="is halted"):
        await maker.start("3")

    assert (await maker.steer(calls.ResumeRollout)).status == "running"
    assert len(third.offers) == offers_before + 1
    await third.install()
    await fourth.install(rolls_back=True)
    assert "since it was resumed" in (await maker.wait()).reason
    assert [each.status for each in await maker.alerts()] == ["cleared", "open"]
    rollout = await maker.steer(calls.CancelRollout)
    assert (rollout.counts.waiting, rollout.counts.total) == (4, 8)
    assert (await maker.alerts())[1].reason == "The roll-out was cancelled."


async def test_cancelling_withdraws_offers_and_still_follows_an_install(harness, maker):
    installs, downloads, deleted = await maker.add_boards(3)
    await maker.start()
    await installs.tell("installing")
    await harness.call(DeleteDevice(device_id=deleted.id))
    await maker.steer(calls.CancelRollout)
    assert (await downloads.tell("installing")).code == "update_withdrawn"
    with pytest.raises(Conflict, match="cannot be resumed"):
        await maker.steer(calls.ResumeRollout)
    cancelled = maker.rollout
    await maker.start("3")
    await installs.restart("2")
    await installs.install(rolls_back=True)
    listing = calls.ListFirmwareUpdates(rollout_id=maker.rollout.id, query={"status": "failed"})
    assert [each.from_version for each in (await harness.call(listing)).items] == ["2"]
    maker.rollout = cancelled
    assert await maker.outcomes() == {installs.id: "succeeded", downloads.id: "cancelled"}


async def test_latecomers_are_updated_but_never_from_newer_firmware(maker):
    [board] = await maker.add_boards(1)
    with pytest.raises(Conflict, match="other than 1"):
        await maker.start("1")
    await maker.start()
    await maker.upload("3")
    await maker.add_boards(1, "3")
    await board.install()
    assert (await maker.wait()).takes_latecomers
    await maker.add_boards(1, "4-test")
    late = await maker.add_boards(1)
    assert maker.offered() == late
    await late[0].install(rolls_back=True)
    assert (await maker.wait()).status == "halted"
    await maker.steer(calls.ResumeRollout)
    assert (await maker.wait()).status == "finished"

    closed = await maker.steer(calls.CancelRollout)
    assert (closed.status, closed.takes_latecomers) == ("finished", False)
    assert not (await maker.add_boards(1))[0].offers


async def test_an_owner_is_asked_once_and_holds_up_nobody(harness, maker):
    careful, other = await maker.add_boards(2)
    patch = {"ask_first": True}
    await harness.call(calls.UpdateDeviceFirmware(device_id=careful.id, patch=patch))
    rollout = await maker.start(stages=[50, 100])
    assert maker.offered() == [other] and rollout.counts.needs_approval == 1
    await maker.wait()
    assert await harness.messages() == []  # Not before the image has passed a stage.
    await other.install()
    for _ in range(3):
        await maker.wait(3600)
    await careful.connect()
    assert await harness.messages() == ["pump can be updated to 2. Approve it on its page."]
    assert not careful.offers

    def approval(firmware_id):
        return calls.ApproveUpdate(device_id=careful.id, approval={"firmware_id": firmware_id})

    with pytest.raises(NotFound, match="no such update to approve"):
        await harness.call(approval("another"))
    assert (await harness.call(approval(rollout.firmware_id))).update.status == "waiting"
    await maker.wait()
    await careful.install()
    assert (await maker.wait()).status == "finished"
    await maker.start("3")
    shown = await harness.call(calls.GetDeviceFirmware(device_id=careful.id))
    assert (shown.version, shown.update.version, shown.update.status) == (
        "2",
        "3",
        "needs_approval",
    )


async def test_a_homes_choice_holds_back_offers_and_a_device_can_differ(harness, maker):
    installs, downloads, *_, exempt = await maker.add_boards(4)
    await maker.start(timeout_s=100)
    await installs.tell("installing")
    await downloads.tell("downloading")
    asking = {"home_id": harness.home.id, "patch": {"ask_first": True}}
    await harness.call(calls.UpdateFirmwareSettings(**asking))
    await harness.call(calls.UpdateDeviceFirmware(device_id=exempt.id, patch={"ask_first": False}))
    assert (await downloads.tell("installing")).code == "update_withdrawn"
    [added] = await maker.add_boards(1)
    await installs.restart("2")
    await exempt.install()
    await maker.wait()
    rollout = await maker.wait(1000)
    counts = rollout.counts
    assert (rollout.status, counts.succeeded, counts.needs_approval) == ("running", 2, 3)
    assert not added.offers and (counts.failed, counts.total) == (0, 5)
    assert await harness.messages() == [
        "pump and 2 more can be updated to 2. Approve each on its page."
    ]
    approval = {"firmware_id": rollout.firmware_id}
    await harness.call(calls.ApproveUpdate(device_id=downloads.id, approval=approval))
    await maker.wait()
    await downloads.install()
    await harness.call(calls.UpdateFirmwareSettings(**asking | {"patch": {"ask_first": False}}))
    assert (await maker.wait()).counts.offered == 2


async def test_a_paused_offer_is_not_said_to_be_on_its_way(harness, maker):
    await maker.add_boards(2)
    await maker.start(stages=[50, 100])
    [board] = maker.offered()
    look = calls.GetDeviceFirmware(device_id=board.id)
    assert (await harness.call(look)).update.status == "offered"
    await maker.steer(calls.PauseRollout)
    for each in maker.boards:
        shown = await harness.call(calls.GetDeviceFirmware(device_id=each.id))
        assert shown.update.status == "on_hold"
    await maker.steer(calls.CancelRollout)
    ended = (await harness.call(look)).update
    assert (ended.status, ended.ended_at.timestamp()) == ("cancelled", harness.now)


@pytest.mark.parametrize("outage_s", [0, 5000])
async def test_a_battery_device_has_time_to_sleep_also_after_an_outage(harness, maker, outage_s):
    sleeper, _ = await maker.add_boards(2)
    async with harness.workers[0].work() as work:
        await work.update(devices, sleeper.id, sleeps_s=400)
    await maker.start(timeout_s=100, max_failure_percent=100)
    for worker in harness.workers:
        worker.healthy_between = (harness.now + outage_s, math.inf)
    failed = [(await maker.wait(each)).counts.failed for each in (outage_s + 100, 899, 1)]
    assert failed == [1, 1, 2]


async def test_no_device_joins_a_stage_that_soaks(maker):
    await maker.add_boards(2)
    await maker.start(stages=[50, 100], soak_s=600)
    await maker.offered()[0].install()
    await maker.wait()
    await maker.add_boards(2)
    rollout = await maker.wait(599)
    assert (rollout.stage, rollout.stage_size, maker.offered()) == (0, 1, [])
    await maker.wait()
    assert len(maker.offered()) == 3


async def test_a_late_success_does_not_excuse_a_new_failure(maker):
    await maker.add_boards(2)
    await maker.start(stages=[50, 100], timeout_s=100)
    [slow] = maker.offered()
    await slow.tell("installing")
    assert (await maker.wait(100)).status == "halted"
    await maker.steer(calls.ResumeRollout)
    await slow.restart("2")
    await maker.wait()
    await maker.offered()[0].install(rolls_back=True)
    assert (await maker.wait()).status == "halted"


async def test_a_device_that_a_finished_rollout_is_not_for_locks_nothing(harness, maker):
    [board] = await maker.add_boards(1)
    await maker.start()
    await board.install()
    await maker.wait()
    [newer] = await maker.add_boards(1, "3")
    await maker.wait()
    async with harness.workers[0].work() as work:
        await store_firmware_reports(work, [SimpleNamespace(call=newer.last_call)])
        assert not work.has_written


async def test_only_a_rollout_that_was_followed_is_deleted_and_only_after_a_year(harness, maker):
    [board] = await maker.add_boards(1)
    for version in "23":
        await maker.start(version)
        await board.install()
        await maker.wait()
    kept = []
    for days in (364, 2, 1000):
        await maker.wait(days * 86400)
        async with harness.workers[0].work() as work:
            await delete_old_rollouts(work)
        kept.append([r.version for r in (await harness.call(calls.ListRollouts(query={}))).items])
    assert kept == [["3", "2"], ["3"], ["3"]]


async def test_a_device_that_was_switched_off_at_its_offer_gets_it_on_its_return(harness, maker):
    [board] = await maker.add_boards(1)
    await maker.start(timeout_s=100, max_failure_percent=100)
    await harness.disconnect(board)
    assert (await maker.wait(100)).counts.failed == 1
    await board.restart()
    assert len(board.offers) == 2 and (await maker.wait(99)).counts.offered == 1
    await board.install()
    assert await maker.outcomes() == {board.id: "succeeded"}


@pytest.mark.parametrize("held_by", ["halt", "pause"])
async def test_a_return_while_the_rollout_is_held_gets_the_offer_at_the_resume(
    harness, maker, held_by
):
    board, other = await maker.add_boards(2)
    await harness.disconnect(other)  # It keeps the roll-out from finishing.
    await maker.start(timeout_s=100, max_failure_percent=10 if held_by == "halt" else 100)
    await board.tell("downloading")
    await harness.disconnect(board)
    assert (await maker.wait(100)).counts.failed == 1
    if held_by == "pause":
        await maker.steer(calls.PauseRollout)
    await board.restart()
    assert (await maker.wait(1000)).status in ("halted", "paused") and len(board.offers) == 1
    await maker.steer(calls.ResumeRollout)
    assert len(board.offers) == 2 and (await maker.wait(99)).counts.failed == 0
    await board.install()
    assert await maker.outcomes() == {board.id: "succeeded"}


async def test_a_resume_just_after_a_late_success_still_excuses_the_other_failures(maker):
    slow, _ = await maker.add_boards(2)
    await maker.start(timeout_s=100)
    await slow.tell("installing")
    assert (await maker.wait(100)).counts.failed == 2
    await slow.restart("2")
    await maker.steer(calls.ResumeRollout)
    assert (await maker.wait()).status == "finished"


@pytest.mark.parametrize(("reacts", "status"), [(False, "running"), (True, "halted")])
async def test_a_brief_return_during_a_halt_repeats_it_only_after_a_new_attempt(
    harness, maker, reacts, status
):
    await maker.add_boards(4)
    await maker.start(stages=[25, 100], timeout_s=100, soak_s=600)
    [board] = maker.offered()
    assert (await maker.wait(100)).status == "halted"
    await board.restart()
    await maker.steer(calls.ResumeRollout)
    if reacts:
        await board.tell("downloading")
    await harness.disconnect(board)
    assert (await maker.wait(100)).status == status


async def test_a_late_success_does_not_hide_a_time_out_at_the_resume(harness, maker):
    await maker.add_boards(10)
    await maker.start(stages=[20, 100], timeout_s=100)
    slow, silent = maker.offered()
    await slow.tell("installing")
    await maker.wait(50)
    await silent.tell("installing")
    assert (await maker.wait(50)).status == "halted"
    await slow.restart("2")
    harness.now += 50
    await maker.steer(calls.ResumeRollout)
    assert (await maker.wait()).status == "halted" and maker.offered() == [silent]


async def test_a_device_that_returns_does_not_use_up_the_excuse_of_another(maker):
    bad, away, other = await maker.add_boards(3)
    await maker.start(timeout_s=100, max_failure_percent=50)
    await other.tell("installing")
    await bad.install(rolls_back=True)
    await other.restart()
    assert (await maker.wait()).status == "halted"
    await maker.steer(calls.ResumeRollout)
    late, *healthy = await maker.add_boards(3)
    for each in healthy:
        await each.install()
    assert (await maker.wait(100)).counts.failed == 4
    for each in (away, late):
        await each.restart()
        await each.install()
    await maker.wait()
    [last] = await maker.add_boards(1)
    await last.install(rolls_back=True)
    assert (await maker.wait()).status == "finished"


async def test_an_excused_time_out_that_was_a_roll_back_halts_it_again(maker):
    await maker.add_boards(4)
    await maker.start(stages=[25, 100], timeout_s=100, soak_s=600)
    [board] = maker.offered()
    await board.tell("installing")
    assert (await maker.wait(100)).status == "halted"
    await maker.steer(calls.ResumeRollout)
    assert (await maker.wait()).status == "running"
    await board.restart()
    assert (await maker.wait(600)).status == "halted" and maker.offered() == [board]


async def test_a_resume_excuses_successes_without_rewriting_them(harness, maker):
    silent, *others = await maker.add_boards(3)
    await maker.start(timeout_s=100, max_failure_percent=30)
    for each in others:
        await each.install()
    assert (await maker.wait(100)).status == "halted"
    await maker.steer(calls.ResumeRollout)
    async with harness.workers[0].work() as work:
        marked = await work.rows(firmware_updates.select().where(firmware_updates.c.is_excused))
    assert [each.hardware_id for each in marked] == [silent.id]
    [late] = await maker.add_boards(1)
    await late.install(rolls_back=True)
    assert "1 of 1 updates since it was resumed" in (await maker.wait()).reason


async def test_a_device_that_returns_during_the_soak_gets_a_whole_one(harness, maker):
    await maker.add_boards(4)
    await maker.start(stages=[50, 100], soak_s=600, timeout_s=100, max_failure_percent=100)
    away, other = maker.offered()
    await other.install()
    await maker.wait(100)
    assert (await maker.wait(590)).next_stage_at
    await away.restart()
    assert (await maker.wait(20)).next_stage_at is None
    async with harness.workers[0].work() as work:
        assert (await work.row(rollouts.select())).due_at > harness.now
    await away.install()
    assert [(await maker.wait(each)).stage for each in (599, 1)] == [0, 1]


async def test_the_first_stage_is_not_always_the_same_devices(maker):
    await maker.add_boards(20)
    firsts = set()
    for version in "2345":
        await maker.start(version, stages=[50, 100])
        firsts.add(frozenset(await maker.outcomes()))
        await maker.steer(calls.CancelRollout)
    assert len(firsts) > 1
