"""Small ICC profiles, and what their numbers are in sRGB by plain matrix arithmetic."""

import itertools
import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Curve = Callable[[Floats], Floats]

D50 = np.array([0.9642, 1, 0.8249])
D65 = (0.3127, 0.329)
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def srgb_curve(x: Floats) -> Floats:
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def power(gamma: float) -> Curve:
    return lambda x: x**gamma


def eased(nits: Floats) -> Floats:
    """Gesso's tone curve for HDR, as docs/images.md gives it."""
    light = nits / 203
    return np.where(light <= 0.5, light, 1 - 0.25 / np.maximum(light, 0.5))


def pq_curve(x: Floats) -> Floats:
    root = x ** (32 / 2523)
    ratio = np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)
    return eased(10000 * ratio ** (16384 / 2610))


def hlg_curve(x: Floats) -> Floats:
    a = 0.17883277
    bright = (np.exp((x - 0.5 + a * np.log(4 * a)) / a) + 1 - 4 * a) / 12
    return eased(1000 * np.where(x <= 0.5, x**2 / 3, bright) ** 1.2)


def _fixed(values: Floats) -> bytes:
    return np.round(values * 65536).astype(">i4").tobytes()


def _shorts(values: Floats) -> bytes:
    return np.round(values * 65535).astype(">u2").tobytes()


def _profile(kind: bytes, tags: dict[bytes, bytes]) -> bytes:
    """`kind` is the class, the colour space and the connection space."""
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(D50)} | tags
    start = 132 + 12 * len(tags)
    table, data = b"", b""
    for name, body in tags.items():
        if body not in data:
            data += body + bytes(-len(body) % 4)
        table += name + struct.pack(">II", start + data.index(body), len(body))
    head = struct.pack(">I4xI12s12x4s28x", start + len(data), 0x02100000, kind, b"acsp")
    return (head + _fixed(D50)).ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + data


def _table(curve: Curve, entries: int) -> bytes:
    return b"curv\0\0\0\0" + struct.pack(">I", entries) + _shorts(curve(np.linspace(0, 1, entries)))


@dataclass
class Space:
    primaries: tuple[float, ...]  # x and y of red, green and blue.
    curve: Curve

    def matrix(self) -> Floats:
        """To XYZ under D50."""
        x, y = np.array([*self.primaries, *D65]).reshape(4, 2).T
        points = np.array([x / y, y / y, (1 - x - y) / y])
        white = points[:, 3]
        own = points[:, :3] * np.linalg.solve(points[:, :3], white)
        gains = np.diag(BRADFORD @ D50 / (BRADFORD @ white))
        return np.asarray(np.linalg.inv(BRADFORD) @ gains @ BRADFORD @ own)

    def to_srgb(self, rgb: Floats) -> Floats:
        light = np.clip(self.curve(rgb) @ (np.linalg.inv(SRGB.matrix()) @ self.matrix()).T, 0, 1)
        return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)

    def profile(self, entries: int = 256) -> bytes:
        tags = {}
        for name, column in zip((b"r", b"g", b"b"), self.matrix().T, strict=True):
            tags[name + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(column)
            tags[name + b"TRC"] = _table(self.curve, entries)
        return _profile(b"mntrRGB XYZ ", tags)

    def grey_profile(self) -> bytes:
        return _profile(b"mntrGRAYXYZ ", {b"kTRC": _table(self.curve, 256)})


SRGB = Space((0.64, 0.33, 0.3, 0.6, 0.15, 0.06), srgb_curve)
ADOBE_RGB = Space((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), power(563 / 256))
DISPLAY_P3 = Space((0.68, 0.32, 0.265, 0.69, 0.15, 0.06), srgb_curve)
BT2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046)


def press_profile() -> bytes:
    """Pale inks, whose effects add up in Lab."""
    effects = np.array([[-15, -12, -15], [-18, 22, 0], [-4, 0, 25], [-55, 0, 0]])
    lab = np.array(list(itertools.product((0, 1), repeat=4))) @ effects + [100, 0, 0]
    coded = (lab + np.array([0, 128, 128])) / [100, 255, 255] * 65280 / 65535
    straight = _shorts(np.array([0.0, 1.0]))
    head = b"mft2\0\0\0\0\4\3\2\0" + _fixed(np.eye(3)) + struct.pack(">HH", 2, 2)
    return _profile(b"prtrCMYKLab ", {b"A2B0": head + 4 * straight + _shorts(coded) + 3 * straight})
