"""Structured logs, and the level that an operator can change while a process runs."""

import logging
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from smarthome_core.settings import LogLevel, Settings

SHARED_PACKAGES = ("smarthome_core", "smarthome")


def get_logger(name: str) -> structlog.stdlib.BoundLogger:
    return structlog.stdlib.get_logger(name)


def configure_logging(settings: Settings) -> None:
    def add_node(_logger: WrappedLogger, _method: str, event: EventDict) -> EventDict:
        event.setdefault("node", settings.node_name)
        return event

    facts: list[Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,  # Plain tracebacks: local variables hold secrets.
    ]
    renderer: Processor
    if settings.log_format == "json":
        facts.append(add_node)
        renderer = structlog.processors.JSONRenderer()
    else:
        renderer = structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *facts,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=facts)
    )
    # Libraries stay at WARNING whatever the operator asks: below it they print URLs, headers
    # and frames, tokens included.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # The bus reports a lost broker itself, in one line.
    for library in ("aiormq", "aio_pika"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    set_level(settings.log_level, *SHARED_PACKAGES)


def set_level(level: LogLevel, *packages: str) -> None:
    for package in packages:
        logging.getLogger(package).setLevel(level)
