"""Samples pictures the way ComfyUI's KSampler does."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .networks import LATENT_SCALE, Networks
from .shapes import PICTURE_SIZE

Denoiser = Callable[[Tensor, float], Tensor]


class Settings(NamedTuple):
    """KSampler's inputs."""

    sampler: str
    scheduler: str
    steps: int
    cfg: float


def sigma_table() -> Tensor:
    """Returns the noise level of each of Stable Diffusion's 1000 timesteps."""
    betas = torch.linspace(0.00085**0.5, 0.012**0.5, 1000, dtype=torch.float64).square()
    return (1 / (1 - betas).cumprod(0) - 1).sqrt().float()


def _schedule(scheduler: str, steps: int) -> list[float]:
    table = sigma_table()
    ramp = torch.linspace(1, 0, steps)
    at = ramp * (len(table) - 1)
    schedules = {
        "normal": table[at.floor().long()]
        .log()
        .lerp(table[at.ceil().long()].log(), at.frac())
        .exp(),
        "karras": table[0].pow(1 / 7).lerp(table[-1].pow(1 / 7), ramp).pow(7),
    }
    return [*schedules[scheduler].tolist(), 0.0]


def _euler(denoise: Denoiser, x: Tensor, sigmas: Sequence[float]) -> Tensor:
    for sigma, following in itertools.pairwise(sigmas):
        x = denoise(x, sigma).lerp(x, following / sigma)
    return x


def _euler_ancestral(denoise: Denoiser, x: Tensor, sigmas: Sequence[float]) -> Tensor:
    generator = torch.Generator(x.device).manual_seed(2**31)  # Apart from the pictures' seeds.
    for sigma, following in itertools.pairwise(sigmas):
        down = following**2 / sigma
        noise = torch.randn(x.shape, generator=generator, device=x.device)
        x = denoise(x, sigma).lerp(x, down / sigma) + noise * math.sqrt(following**2 - down**2)
    return x


def _dpmpp_2m(denoise: Denoiser, x: Tensor, sigmas: Sequence[float]) -> Tensor:
    previous = x
    for step, (sigma, following) in enumerate(itertools.pairwise(sigmas)):
        estimate = denoised = denoise(x, sigma)
        if step > 0 and following > 0:
            ratio = math.log(sigma / following) / math.log(sigmas[step - 1] / sigma)
            estimate = denoised + (denoised - previous) * ratio / 2
        x, previous = estimate.lerp(x, following / sigma), denoised
    return x


SAMPLERS = {"euler": _euler, "euler_ancestral": _euler_ancestral, "dpmpp_2m": _dpmpp_2m}


@torch.no_grad()
def sample(
    networks: Networks, positive: Tensor, negative: Tensor, seeds: Sequence[int], settings: Settings
) -> Tensor:
    """Returns [batch, RGB, height, width] in -1..1. Prompts are tokens, a row for each seed."""
    device = networks.unet.device
    context = networks.text(torch.cat([positive, negative]).to(device)).last_hidden_state
    log_sigmas = sigma_table().log()

    def denoise(x: Tensor, sigma: float) -> Tensor:
        timestep = int((log_sigmas - math.log(sigma)).abs().argmin())
        scale = 1 / math.sqrt(1 + sigma**2)
        both: Tensor = networks.unet(torch.cat([x, x]) * scale, timestep, context).sample
        prompted, unprompted = both.chunk(2)
        return x * scale**2 - unprompted.lerp(prompted, settings.cfg) * sigma * scale

    shape = (4, PICTURE_SIZE // 8, PICTURE_SIZE // 8)
    noise = [torch.randn(shape, generator=torch.Generator().manual_seed(seed)) for seed in seeds]
    sigmas = _schedule(settings.scheduler, settings.steps)
    start = torch.stack(noise).to(device) * math.sqrt(1 + sigmas[0] ** 2)
    latents = SAMPLERS[settings.sampler](denoise, start, sigmas) / LATENT_SCALE
    return torch.cat([networks.vae.decode(part).sample for part in latents.split(16)]).clamp(-1, 1)
