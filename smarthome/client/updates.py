"""Firmware updates: one at a time, with the cloud told how far it has got."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from smarthome.client.download import Download, Writable, image_address
from smarthome.client.errors import Closed, DownloadFailed, Refused, Rejected
from smarthome.client.link import Link

log = logging.getLogger("smarthome.client")

LONGEST_VERSION = 64
LONGEST_MESSAGE = 200


@dataclass(frozen=True)
class Update:
    """An image that the cloud offers. `signature` is the maker's, as it was uploaded."""

    id: str
    version: str
    size: int
    sha256: str
    signature: str | None
    _download: Callable[[Writable], Awaitable[None]] = field(repr=False)

    async def download(self, file: Writable) -> None:
        """Write the image to a binary file, and return when it may be installed.

        By then its size and SHA-256 are checked, and the cloud expects a restart. Let any
        exception pass: the client tells the cloud what is to be told.
        """
        await self._download(file)


UpdateHandler = Callable[[Update], Awaitable[None]]


class _Withdrawn(Exception):
    """The cloud no longer wants this image installed."""


class Updates:
    """Runs the cloud's offers through an `on_update` handler."""

    def __init__(self, link: Link, boot: str) -> None:
        self._link, self._boot = link, boot
        self._version = ""
        self._on_update: UpdateHandler | None = None
        self._current_id: str | None = None
        self._installing = False
        self._task: asyncio.Task[None] | None = None

    def start(self, version: str, on_update: UpdateHandler | None) -> asyncio.Future[Any]:
        if not 0 < len(version := version.strip()) <= LONGEST_VERSION:
            raise ValueError(f"A firmware version has 1 to {LONGEST_VERSION} characters.")
        if self._version:
            raise RuntimeError("The firmware is reported once. A new version needs a new client.")
        self._version, self._on_update = version, on_update
        return self._declare()

    def offer(self, params: dict[str, Any]) -> None:
        """An offer is repeated until the cloud sees its effect, so none needs to be kept."""
        if not self._version or params.get("version") == self._version:
            return
        if (update := self._read(params)) is None or update.id == self._current_id:
            return
        if self._task is not None and not self._task.done():
            if self._installing:
                return
            self._task.cancel()  # Another roll-out has overtaken it.
        self._current_id, self._installing = update.id, False
        self._task = asyncio.create_task(self._take(update, after=self._task))

    def _read(self, params: dict[str, Any]) -> Update | None:
        match params:
            case {
                "id": str(update_id),
                "version": str(version),
                "size": int(size),
                "sha256": str(sha256),
                "url": str(url),
            }:

                async def download(file: Writable) -> None:
                    await self._download(update_id, url, Download(file, size, sha256))

                return Update(update_id, version, size, sha256, params.get("signature"), download)
        log.warning("Skipped an update that is not fully described.")
        return None

    async def _take(self, update: Update, after: asyncio.Task[None] | None) -> None:
        if after is not None:
            await asyncio.wait([after])  # Two handlers must not write to one file.
        with contextlib.suppress(Closed):
            if await self._run_handler(update):
                return
            self._declare()
            self._current_id = None

    async def _run_handler(self, update: Update) -> bool:
        """Return whether only the restart is left."""
        try:
            if self._on_update is None:
                raise Refused("This device takes no updates.")
            await self._on_update(update)
            return True
        except _Withdrawn:
            return False
        except Closed:
            raise
        except (Refused, DownloadFailed) as reason:
            message = str(reason) or "The device refused."
        except Exception as error:
            log.exception("The update to %s failed.", update.version)
            # Only its kind: the maker reads this, and the text might tell of the home.
            message = f"The device failed while updating ({type(error).__name__})."
        with contextlib.suppress(Rejected):
            await self._declare(id=update.id, state="failed", message=message[:LONGEST_MESSAGE])
        return False

    async def _download(self, update_id: str, url: str, download: Download) -> None:
        link = self._link
        address = image_address(link.url, url)
        self._declare(id=update_id, state="downloading")
        await download.run(address, link.token, link.tls)
        self._installing = True
        try:
            # Without this on record, the cloud could not tell a roll-back from a power cut.
            await self._declare(id=update_id, state="installing")
        except Rejected:
            raise _Withdrawn from None

    def _declare(self, **update: str) -> asyncio.Future[Any]:
        params: dict[str, Any] = {"version": self._version, "boot": self._boot}
        if update:
            params["update"] = update
        return self._link.outbox.declare("firmware", "firmware", params)

    async def close(self) -> None:
        if self._task is not None and self._task is not asyncio.current_task():
            self._task.cancel()
            await asyncio.wait([self._task])
