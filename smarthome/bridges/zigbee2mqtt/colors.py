"""A Zigbee light's colour as `#rrggbb`, at full brightness: that is a property of its own."""

import colorsys
import math
from collections.abc import Iterable
from typing import Any

# CIE XYZ to linear sRGB.
_TO_RGB = ((3.2406, -1.5372, -0.4986), (-0.9689, 1.8758, 0.0415), (0.0557, -0.2040, 1.0570))


def to_hex(color: Any, mode: Any = None) -> str | None:
    """`mode` says which of two notations is current, when the payload has both."""
    if not isinstance(color, dict):
        return None
    from_xy, from_hs = _from_xy(color), _from_hs(color)
    given = color.get("hex")
    return (from_hs or from_xy if mode == "hs" else from_xy or from_hs) or (
        given.lower() if isinstance(given, str) else None
    )


def to_hue(color: str) -> dict[str, int]:
    hue, saturation, _ = colorsys.rgb_to_hsv(*(each / 255 for each in bytes.fromhex(color[1:])))
    return {"hue": round(hue * 360), "saturation": round(saturation * 100)}


def _in_range(value: Any, high: float) -> bool:
    return type(value) in (int, float) and 0 <= value <= high


def _from_xy(color: dict[str, Any]) -> str | None:
    x, y = color.get("x", -1), color.get("y", -1)
    if not (_in_range(x, 1) and _in_range(y, 1)):
        return None
    linear = [max(a * x + b * y + c * (1 - x - y), 0) for a, b, c in _TO_RGB]
    if not (brightest := max(linear)):
        return None
    return _format_hex(_gamma(each / brightest) for each in linear)


def _from_hs(color: dict[str, Any]) -> str | None:
    hue, saturation = color.get("hue", -1), color.get("saturation", -1)
    if not (_in_range(hue, 360) and _in_range(saturation, 100)):
        return None
    return _format_hex(colorsys.hsv_to_rgb(hue / 360, saturation / 100, 1))


def _gamma(linear: float) -> float:
    return 12.92 * linear if linear <= 0.0031308 else 1.055 * math.pow(linear, 1 / 2.4) - 0.055


def _format_hex(channels: Iterable[float]) -> str:
    return "#" + bytes(round(255 * each) for each in channels).hex()
