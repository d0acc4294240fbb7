"""The cloud's time, as seen from a device whose own clock may be unset or wrong."""

import time

# Far enough apart to stay distinct in a float and in the database.
_STAMP_STEP_S = 1e-5


class CloudClock:
    """Runs on the monotonic clock, so setting the device's wall clock does not move it."""

    def __init__(self) -> None:
        self.is_set = False
        self._offset = time.time() - time.monotonic()
        self._last_stamp = 0.0

    def set(self, cloud_time: float) -> None:
        self._offset = cloud_time - time.monotonic()
        self.is_set = True

    def now(self) -> float:
        return time.monotonic() + self._offset

    def stamp(self, monotonic_time: float | None = None) -> float:
        """Return a `ts` that is later than every one before it.

        Each `hello` shifts the offset by the network's delay. A stamp that followed it backwards
        would make the cloud file a fresh value as an old one.
        """
        moment = self.now() if monotonic_time is None else monotonic_time + self._offset
        self._last_stamp = round(max(moment, self._last_stamp + _STAMP_STEP_S), 6)
        return self._last_stamp
