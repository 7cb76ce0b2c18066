"""The twin of tests/parity/toy_model.cpp, inside ComfyUI's model classes."""

from collections.abc import Callable
from typing import Any

import torch

import seeded


class ToyNetwork(torch.nn.Module):
    dtype = torch.float32
    in_channels = 4

    def forward(
        self,
        x: torch.Tensor,
        timestep: torch.Tensor,
        context: torch.Tensor,
        transformer_options: dict[str, Any],
        **_unused: Any,
    ) -> torch.Tensor:
        time = (timestep / 500 + 0.05 * timestep.sin())[:, None, None, None]
        gain = context.mean(1)[:, :, None, None]
        attention = 0 if "patches_replace" in transformer_options else 0.5
        common = 0.7 * x + attention * x.mean((2, 3), keepdim=True)
        return common + 0.3 * torch.nn.functional.silu(x * gain + time)


def model() -> tuple[Any]:
    from comfy.model_base import BaseModel
    from comfy.model_patcher import ModelPatcher
    from comfy.supported_models import SD15

    cpu = torch.device("cpu")
    base = BaseModel(SD15({"disable_unet_model_creation": True}), device=cpu)
    base.diffusion_model = ToyNetwork()
    return (ModelPatcher(base, load_device=cpu, offload_device=cpu),)


def box(x: int, y: int, width: int, height: int) -> tuple[torch.Tensor]:
    mask = torch.zeros(1, 32, 32)
    mask[:, y : y + height, x : x + width] = 0.75
    return (mask,)


def reordered(samples: dict[str, Any]) -> tuple[Any]:
    return (samples | {"batch_index": [4, 1, 4]},)


def prompt(name: str, tokens: int) -> tuple[Any]:
    return ([[torch.from_numpy(seeded.tensor(name, "F32", [1, tokens, 4], 1, 0)), {}]],)


NODES: dict[str, Callable[..., Any]] = {
    "ToyModel": model,
    "ToyPrompt": prompt,
    "ToyBox": box,
    "ToyReordered": reordered,
}
