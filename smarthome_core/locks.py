"""What counts as a lock, whichever protocol it speaks."""

from collections.abc import Iterable

from smarthome_core.device_types import LOCKED, Property


def is_locking(described: Property) -> bool:
    """Locks, latches and garage doors are known by the short life of their commands."""
    return described.max_ttl_s is not None or described.key == LOCKED.key


def is_lock(properties: Iterable[Property]) -> bool:
    """Zigbee2MQTT describes the child lock of a plug or a radiator valve as a lock too."""
    return any(
        each.writable and is_locking(each) and not each.key.startswith("child_lock")
        for each in properties
    )
