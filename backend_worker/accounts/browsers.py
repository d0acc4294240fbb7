"""Names a browser well enough for its owner to tell their sessions apart."""

import re

from smarthome_core.fields import as_name

# The first match counts, since browsers also claim to be those that came before them.
_BROWSERS = {
    "Edge": r"Edg(e|A|iOS)?/",
    "Opera": r"OPR/",
    "Samsung Internet": r"SamsungBrowser/",
    "Firefox": r"Firefox/|FxiOS/",
    "Chrome": r"Chrome/|CriOS/",
    "Safari": r"Safari/|Mobile/",
}
_SYSTEMS = {
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Android": "Android",
    "ChromeOS": "CrOS",
    "Windows": "Windows",
    "Mac": "Macintosh",
    "Linux": "Linux",
}


def browser_of(user_agent: str | None) -> str | None:
    """Such as `Firefox on Android`, or for a program its own name, such as `curl`."""
    if not user_agent:
        return None
    browser, system = _first(_BROWSERS, user_agent), _first(_SYSTEMS, user_agent)
    name = browser or as_name(user_agent.partition("/")[0], longest=40)
    return f"{name} on {system}" if name and system else name or None


def _first(patterns: dict[str, str], text: str) -> str | None:
    return next((name for name, pattern in patterns.items() if re.search(pattern, text)), None)
