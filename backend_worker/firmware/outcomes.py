"""What a device's firmware report means for its update. No I/O."""

from typing import Any

from backend_worker.db.schema import Row
from smarthome_core.messages.firmware_reports import StoreFirmwareReport
from smarthome_core.messages.rollouts import FailureKind

BEFORE_INSTALLING = ("offered", "downloading")

Changes = dict[str, Any]


def failed(failure: FailureKind, message: str) -> Changes:
    return {"status": "failed", "failure": failure, "message": message}


def judge(
    update: Row, call: StoreFirmwareReport, *, may_install: bool, is_open: bool, is_healthy: bool
) -> Changes:
    """The columns that change. The row also has `new_version`, which is its roll-out's."""
    if is_open and _is_back_untouched(update, call):
        return {"status": "offered", "failure": None, "message": None, "ended_at": None}
    wanted = _wanted(update, call, may_install, is_healthy)
    return {name: value for name, value in wanted.items() if getattr(update, name) != value}


def _wanted(update: Row, call: StoreFirmwareReport, may_install: bool, is_healthy: bool) -> Changes:
    report = call.report
    progress = report.update if report.update and report.update.id == update.id else None
    if report.version == update.new_version:
        # Only a new connection shows that the new firmware can reach us.
        if call.number > 1 or update.status == "succeeded":
            return {}
        return {"status": "succeeded", "failure": None, "message": None, "boot": report.boot}
    if _has_rolled_back(update, call):
        message = f"It came back on {report.version}."
        return failed("rolled_back", f"{message} {(progress and progress.message) or ''}".strip())
    is_early = update.status in BEFORE_INSTALLING
    if progress and progress.state == "failed":
        if is_early and not is_healthy:  # Our outage may have broken its download.
            return {"status": "offered"}
        if is_early or update.status == "installing":
            return failed("reported", progress.message or "The device gave no reason.")
    if not is_early:
        return {}
    wanted: Changes = {"from_version": report.version}
    if progress is None:
        return wanted | ({"status": "offered"} if call.number == 1 else {})
    if progress.state == "downloading":
        return wanted | {"status": "downloading"}
    if may_install:
        return wanted | {"status": "installing", "boot": report.boot}
    return wanted | {"status": "offered"}


def _has_rolled_back(update: Row, call: StoreFirmwareReport) -> bool:
    if update.boot in (None, call.report.boot):
        return False
    if update.status == "succeeded":  # Any other version was put there by someone.
        return bool(call.report.version == update.from_version)
    return bool(update.status == "installing" or update.failure == "timed_out")


def _is_back_untouched(update: Row, call: StoreFirmwareReport) -> bool:
    """It was away past its time limit, and had not begun to install."""
    was_away = update.failure == "timed_out" and update.boot is None and call.number == 1
    return bool(was_away and call.report.version == update.from_version)
