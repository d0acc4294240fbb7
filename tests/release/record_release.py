"""Records this checkout's public interfaces: `python tests/release/record_release.py NAME`.

Run it on the released commit, and commit the new folder beside the earlier ones. From then on,
test_releases.py fails on a change that would break a user of that release.
"""

import json
import re
import sys
from enum import Enum
from pathlib import Path

import typer.main

from backend_worker.runtime.registry import OPERATIONS, load_features
from frontend_api.app import create_api
from smarthome.cli import build_app
from smarthome_core.discovery import import_modules
from smarthome_core.messages.base import Notice
from smarthome_core.settings import Settings

RELEASES = Path(__file__).parent
ROOT = RELEASES.parents[1]

_READ_BY_COMPOSE = re.compile(r"\$\{(SMARTHOME_\w+)")
_READ_BY_PYTHON = re.compile(r'(?:environ\.get\(|environ\[|getenv\()\s*"(SMARTHOME_\w+)"')


def current_interfaces():
    """Return the content of each file of a release, by the file's stem."""
    return {
        "openapi": create_api().openapi(),
        "commands": describe_commands(build_app()),
        "settings": _variables_outside_settings() | describe_settings(Settings),
        "messages": describe_messages(),
    }


def describe_messages():
    """List the names that travel on the broker, and that dead letters store."""
    load_features()
    list(import_modules("smarthome_core"))
    return {
        # Keyed by `Call.op`. It leaves out base classes, which are never sent.
        "operations": sorted(OPERATIONS),
        "notices": sorted({each.__name__ for each in _subclasses(Notice)}),
    }


def _subclasses(base):
    for each in base.__subclasses__():
        yield each
        yield from _subclasses(each)


def describe_commands(app):
    """Map each command, such as "smarthome cluster up", to its options and arguments."""
    return dict(_commands(typer.main.get_command(app), "smarthome"))


def _commands(command, name):
    inputs = {}
    # An argument is known by its position, since nobody types its name.
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for position, argument in enumerate(arguments, start=1):
        inputs[f"argument {position}"] = _describe_parameter(argument)
    for option in (each for each in command.params if each.param_type_name == "option"):
        spellings = [*option.opts, *option.secondary_opts]
        for spelling in spellings:
            inputs[spelling] = _describe_parameter(option) | {
                "flag": option.is_flag,
                "aliases": [each for each in spellings if each != spelling],
            }
    yield name, inputs
    for word, subcommand in sorted(getattr(command, "commands", {}).items()):
        yield from _commands(subcommand, f"{name} {word}")


def _describe_parameter(parameter):
    choices, variables = parameter.type_descriptor.choices, parameter.envvar or []
    return {
        "required": parameter.required,
        "choices": choices and [each.value if isinstance(each, Enum) else each for each in choices],
        "repeatable": parameter.multiple or parameter.nargs == -1,
        "variables": [variables] if isinstance(variables, str) else list(variables),
    }


def describe_settings(model):
    """Map each field's environment variable to whether it is required, and to its choices."""
    schema = model.model_json_schema()
    return {
        f"{model.model_config['env_prefix']}{name}".upper(): {
            "required": name in schema.get("required", ()),
            "choices": _choices(field, schema.get("$defs", {})),
        }
        for name, field in schema["properties"].items()
    }


def _choices(field, definitions):
    for each in field.get("anyOf", [field]):
        if "$ref" in each:
            each = definitions[each["$ref"].rpartition("/")[2]]
        if "enum" in each or "const" in each:
            return each.get("enum") or [each["const"]]
    return None


def _variables_outside_settings():
    names = _READ_BY_COMPOSE.findall((ROOT / "compose.yaml").read_text(encoding="utf-8"))
    for package in ("smarthome", "smarthome_core"):
        for source in (ROOT / package).rglob("*.py"):
            names += _READ_BY_PYTHON.findall(source.read_text(encoding="utf-8"))
    return {name: {"required": False, "choices": None} for name in sorted(names)}


def record(folder):
    """Write a release. One that exists is never replaced."""
    interfaces = current_interfaces()
    folder.mkdir()
    for name, content in interfaces.items():
        text = json.dumps(content, indent=1) + "\n"
        (folder / f"{name}.json").write_text(text, encoding="utf-8", newline="\n")


def load(folder):
    return {file.stem: json.loads(file.read_bytes()) for file in folder.glob("*.json")}


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    try:
        record(RELEASES / sys.argv[1])
    except FileExistsError:
        sys.exit(f"{sys.argv[1]} is already recorded, and a release never changes.")
