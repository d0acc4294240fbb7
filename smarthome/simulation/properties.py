"""A device's properties as the cloud describes them, in `hello` and in the list of types."""

from collections.abc import Iterable, Mapping
from typing import Any

from smarthome_core.device_types import Property

Properties = Mapping[str, Property]


def read_properties(descriptions: Iterable[Mapping[str, Any]]) -> Properties:
    return {item["key"]: Property.model_validate(item) for item in descriptions}
