"""Writes the manual's page of settings: `python -m smarthome.settings_page > FILE`."""

import itertools
from collections.abc import Iterable
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from smarthome_core.settings import Settings

FIRST_INTERNAL_SETTING = "node_name"

_PAGE = """\
# Configuration

<!-- Made by `python -m smarthome.settings_page > docs/operator/configuration.md`. Edit \
smarthome_core/settings.py. -->

Settings are environment variables, read when a process starts. An empty one counts as unset, and a
malformed one ends the process with one line that names it. Under
Compose, put them in `.env` beside `compose.yaml` and run `docker compose up --wait` again. Ports,
the demo and the data folder belong to the launchers: see [running.md](running.md#addresses).

## For the operator

{operator}

## For each process

The launchers and `compose.yaml` set these, except that you may give `SMARTHOME_DATABASE_URL` and
`SMARTHOME_SECRET_KEY`. You need the rest only to run `python -m frontend_api`, `netty_gateway` or
`backend_worker` under a supervisor of your own. A setting may also be a file, such as
`smarthome_amqp_url`, in the folder that `SMARTHOME_SECRETS_DIR` names.

{internal}
"""


def render() -> str:
    names = list(Settings.model_fields)
    operator = list(itertools.takewhile(FIRST_INTERNAL_SETTING.__ne__, names))
    return _PAGE.format(operator=_table(operator), internal=_table(names[len(operator) :]))


def _table(names: Iterable[str]) -> str:
    rows = (_row(name, Settings.model_fields[name]) for name in names)
    return "\n".join(["| Variable | Default | Meaning |", "|---|---|---|", *rows])


def _row(name: str, field: FieldInfo) -> str:
    meaning = field.description
    if get_origin(field.annotation) is Literal:
        meaning = f"{meaning} One of {', '.join(f'`{v}`' for v in get_args(field.annotation))}."
    default = str(field.default).lower() if isinstance(field.default, bool) else field.default
    shown = "" if field.default_factory or default in (None, "") else f"`{default}`"
    return f"| `SMARTHOME_{name.upper()}` | {shown} | {meaning} |"


if __name__ == "__main__":
    print(render(), end="")
