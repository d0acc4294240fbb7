"""Heart-beats: what was agreed, and what is due."""

import math
from dataclasses import dataclass
from typing import Self

from netty_gateway.stomp.parser import whole_number
from smarthome_core.errors import Malformed

MIN_INTERVAL_MS = 500
# A browser runs a hidden tab's timers once a minute. WebSocket pings find the dead sooner.
MIN_BROWSER_INTERVAL_MS = 60_000
GRACE_S = 1.0


@dataclass(frozen=True)
class Heartbeats:
    """The agreed intervals. Infinity means none."""

    outgoing_s: float = math.inf
    incoming_s: float = math.inf

    @classmethod
    def negotiate(cls, header: str, wanted_ms: int) -> Self:
        if header.count(",") != 1:
            reason = "must be two numbers of milliseconds, such as 10000,10000"
            raise Malformed(reason, code="malformed_frame", field="heart-beat")
        offered, asked = (whole_number(each, "heart-beat") for each in header.split(","))
        return cls(
            outgoing_s=max(asked, MIN_INTERVAL_MS) / 1000 if asked else math.inf,
            incoming_s=max(offered, wanted_ms) / 1000 if offered else math.inf,
        )

    @property
    def check_every_s(self) -> float:
        return min(self.outgoing_s, self.incoming_s) / 4

    def is_due(self, quiet_s: float) -> bool:
        """Early enough that, at one check in `check_every_s`, no beat is late."""
        return quiet_s >= self.outgoing_s / 2

    def is_missed(self, silent_s: float) -> bool:
        return silent_s > 2 * self.incoming_s + GRACE_S
