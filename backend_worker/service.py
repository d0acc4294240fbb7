"""Starts and stops a worker."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from backend_worker.accounts.credentials import authenticate
from backend_worker.accounts.operators import create_first_operator
from backend_worker.admin.metrics import with_age_metric
from backend_worker.db.database import Database
from backend_worker.db.dialects import is_transient, summary
from backend_worker.db.migrate import migrate
from backend_worker.homes.preloading import preload
from backend_worker.jobs.runner import MAX_CONCURRENT_JOBS, JobRunner
from backend_worker.runtime import registry
from backend_worker.runtime.dispatcher import Dispatcher
from backend_worker.runtime.executor import Executor
from backend_worker.runtime.nodes import record_own_stop
from backend_worker.runtime.outage_grace import follow_outage_grace
from backend_worker.runtime.periodic import run_periodically
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.bus import topology
from smarthome_core.bus.transport import Transport
from smarthome_core.logs import get_logger
from smarthome_core.node import Node
from smarthome_core.settings import Settings
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

# Small, because what a frozen worker has prefetched must wait for its caller's resend.
PREFETCH = 32
DRAIN_S = 5
UNUSABLE_FILE = ("SQLITE_CANTOPEN", "SQLITE_NOTADB")


@contextlib.asynccontextmanager
async def running(settings: Settings, transport: Transport) -> AsyncIterator[Node]:
    registry.load_features()
    node = Node("worker", settings, transport)
    async with Database(settings.secret("database_url")) as database:
        worker = Worker(database, node.bus, settings)
        await _prepare_database(worker)
        calls = Tasks()
        dispatcher = Dispatcher(worker, Executor(worker, node.meter, authenticate, preload), calls)
        for queue in topology.CALL_QUEUES.values():
            node.bus.serve(queue, with_age_metric(queue, dispatcher.take), prefetch=PREFETCH)
        worker.yield_to_calls = dispatcher.yield_to_calls
        jobs = JobRunner(worker, calls)
        node.bus.serve(topology.JOBS, jobs.take, prefetch=MAX_CONCURRENT_JOBS)
        async with node.running(), calls:
            async with Tasks() as background:
                background.spawn(follow_outage_grace(worker))
                background.spawn(dispatcher.report_progress())
                for task in registry.PERIODIC_TASKS:
                    background.spawn(run_periodically(worker, task))
                for service in registry.BACKGROUND_TASKS:
                    background.spawn(service(worker))
                yield node
                node.draining = jobs.stopping = True
                await transport.stop_taking_work()
            await calls.drain(DRAIN_S)
        if not node.fatal.done():
            await record_own_stop(worker, node.id)


async def _prepare_database(worker: Worker) -> None:
    """Wait for the database, however long it takes: services may start in any order."""
    last_reason = None
    while True:
        try:
            await migrate(worker.database)
            return await create_first_operator(worker)
        except Exception as error:
            if getattr(getattr(error, "orig", None), "sqlite_errorname", "") in UNUSABLE_FILE:
                reason = "The SQLite file cannot be opened as a database."
                raise SystemExit(f"{reason} Check it, and SMARTHOME_DATABASE_URL.") from None
            if not is_transient(error):
                raise
            if (reason := summary(error)) != last_reason:
                log.warning("no database; retrying", reason=reason)
            last_reason = reason
        await asyncio.sleep(0.25)
