"""Bounds how many transfers are under way, since each holds buffers for as long as it lasts."""

import contextlib
from collections import Counter
from collections.abc import Iterator

from smarthome_core.errors import OVERLOADED, TooMany, Unavailable

RETRY_AFTER_S = 10


class Places:
    def __init__(self, noun: str, *, in_all: int, per_maker: int, per_token: int) -> None:
        self._noun = noun
        self._in_all, self._per_maker, self._per_token = in_all, per_maker, per_token
        self._taken: Counter[str] = Counter()
        """By fleet, by token, and under the empty key all of them."""

    @contextlib.contextmanager
    def take(self, fleet_id: str, token: str) -> Iterator[None]:
        taken, keys = self._taken, ("", fleet_id, token)
        if taken[token] >= self._per_token:
            reason = f"You have too many {self._noun} under way. Try again when one has ended."
            raise TooMany(reason, code="rate_limited", retry_after_s=RETRY_AFTER_S)
        if taken[fleet_id] >= self._per_maker or taken[""] >= self._in_all:
            reason = f"Too many {self._noun} are under way. Try again shortly."
            raise Unavailable(reason, code=OVERLOADED, retry_after_s=RETRY_AFTER_S)
        taken.update(keys)
        try:
            yield
        finally:
            taken.subtract(keys)
            for key in keys:
                if not taken[key]:
                    del taken[key]
