"""The backup file: gzipped lines of JSON, written and read as a stream.

    {"format": "smarthome-backup", ...}        the header
    {"table": "homes", "columns": [...]}       then a line for each of its rows, as a list
    {"end": ROWS}

The last line and gzip's checksum show a file that was cut short or damaged.
"""

import base64
import gzip
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

FORMAT_VERSION = 1
BATCH_BYTES = 2**19
MAX_HEADER_BYTES = 2**16

_UNREADABLE = (gzip.BadGzipFile, EOFError, zlib.error, ValueError)


class BackupError(Exception):
    """Its message says what is wrong, and what to do."""


class Header(BaseModel):
    format: Literal["smarthome-backup"]
    version: int
    made_at: AwareDatetime
    revisions: list[str]
    sealing_key: str
    demo_password: str | None = None


@dataclass(frozen=True)
class Batch:
    table: str
    columns: list[str]
    rows: list[list[Any]]
    """Bytes are still in base64."""


class Writer:
    def __init__(self, file: IO[bytes], header: Header) -> None:
        self.rows = 0
        self._lines = gzip.GzipFile("", "wb", compresslevel=3, fileobj=file)
        self._encode = json.JSONEncoder(separators=(",", ":"), default=_as_text).encode
        self._write([header.model_dump(mode="json")])

    def start_table(self, name: str, columns: Sequence[str]) -> None:
        self._write([{"table": name, "columns": columns}])

    def add_rows(self, rows: Sequence[Iterable[Any]]) -> None:
        self._write(map(list, rows))
        self.rows += len(rows)

    def finish(self) -> None:
        self._write([{"end": self.rows}])
        self._lines.close()

    def _write(self, values: Iterable[Any]) -> None:
        self._lines.write("".join(f"{self._encode(value)}\n" for value in values).encode())


def _as_text(value: bytes) -> str:
    return base64.b64encode(value).decode()


class Reader:
    def __init__(self, file: IO[bytes]) -> None:
        self.rows = 0
        self._lines = gzip.GzipFile(mode="rb", fileobj=file)
        try:
            first = json.loads(self._lines.readline(MAX_HEADER_BYTES))
            if first["format"] == "smarthome-backup" and first["version"] > FORMAT_VERSION:
                raise made_by_newer_release()
            self.header = Header.model_validate(first)
        except (*_UNREADABLE, LookupError, TypeError, ValidationError):
            raise BackupError("This is not a file that `smarthome backup` made.") from None

    def batches(self) -> Iterator[Batch]:
        """Nothing may be committed before this has ended: only then is the file known whole."""
        try:
            yield from self._batches()
        except (*_UNREADABLE, LookupError, TypeError):
            raise damaged() from None

    def _batches(self) -> Iterator[Batch]:
        batch, size = Batch("", [], []), 0
        for line in self._lines:
            value = json.loads(line)
            if isinstance(value, list):
                batch.rows.append(value)
                size += len(line)
                self.rows += 1
                if size < BATCH_BYTES:
                    continue
                value = {"table": batch.table, "columns": batch.columns}
            if batch.rows:
                yield batch
            if "end" in value:
                # Reading to the very end makes gzip compare its checksum.
                if value["end"] == self.rows and not self._lines.read(1):
                    return
                break
            batch, size = Batch(value["table"], value["columns"], []), 0
        raise damaged()


def damaged() -> BackupError:
    return BackupError("The backup is cut short or damaged. Nothing was restored.")


def made_by_newer_release() -> BackupError:
    return BackupError("A newer smarthome-cloud made this backup. Upgrade this one to restore it.")
