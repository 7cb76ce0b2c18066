"""Fits the convolution from latents to colours that live previews use."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .networks import LATENT_SCALE
from .shapes import Painter
from .vae_training import latent_means


@torch.no_grad()
def fit_preview(vae: Any, batches: int = 32) -> tuple[Tensor, Tensor]:
    """Returns a 3x3 kernel and its bias, by least squares. One pixel alone gives dull colours."""
    painter = Painter(vae.device)
    inputs, targets = [], []
    for _ in range(batches):
        pictures = painter.draw(painter.random_scenes(8))
        patches = functional.unfold(latent_means(vae, pictures) * LATENT_SCALE, 3, padding=1)
        inputs.append(torch.cat([patches, torch.ones_like(patches[:, :1])], dim=1))
        targets.append(functional.avg_pool2d(pictures, 8).flatten(2))
    a, b = (torch.cat(maps).transpose(1, 2).flatten(0, 1).double() for maps in (inputs, targets))
    solution = torch.linalg.lstsq(a, b).solution
    return solution[:-1].T.reshape(3, -1, 3, 3), solution[-1]
