"""Trains the VAE, then fits its latents to Stable Diffusion's fixed scale."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from .networks import LATENT_SCALE
from .shapes import PICTURE_SIZE, Painter
from .trainer import Phase, train

LATENT_NOISE = 0.25
LOG_VARIANCE = -8.0


def latent_means(vae: Any, pictures: Tensor) -> Tensor:
    """Returns the posterior's means, unscaled, in fp32."""
    means: Tensor = vae.quant_conv(vae.encoder(pictures.to(vae.dtype)))[:, :4]
    return means.float()


def _loss(vae: Any, painter: Painter, batch: int, size: int) -> Tensor:
    pictures = painter.draw(painter.random_scenes(batch), size)
    latents = latent_means(vae, pictures)
    # Unit variance and added noise do a KL term's work with no weight to tune: they spread the
    # colours apart, and they teach the decoder to forgive the UNet's small errors.
    variance, mean = torch.var_mean(latents, dim=(0, 2, 3), keepdim=True)
    latents = (latents - mean) * (variance + 1e-8).rsqrt()
    noise = LATENT_NOISE * torch.rand_like(latents[:, :1, :1, :1]).square()
    latents = latents + noise * torch.randn_like(latents)
    error: Tensor = vae.decoder(vae.post_quant_conv(latents.to(vae.dtype))).float() - pictures
    return error.abs().mean() + 4 * error.square().mean()


@torch.no_grad()
def _fold_scale(vae: Any, painter: Painter, batches: int) -> None:
    """Moves the batch standardisation of training, and LATENT_SCALE, into the quant convs."""
    latents = [latent_means(vae, painter.draw(painter.random_scenes(8))) for _ in range(batches)]
    deviation, mean = torch.std_mean(torch.cat(latents), dim=(0, 2, 3))
    gain = 1 / (deviation * LATENT_SCALE)
    quant = vae.quant_conv
    quant.weight[:4] *= gain[:, None, None, None]
    quant.bias[:4] = (quant.bias[:4] - mean) * gain
    quant.weight[4:] = 0
    quant.bias[4:] = LOG_VARIANCE
    vae.post_quant_conv.weight *= LATENT_SCALE


def train_vae(vae: Any, seconds: float, cuda_graph: bool) -> None:
    """Trains a new or finished VAE further."""
    painter = Painter(vae.device)
    with torch.no_grad():
        if (vae.quant_conv.bias[4:] == LOG_VARIANCE).all():  # Undo an earlier run's fold.
            vae.quant_conv.weight *= LATENT_SCALE
            vae.quant_conv.bias *= LATENT_SCALE
            vae.post_quant_conv.weight /= LATENT_SCALE
    # Edges are learnt more cheaply on small pictures; the norms then need the real size.
    small = partial(_loss, painter=painter, batch=16, size=PICTURE_SIZE // 2)
    train(vae, small, Phase("VAE, half size", 0.5 * seconds, 2e-3, cuda_graph))
    full = partial(_loss, painter=painter, batch=8, size=PICTURE_SIZE)
    train(vae, full, Phase("VAE, full size", 0.5 * seconds, 8e-4, cuda_graph))
    _fold_scale(vae, painter, batches=128 if vae.device.type == "cuda" else 4)
