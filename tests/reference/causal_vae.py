"""The causal autoencoder of Wan 2.1 and Qwen-Image in each reference, and its manifests."""

from typing import Any

import diffusers
import torch

import manifest
from comfy_models import State
from large_files import File, Shapes, file_of, shapes_of

# The width of the first level.
TINY, FULL = 8, 96


def comfy_vae(state: State) -> Any:
    """What ComfyUI's VAELoader makes of it. Its latents have five dimensions."""
    from comfy.sd import VAE

    return VAE(sd=dict(state))


def diffusers_vae(width: int = TINY) -> Any:
    return diffusers.AutoencoderKLQwenImage(base_dim=width)


def shapes(width: int = TINY, prefix: str = "", channels: int = 3) -> Shapes:
    """In the original names, which ComfyUI's files have."""
    from comfy.ldm.wan.vae import WanVAE

    with torch.device("meta"):
        network = WanVAE(
            dim=width, z_dim=16, temperal_downsample=[False, True, True],
            image_channels=channels, conv_out_channels=channels,
        )  # fmt: skip
    return shapes_of(network, prefix)


def balanced(file: File) -> File:
    """Rescales a seeded file's causal autoencoder, so that a still keeps its contrast."""
    for name, row in file["tensors"].items():
        shape = row[1]
        if name.endswith(".gamma"):
            row[2:] = [0.2, 1.0]
        elif len(shape) == 5:
            # A still meets only one plane of each kernel.
            gain = shape[2] ** 0.5 * (0.6 if name.endswith("decoder.head.2.weight") else 1)
            row[2] = float(f"{row[2] * gain:.4g}")
    return file


def save_manifests() -> None:
    def stored(own: Shapes, dtype: str = "BF16") -> File:
        return balanced(file_of(own, dtype))

    with torch.device("meta"):
        other = shapes_of(diffusers_vae())
    tiny = {
        "vae/tiny-causal-vae.safetensors": stored(shapes()),
        "vae/tiny-causal-vae-diffusers.safetensors": stored(other, "F32"),
        "vae/tiny-causal-vae-alpha.safetensors": stored(shapes(channels=4), "F16"),
    }
    manifest.save("tiny-causal-vae", tiny)
    manifest.save("causal-vae", {"vae/causal-vae.safetensors": stored(shapes(FULL))})
