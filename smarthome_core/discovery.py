"""Finds features by importing them, so that no list of them has to be kept."""

import importlib
import pkgutil
from collections.abc import Iterator
from types import ModuleType


def import_modules(package: str, *, skip: tuple[str, ...] = ()) -> Iterator[ModuleType]:
    """Import every public module below `package`, in the order of their names."""
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        if found.name.startswith("_") or found.name in skip:
            continue
        name = f"{package}.{found.name}"
        yield importlib.import_module(name)
        if found.ispkg:
            yield from import_modules(name, skip=skip)
