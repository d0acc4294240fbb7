"""Heart-beats: what was agreed, and what is due."""

import math
from dataclasses import dataclass
from typing import Self

from netty_gateway.stomp.parser import whole_number
from smarthome_core.errors import Malformed

SHORTEST_MS = 500
# A browser runs a hidden tab's timers once a minute. WebSocket pings find the dead sooner.
SHORTEST_FROM_BROWSERS_MS = 60_000
SLACK_S = 1.0


@dataclass(frozen=True)
class Heartbeats:
    """The agreed intervals. Infinity means none."""

    outward_s: float = math.inf
    inward_s: float = math.inf

    @classmethod
    def agree(cls, header: str, wanted_ms: int) -> Self:
        if header.count(",") != 1:
            reason = "must be two numbers of milliseconds, such as 10000,10000"
            raise Malformed(reason, code="malformed_frame", field="heart-beat")
        offered, asked = (whole_number(each, "heart-beat") for each in header.split(","))
        return cls(
            outward_s=max(asked, SHORTEST_MS) / 1000 if asked else math.inf,
            inward_s=max(offered, wanted_ms) / 1000 if offered else math.inf,
        )

    @property
    def check_every_s(self) -> float:
        return min(self.outward_s, self.inward_s) / 4

    def is_due(self, quiet_s: float) -> bool:
        """Early enough that, at one check in `check_every_s`, no beat is late."""
        return quiet_s >= self.outward_s / 2

    def is_missed(self, silent_s: float) -> bool:
        return silent_s > 2 * self.inward_s + SLACK_S
