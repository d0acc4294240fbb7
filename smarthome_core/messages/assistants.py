"""What an assistant does on other terms than a program.

Each is an operation of its own, not a flag on the ordinary one. A worker of an earlier release
would ignore a flag, and open the lock.
"""

from smarthome_core.fields import Id
from smarthome_core.messages.automations import Automation, NewAutomation
from smarthome_core.messages.base import Read, Write
from smarthome_core.messages.commands import SendCommand
from smarthome_core.messages.scenes import RunScene


class AdmitAssistant(Read[None]):
    """Refused unless the token is an API token that works."""

    heeds_limits = True


class SendAssistantCommand(SendCommand):
    pass


class RunAssistantScene(RunScene):
    pass


class DraftAutomation(Write[Automation]):
    """A draft does nothing until someone switches it on, so it takes no `admin` token."""

    scope = "control"
    home_id: Id
    automation: NewAutomation
