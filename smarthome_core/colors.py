"""Colours as RGB channels from 0 to 255, and as points (x, y) of the CIE 1931 diagram."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Channels = tuple[int, ...]
Point = tuple[float, float]
Vector = Sequence[float]


def channels_of(color: str) -> Channels:
    return tuple(bytes.fromhex(color[1:]))


@dataclass(frozen=True)
class ColorSpace:
    to_xyz: tuple[Vector, Vector, Vector]
    has_gamma: bool = True

    def xy_of(self, channels: Channels) -> Point:
        linear = [_decode(each / 255) if self.has_gamma else each / 255 for each in channels]
        x, y, z = (_dot(row, linear) for row in self.to_xyz)
        total = (x + y + z) or 1
        return x / total, y / total

    def channels_at(self, x: float, y: float) -> Channels:
        """At full brightness. A point that the space lacks gives a colour at its edge."""
        first, second, third = zip(*self.to_xyz, strict=True)
        # The inverse matrix but for a factor, which the scaling to full brightness removes.
        inverse = (_cross(second, third), _cross(third, first), _cross(first, second))
        linear = [max(_dot(row, (x, y, 1 - x - y)), 0) for row in inverse]
        scaled = (each / max(linear) for each in linear)
        return tuple(round(255 * (_encode(each) if self.has_gamma else each)) for each in scaled)


SRGB = ColorSpace(((0.4124, 0.3576, 0.1805), (0.2126, 0.7152, 0.0722), (0.0193, 0.1192, 0.9505)))
WIDE_RGB = ColorSpace(
    ((0.664511, 0.154324, 0.162028), (0.283881, 0.668433, 0.047685), (0.000088, 0.07231, 0.986039))
)
"""Wide RGB D65, in which Zigbee2MQTT reads a hex colour."""


def white_at(kelvin: float) -> Point:
    """The colour of a black body, by Krystek's approximation for 1,000 to 15,000 K."""
    t = min(max(kelvin, 1000), 15000)
    u = (0.860117757 + 1.54118254e-4 * t + 1.28641212e-7 * t**2) / (
        1 + 8.42420235e-4 * t + 7.08145163e-7 * t**2
    )
    v = (0.317398726 + 4.22806245e-5 * t + 4.20481691e-8 * t**2) / (
        1 - 2.89741816e-5 * t + 1.61456053e-7 * t**2
    )
    divisor = 2 * u - 8 * v + 4
    return 3 * u / divisor, 2 * v / divisor


def _dot(a: Vector, b: Vector) -> float:
    return sum(p * q for p, q in zip(a, b, strict=True))


def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


def _decode(value: float) -> float:
    return value / 12.92 if value <= 0.04045 else math.pow((value + 0.055) / 1.055, 2.4)


def _encode(linear: float) -> float:
    return 12.92 * linear if linear <= 0.0031308 else 1.055 * math.pow(linear, 1 / 2.4) - 0.055
