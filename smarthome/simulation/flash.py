"""What a simulated device does with a firmware image: a line in it says how bad it is."""

import re
from typing import Literal, cast

Fault = Literal["refuse", "rollback", "silence"]

HEAD_BYTES = 256
_FAULT = re.compile(rb"simulate: *(refuse|rollback|silence)\b")


class Flash:
    """Keeps only an image's beginning, so that thousands of devices can download at once."""

    def __init__(self) -> None:
        self._head = b""

    def write(self, data: bytes) -> None:
        self._head += data[: HEAD_BYTES - len(self._head)]

    @property
    def fault(self) -> Fault | None:
        found = _FAULT.search(self._head)
        return cast(Fault, found[1].decode()) if found else None
