"""What we ask of a connection to either database."""

from collections.abc import Sequence
from typing import Any, Protocol

Records = Sequence[Sequence[Any]]
Execution = tuple[str, Sequence[Sequence[Any]]]
"""SQL, and the arguments for each time that it is to run."""


class Connection(Protocol):
    begin: str

    @property
    def is_usable(self) -> bool:
        """Whether it is open, and in no transaction."""

    async def run(self, executions: Sequence[Execution]) -> tuple[list[Records], Exception | None]:
        """Run them in order, up to the first that fails. Return their records, and its error.

        Raises `OSError` if the connection is lost.
        """

    async def close(self) -> None: ...


async def fetch(connection: Connection, sql: str, *, times: int = 1) -> Records:
    results, error = await connection.run([(sql, [()] * times)])
    if error:
        raise error
    return results[0]
