from whitebox.firmware import Maker

from backend_worker.db.tables.homes import homes
from backend_worker.firmware.rollout_store import FIRMWARE_CHANGED
from backend_worker.runtime.late_events import emit_late_events
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.live import HomeUpdate


async def test_a_home_that_was_busy_at_an_offer_still_hears_of_it(harness, monkeypatch):
    maker = await Maker(harness).set_up()
    await maker.add_boards(1)
    until, sent, lock_homes = harness.now + 60, [], UnitOfWork.lock_homes
    async with harness.workers[0].work() as work:
        await work.update(homes, harness.home.id, watched_until=until, watchers={"web": until})
    for worker in harness.workers:
        worker.bus.notify = lambda _route, notice: sent.append(notice)

    def all_are_busy(work, home_ids, *, skip_locked=False):
        """SQLite has one writer, and so never skips a home by itself."""
        return lock_homes(work, [] if skip_locked else home_ids)

    def heard():
        return [each.events for each in sent if isinstance(each, HomeUpdate)]

    monkeypatch.setattr(UnitOfWork, "lock_homes", all_are_busy)
    assert (await maker.start()).counts.offered == 1
    assert heard() == []
    async with harness.workers[0].work() as work:
        await work.emit_when_free(["a deleted home"], FIRMWARE_CHANGED)
    for worker in harness.workers * 2:
        async with worker.work() as work:
            await emit_late_events(work)
    assert heard() == [[FIRMWARE_CHANGED]]
    assert [worker.late_events for worker in harness.workers] == [{}, {}]
