"""Draws the training pictures: one anti-aliased shape on a plain background."""

import itertools
import math
from typing import NamedTuple

import torch
from torch import Tensor

PICTURE_SIZE = 256
SHAPES = ("circle", "square", "triangle", "star", "ring", "cross")
COLOURS = {
    "red": (225, 40, 45),
    "orange": (250, 140, 30),
    "yellow": (250, 220, 50),
    "green": (45, 170, 75),
    "blue": (35, 85, 220),
    "purple": (140, 55, 180),
    "black": (20, 20, 24),
    "white": (244, 244, 240),
}

# Lengths are fractions of the picture's side.
MIN_RADIUS = 0.22
MAX_RADIUS = 0.36
MARGIN = 0.05


class Scene(NamedTuple):
    """What a caption can say about a picture."""

    shape: str
    colour: str
    background: str


SCENES = tuple(
    Scene(shape, colour, background)
    for background, colour, shape in itertools.product(COLOURS, COLOURS, SHAPES)
    if colour != background
)


def palette(device: torch.device) -> Tensor:
    """Returns the named colours as [colour, RGB] in -1..1."""
    return torch.tensor(list(COLOURS.values()), device=device) / 127.5 - 1


def _star_distance(x: Tensor, y: Tensor) -> Tensor:
    # Folding the plane into half of one point leaves a single straight edge.
    half, inner = math.pi / 5, 0.48
    angle = (torch.remainder(torch.atan2(x, -y) + half, 2 * half) - half).abs()
    radius = torch.hypot(x, y)
    run, rise = 1 - inner * math.cos(half), inner * math.sin(half)
    return ((radius * angle.cos() - 1) * rise + radius * angle.sin() * run) / math.hypot(run, rise)


def _distances(x: Tensor, y: Tensor) -> Tensor:
    """Returns signed distances to the edges of unit-radius shapes, stacked in SHAPES' order."""
    radius = torch.hypot(x, y)
    far, near = torch.maximum(x.abs(), y.abs()), torch.minimum(x.abs(), y.abs())
    distances = {
        "circle": radius - 0.9,
        "square": far - 0.8,
        "triangle": torch.maximum(y - 0.85, x.abs() * math.sqrt(0.75) - (y + 0.85) / 2),
        "star": _star_distance(x, y),
        "ring": (radius - 0.75).abs() - 0.2,
        "cross": torch.maximum(far - 0.95, near - 0.32),
    }
    return torch.stack([distances[shape] for shape in SHAPES])


def coverage(shape: Tensor, centre: Tensor, radius: Tensor, size: int) -> Tensor:
    """Returns how much of each pixel a shape covers, as [batch, size, size].

    `shape` is [batch] indices into SHAPES, `centre` is [batch, xy] and `radius` is [batch].
    """
    axis = (torch.arange(size, device=shape.device) + 0.5) / size
    radius = radius[:, None, None]
    x = (axis[None, None, :] - centre[:, 0, None, None]) / radius
    y = (axis[None, :, None] - centre[:, 1, None, None]) / radius
    distance = _distances(x, y).gather(0, shape[None, :, None, None].expand(1, -1, size, size))[0]
    return (0.5 - distance * radius * size / 1.5).clamp(0, 1)


class Painter:
    """Draws on the training device with no host transfer, so a CUDA graph can capture it."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        names, colours = list(COLOURS), palette(device)
        self._shape = torch.tensor([SHAPES.index(s.shape) for s in SCENES], device=device)
        self._colour = colours[[names.index(s.colour) for s in SCENES]][:, :, None, None]
        self._background = colours[[names.index(s.background) for s in SCENES]][:, :, None, None]

    def random_scenes(self, count: int) -> Tensor:
        """Returns indices into SCENES. Backgrounds take turns, which steadies batch statistics."""
        per_background = len(SCENES) // len(COLOURS)
        background = torch.arange(count, device=self._device) % len(COLOURS)
        rest = torch.randint(per_background, (count,), device=self._device)
        return background * per_background + rest

    def draw(self, scenes: Tensor, size: int = PICTURE_SIZE) -> Tensor:
        """Returns [batch, RGB, size, size] in -1..1, each shape at a random place and size."""
        chance = torch.rand(len(scenes), 3, device=self._device)
        radius = MIN_RADIUS + (MAX_RADIUS - MIN_RADIUS) * chance[:, 0]
        centre = 0.5 + (2 * chance[:, 1:] - 1) * (0.5 - MARGIN - radius[:, None])
        covered = coverage(self._shape[scenes], centre, radius, size)[:, None]
        return torch.lerp(self._background[scenes], self._colour[scenes], covered)
