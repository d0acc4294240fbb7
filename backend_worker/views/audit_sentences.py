"""Puts an audit entry into words. They are not stored, so that a person's name can be erased."""

from backend_worker.db.schema import Row

_NOUNS = {"ntfy": "phone", "rollout": "roll-out"}
# By action: when someone else did it, when they did it themselves, and when nobody did.
_ABOUT_PEOPLE = {
    "joined": ("{who} added {name}", "{name} joined", "{name} joined"),
    "left": ("{name} left", "{name} left", "{name} left"),
    "removed": ("{who} removed {name}", "{name} left", "{name} lost access"),
    "changed": (
        "{who} changed the access of {name}",
        "{who} changed their own access",
        "The access of {name} changed",
    ),
    "let_in": ("{who} let {name} in", "{who} let themselves in", "{name} was let in"),
    "let_in_ended": (
        "{who} ended the visit of {name}",
        "{who} ended their visit",
        "The visit of {name} ended",
    ),
    "took_over": (
        "{who} passed automations to {name}",
        "{name} took over automations",
        "Automations passed to {name}",
    ),
}


def sentence_for(entry: Row) -> str:
    token = entry.cause.get("token")
    return _deed(entry) + (f", with the token “{token['name']}”." if token else ".")


def _deed(entry: Row) -> str:
    if entry.kind == "member" and entry.action in _ABOUT_PEOPLE:
        return _about_a_person(entry)
    thing = "the " + _NOUNS.get(entry.kind, entry.kind.replace("_", " "))
    if entry.kind == "invitation":
        thing = f"an invitation for a new {entry.name.lower()}"
    elif entry.name:
        thing += f" “{entry.name}”"
    return f"{entry.cause['name'] or 'The server'} {entry.action.replace('_', ' ')} {thing}"


def _about_a_person(entry: Row) -> str:
    by_another, by_themselves, by_nobody = _ABOUT_PEOPLE[entry.action]
    who, who_id = entry.cause["name"], entry.cause["id"]
    # A deleted account has lost its id, so it is not known whether two of them were the same.
    if not who or not (who_id or entry.subject_id):
        words = by_nobody
    else:
        words = by_themselves if who_id == entry.subject_id else by_another
    return words.format(who=who, name=entry.name)
