"""Frames, and how each version of STOMP writes them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Version = Literal["1.0", "1.1", "1.2"]
VERSIONS: tuple[Version, ...] = ("1.0", "1.1", "1.2")
HEARTBEAT = b"\n"

ESCAPES: dict[Version, dict[str, str]] = {
    "1.0": {},
    "1.1": {"\\": "\\\\", "\n": "\\n", ":": "\\c"},
    "1.2": {"\\": "\\\\", "\n": "\\n", ":": "\\c", "\r": "\\r"},
}
NEVER_ESCAPED = frozenset({"CONNECT", "STOMP", "CONNECTED"})

# 1.0 has no escapes. What would start another header is still written as one, and stays text.
_LINE_BREAKS = {"\n": "\\n", "\r": "\\r"}
_IN_VALUES = {version: str.maketrans(ESCAPES[version] or _LINE_BREAKS) for version in VERSIONS}
_IN_NAMES = {version: _IN_VALUES[version] | {ord(":"): "\\c"} for version in VERSIONS}
_SPECIAL = re.compile(r"[\\\n\r:]")


@dataclass(slots=True)
class Frame:
    command: str
    headers: dict[str, str]
    body: bytes = b""


def encode(frame: Frame, version: Version) -> bytes:
    headers: Iterable[tuple[str, str]] = frame.headers.items()
    if _SPECIAL.search("".join([*frame.headers, *frame.headers.values()])):
        version = "1.0" if frame.command in NEVER_ESCAPED else version
        # Not a dict: in 1.0, two names may be written alike.
        headers = [
            (name.translate(_IN_NAMES[version]), value.translate(_IN_VALUES[version]))
            for name, value in headers
        ]
    lines = "".join([f"{name}:{value}\n" for name, value in headers])
    return b"%b\n%b\n%b\0" % (frame.command.encode(), lines.encode(), frame.body)
