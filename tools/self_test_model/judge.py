"""Reads a picture's shape and colours by plain geometry, with no learnt model."""

from typing import NamedTuple

import torch
from torch import Tensor

from .shapes import COLOURS, SHAPES, Scene, coverage, palette


class Verdict(NamedTuple):
    """The scene nearest to a picture, and how well its ideal shape fits."""

    scene: Scene
    overlap: float  # Intersection over union; stray pixels of any colour count against it.


def _area_and_centre(masks: Tensor) -> tuple[Tensor, Tensor]:
    size = masks.shape[-1]
    axis = (torch.arange(size, device=masks.device) + 0.5) / size
    area = masks.mean((1, 2)).clamp(min=1e-9)
    moments = torch.stack([(masks * axis).mean((1, 2)), (masks * axis[:, None]).mean((1, 2))], 1)
    return area, moments / area[:, None]


def _overlaps(mask: Tensor) -> Tensor:
    """Compares a mask with every shape, each drawn with the mask's own area and centroid."""
    size, shapes = mask.shape[-1], torch.arange(len(SHAPES), device=mask.device)
    middle = torch.full((len(SHAPES), 2), 0.5, device=mask.device)
    probe_radius = torch.full((len(SHAPES),), 0.4, device=mask.device)
    probe_area, probe_centre = _area_and_centre(coverage(shapes, middle, probe_radius, size))
    area, centre = _area_and_centre(mask[None].float())
    zoom = (area / probe_area).sqrt()
    centre = centre - (probe_centre - middle) * zoom[:, None]
    ideal = coverage(shapes, centre, probe_radius * zoom, size) > 0.5
    return (ideal & mask).sum((1, 2)) / (ideal | mask).sum((1, 2)).clamp(min=1)


def judge(picture: Tensor) -> Verdict:
    """Judges one [RGB, size, size] picture in -1..1."""
    colours = palette(picture.device)[:, :, None, None]
    distances = (picture - colours).square().sum(1)
    nearest = distances.argmin(0)
    border = torch.cat([nearest[0], nearest[-1], nearest[:, 0], nearest[:, -1]])
    background = int(border.bincount().argmax())
    counts = nearest.flatten().bincount(minlength=len(COLOURS))
    counts[background] = -1
    colour = int(counts.argmax())
    # An edge pixel is a blend, often nearest to a third colour, so split at half the contrast.
    contrast = (colours[colour] - colours[background]).square().sum()
    overlap, shape = _overlaps(distances[background] > contrast / 4).max(0)
    names = list(COLOURS)
    return Verdict(Scene(SHAPES[int(shape)], names[colour], names[background]), float(overlap))
