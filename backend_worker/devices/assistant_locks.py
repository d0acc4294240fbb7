"""An assistant acts on text that anyone may have written, so a lock must be given to it by name.

That covers a lock's settings too, since one of them may keep it from locking itself.
"""

from collections.abc import Iterable

from backend_worker.db.schema import Row
from backend_worker.devices.records import properties_of
from backend_worker.runtime.principal import Principal
from smarthome_core.errors import Forbidden
from smarthome_core.locks import is_lock


def check_lock_is_named(user: Principal, device: Row) -> None:
    if is_lock(properties_of(device)) and device.id not in (user.device_ids or ()):
        raise lock_refused(f"“{device.name}” is a lock, and this token does not name it.")


def check_no_locks(what: str, targets: Iterable[Row]) -> None:
    """For scenes and drafts. A token that names devices has neither, so none names their locks."""
    for device in targets:
        if is_lock(properties_of(device)):
            raise lock_refused(f"The {what} sets the lock “{device.name}”.")


def lock_refused(why: str) -> Forbidden:
    rule = "An assistant may set a lock only directly, with a token that has it in device_ids."
    return Forbidden(f"{why} {rule} Nothing was done.", code="lock_not_named")
