"""Fetches a firmware image over HTTP, going on from where a broken transfer stopped."""

import asyncio
import contextlib
import hashlib
import logging
import ssl
from typing import Protocol
from urllib.parse import urljoin, urlsplit

import httpx

from smarthome.client.errors import DownloadFailed
from smarthome.client.link import retry_delays, system_tls

log = logging.getLogger("smarthome.client")

SILENCE_S = 30.0
LONGEST_PAUSE_S = 60.0  # whatever Retry-After asks for
# A refusal can pass, as while the unit changes hands or the cloud is being upgraded.
MOST_REFUSALS = 4


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


def image_address(gateway_url: str, url: str) -> str:
    """`url` as a browser would read it on a page at the gateway's address."""
    base = gateway_url.replace("ws", "http", 1)
    address = urljoin(base, url)
    if urlsplit(address).scheme not in ("https", urlsplit(base).scheme):
        raise DownloadFailed("The image's address is not one to which the token can safely go.")
    return address


class Download:
    """Writes each byte once and in order, so `file` need not be able to seek."""

    def __init__(self, file: Writable, size: int, sha256: str) -> None:
        self._file, self._size, self._sha256 = file, size, sha256
        self._received = 0
        self._digest = hashlib.sha256()
        self._refusals = 0

    async def run(self, address: str, token: str, tls: ssl.SSLContext | None) -> None:
        """Outlasts any outage. Raises `DownloadFailed` where trying again cannot help."""
        headers = {"Authorization": f"Bearer {token}", "Accept-Encoding": "identity"}
        verify, delays = tls or system_tls(), retry_delays()
        async with httpx.AsyncClient(headers=headers, verify=verify, timeout=SILENCE_S) as http:
            while self._received < self._size:
                before, asked_s = self._received, 0.0
                try:
                    asked_s = await self._fetch_rest(http, address)
                except httpx.TransportError as problem:
                    log.info("The download broke off (%r); trying again.", problem)
                if self._received > before:
                    delays = retry_delays()
                if self._received < self._size:
                    await asyncio.sleep(asked_s + next(delays))
        if self._digest.hexdigest() != self._sha256.lower():
            raise DownloadFailed("The image does not match its SHA-256.")

    async def _fetch_rest(self, http: httpx.AsyncClient, address: str) -> float:
        """Return how long the cloud asks the device to stay away."""
        rest = {"Range": f"bytes={self._received}-"} if self._received else {}
        async with http.stream("GET", address, headers=rest) as response:
            status = response.status_code
            if status in (200, 206):
                # A proxy may ignore the range, and start from the beginning.
                await self._take(response, skip=self._received if status == 200 else 0)
            elif status < 500 and status not in (408, 429):
                self._refusals += 1
                if self._refusals >= MOST_REFUSALS:
                    raise DownloadFailed(f"The download was refused with HTTP {status}.")
            with contextlib.suppress(ValueError):
                return min(max(0, int(response.headers.get("Retry-After", ""))), LONGEST_PAUSE_S)
        return 0

    async def _take(self, response: httpx.Response, skip: int) -> None:
        async for data in response.aiter_raw():
            fresh, skip = data[skip:], max(0, skip - len(data))
            if self._received + len(fresh) > self._size:
                raise DownloadFailed("The image is larger than announced.")
            self._file.write(fresh)
            self._digest.update(fresh)
            self._received += len(fresh)
        # A body of a stated length that broke off has raised by now.
        if self._received < self._size and "Content-Length" in response.headers:
            raise DownloadFailed("The image is smaller than announced.")
