"""KSampler with the noise that A1111's rng.py describes, fed to ComfyUI's samplers and torchsde."""

import math
from typing import Any
from unittest import mock

import torch

WORD = 2**32


def philox(counter: list[int], seed: int) -> list[int]:
    """Philox 4x32-10 (Salmon et al., 2011)."""
    a, b, c, d = counter
    high_key, low_key = divmod(seed, WORD)
    for _ in range(10):
        a_high, a_low = divmod(a * 0xD2511F53, WORD)
        c_high, c_low = divmod(c * 0xCD9E8D57, WORD)
        a, b, c, d = c_high ^ b ^ low_key, c_low, a_high ^ d ^ high_key, a_low
        low_key, high_key = (low_key + 0x9E3779B9) % WORD, (high_key + 0xBB67AE85) % WORD
    return [a, b, c, d]


class Generator:
    def __init__(self, source: str, seed: int):
        self.seed = seed
        self.draws = 0
        self.on_cpu = torch.Generator().manual_seed(seed) if source == "a1111_cpu" else None

    def normal(self, shape: tuple[int, ...]) -> torch.Tensor:
        if self.on_cpu is not None:
            return torch.randn(shape, generator=self.on_cpu)
        values = []
        for index in range(math.prod(shape)):
            u, v, _, _ = (
                (word + 0.5) / WORD for word in philox([self.draws, 0, index, 0], self.seed)
            )
            values.append(math.sqrt(-2 * math.log(u)) * math.sin(math.tau * v))
        self.draws += 1
        return torch.tensor(values).reshape(shape)


def sample(noise_source: str, noise_seed_delta: int, **inputs: Any) -> Any:
    from comfy.k_diffusion.sampling import BrownianTreeNoiseSampler
    from comfy.sample import sample_custom
    from comfy.samplers import Sampler, calculate_sigmas, ksampler

    name, steps, latent = inputs["sampler_name"], inputs["steps"], inputs["latent_image"]["samples"]
    seeds = [inputs["seed"] + index for index in range(len(latent))]
    generators = [Generator(noise_source, seed) for seed in seeds]

    def draw(*_levels: Any) -> torch.Tensor:
        return torch.stack([generator.normal(latent.shape[1:]) for generator in generators])

    def tree_draw(size: Any, _dtype: Any, _device: Any, seed: int) -> torch.Tensor:
        return Generator(noise_source, int(seed)).normal(size)

    first = draw()
    if noise_seed_delta:
        generators = [Generator(noise_source, seed + noise_seed_delta) for seed in seeds]
    dropped = int(name == "dpmpp_3m_sde")
    schedule = inputs["model"].get_model_object("model_sampling")
    whole = calculate_sigmas(
        schedule, inputs["scheduler"], int(steps / inputs["denoise"]) + dropped
    )
    whole = torch.cat([whole[: -1 - dropped], whole[-1:]])
    with (
        mock.patch("torchsde._brownian.brownian_interval._randn", tree_draw),
        mock.patch.object(Sampler, "max_denoise", return_value=False),
    ):
        later = (
            BrownianTreeNoiseSampler(latent, whole[-2], whole[0], seeds) if "sde" in name else draw
        )
        samples = sample_custom(
            inputs["model"],
            first,
            inputs["cfg"],
            ksampler(name, {"noise_sampler": later}),
            whole[-steps - 1 :],
            inputs["positive"],
            inputs["negative"],
            latent,
            disable_pbar=True,
            seed=inputs["seed"],
        )
    return ({"samples": samples},)
