"""Which tokens an assistant may hold."""

from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Unauthenticated
from smarthome_core.messages.assistants import AdmitAssistant


@handles(AdmitAssistant)
async def admit_assistant(work: UnitOfWork, request: Request[AdmitAssistant]) -> None:
    """A session has no name, so the timeline could not tell the assistant from the person."""
    if request.user.token_kind == "session":
        reason = "An assistant needs an API token, not a session's. Make one on the account page."
        raise Unauthenticated(reason, code="api_token_required")
