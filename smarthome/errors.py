"""The one error that the command shows as a line of advice and not as a traceback."""


class CommandError(Exception):
    """Its message is one line that says what is wrong and what to do about it."""
