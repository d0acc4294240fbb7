"""Progress: a live bar in a terminal, and a plain line now and then anywhere else."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

REDRAW_EVERY_S = 0.25
PLAIN_LINE_EVERY_S = 5.0

# How many of the total are done, and a line that describes the run.
Status = Callable[[], tuple[int, str]]


def print_line(line: str) -> None:
    print(line, flush=True)


@contextlib.asynccontextmanager
async def show_progress(total: int, status: Status) -> AsyncIterator[None]:
    console = Console()
    live = console.is_terminal and not console.is_dumb_terminal
    task = asyncio.create_task(_draw(console, total, status) if live else _print(status))
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        print_line(status()[1])


async def _draw(console: Console, total: int, status: Status) -> None:
    columns = BarColumn(12), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, auto_refresh=False) as progress:
        bar = progress.add_task("", total=total)
        while True:
            done, line = status()
            progress.update(bar, completed=done, description=line, refresh=True)
            await asyncio.sleep(REDRAW_EVERY_S)


async def _print(status: Status) -> None:
    while True:
        await asyncio.sleep(PLAIN_LINE_EVERY_S)
        print_line(status()[1])
