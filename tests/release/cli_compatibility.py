"""Lists the changes to commands and settings that would break a script or an .env file."""


def command_breaks(old, new):
    breaks = []
    for command, inputs in old.items():
        if command in new:
            breaks += [f"{command}: {each}" for each in input_breaks(inputs, new[command])]
        else:
            breaks.append(f"{command}: the command is gone")
    return breaks


def input_breaks(old, new):
    """Compare one command's options and arguments, or all the settings."""
    breaks = []
    for name, was in old.items():
        changes = _changes(was, new[name]) if name in new else ["is gone"]
        breaks += [f"{name} {each}" for each in changes]
    always_given = {name for name, was in old.items() if was["required"]}
    for name, now in new.items():
        if now["required"] and always_given.isdisjoint([name, *now.get("aliases", ())]):
            breaks.append(f"{name} is now required")
    return breaks


def _changes(was, now):
    if now["choices"] and not was["choices"]:
        yield "now takes only some values"
    elif now["choices"]:
        yield from (f"no longer takes {c!r}" for c in was["choices"] if c not in now["choices"])
    if was.get("flag") != now.get("flag"):
        yield "now needs a value" if was["flag"] else "no longer takes a value"
    if was.get("repeatable") and not now["repeatable"]:
        yield "can no longer be repeated"
    for variable in was.get("variables", ()):
        if variable not in now["variables"]:
            yield f"no longer reads {variable}"
