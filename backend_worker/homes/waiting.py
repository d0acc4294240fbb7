"""Where a maker's unclaimed units are once they may be in someone's house.

It is a home with no members, so nobody can see or control what is in it, by any route.
"""

from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes
from backend_worker.runtime.unit_of_work import UnitOfWork

KIND = "waiting"
SUFFIX = "-waiting"


def waiting_home_id(fleet_id: str) -> str:
    """It is next after its fleet in the order of locks. There may be no such home yet."""
    return fleet_id + SUFFIX


async def ensure_waiting_home(work: UnitOfWork, fleet_id: str) -> str:
    """Lock that of a locked fleet, which is made if need be."""
    home_id = waiting_home_id(fleet_id)
    await work.lock_homes([home_id])
    if home_id not in work.homes:
        details = {"name": "Unclaimed units", "timezone": "UTC", "created_at": work.now}
        work.homes[home_id] = await work.insert(homes, id=home_id, kind=KIND, **details)
    return home_id


def is_waiting(work: UnitOfWork, device: Row) -> bool:
    """For a device of a locked home. What it senses is nobody's, so none of that is stored."""
    return bool(work.homes[device.home_id].kind == KIND)
