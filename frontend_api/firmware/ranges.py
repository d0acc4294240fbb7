"""HTTP's range requests (RFC 9110, section 14), as far as resuming a download needs them."""

import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

_ONE_RANGE = re.compile(r"bytes=[ \t]*([0-9]{0,30})-([0-9]{0,30})", re.IGNORECASE)


def wanted_range(headers: Headers, size: int, etag: str) -> range | None:
    """`None` for the whole: a server may ignore a header that it does not understand."""
    match = _ONE_RANGE.fullmatch(headers.get("range", ""))
    if not match or not any(match.groups()) or headers.get("if-range", etag) != etag:
        return None
    first, last = match.groups()
    if not first:
        wanted = range(max(size - int(last), 0), size)
    elif last and int(last) < int(first):
        return None
    else:
        wanted = range(int(first), min(int(last or size) + 1, size))
    if not wanted:
        reason = f"The range lies outside the image, which has {size:,} bytes."
        raise HTTPException(416, reason, {"Content-Range": f"bytes */{size}"})
    return wanted
