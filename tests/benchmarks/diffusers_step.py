"""Steps of full-size models in diffusers. Run alone, it prints one's steps a second on a GPU."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from diffusers import AutoencoderKL, FluxTransformer2DModel, UNet2DConditionModel

MANIFEST = Path(__file__).parents[1] / "reference/manifests/sd15-diffusers.json"
GUIDANCE = 7.5
FLUX_TEXT_TOKENS = 256
SDXL_CHANGES = {
    "addition_embed_type": "text_time",
    "addition_time_embed_dim": 256,
    "attention_head_dim": [5, 10, 20],
    "block_out_channels": [320, 640, 1280],
    "cross_attention_dim": 2048,
    "down_block_types": ["DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"],
    "projection_class_embeddings_input_dim": 2816,
    "transformer_layers_per_block": [1, 2, 10],
    "up_block_types": ["CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"],
    "use_linear_projection": True,
}

# Does the work for a picture of this size.
Work = Callable[[int], torch.Tensor]


def _config(part: str) -> dict[str, Any]:
    files = json.loads(MANIFEST.read_text())["files"]
    return files[f"diffusers/sd15-diffusers/{part}/config.json"]["json"]


class Reference:
    """Builds what a pipeline's loop does, channels-last, on random weights at fan-in scale."""

    def __init__(self, device: str, dtype: torch.dtype) -> None:
        self._device = device
        self._dtype = dtype

    def unet(self, *, xl: bool) -> Work:
        model = self._built(UNet2DConditionModel, _config("unet") | (SDXL_CHANGES if xl else {}))
        prompts = self._random(2, 77, model.config.cross_attention_dim)
        added = {"text_embeds": self._random(2, 1280), "time_ids": self._random(2, 6)}
        timestep = self._random(1) + 500

        def step(size: int) -> torch.Tensor:
            latent = self._random(1, 4, size // 8, size // 8)
            pair = model(
                torch.cat([latent] * 2), timestep, prompts, added_cond_kwargs=added if xl else None
            )
            negative, positive = pair.sample.chunk(2)
            return latent - 0.1 * (negative + GUIDANCE * (positive - negative))

        return step

    def decoder(self) -> Work:
        model = self._built(AutoencoderKL, _config("vae"))
        return lambda size: model.decode(self._random(1, 4, size // 8, size // 8)).sample

    def flux(self, doubles: int = 19, singles: int = 38) -> Work:
        config = {"num_layers": doubles, "num_single_layers": singles, "guidance_embeds": True}
        model = self._built(FluxTransformer2DModel, config)
        fixed = {
            "encoder_hidden_states": self._random(1, FLUX_TEXT_TOKENS, 4096),
            "pooled_projections": self._random(1, 768),
            "timestep": self._random(1),
            "guidance": self._random(1),
            "txt_ids": self._random(FLUX_TEXT_TOKENS, 3),
        }

        def step(size: int) -> torch.Tensor:
            latent = self._random(1, (size // 16) ** 2, 64)
            places = self._random(latent.shape[1], 3)
            return latent - 0.1 * model(latent, img_ids=places, **fixed).sample

        return step

    def _random(self, *shape: int) -> torch.Tensor:
        return torch.randn(shape, device=self._device, dtype=self._dtype)

    def _built(self, kind: Any, config: dict[str, Any]) -> Any:
        with torch.device("meta"):
            model = kind.from_config(config)
        model = torch.nn.Module.to(model, self._dtype, memory_format=torch.channels_last)
        model = model.to_empty(device=self._device).eval().requires_grad_(False)
        for weight in model.parameters():
            reach = weight[0].numel() ** -0.5
            weight.uniform_(-reach, reach)
        return model


def seconds_of(work: Work, size: int) -> float:
    start = time.perf_counter()
    with torch.inference_mode():
        work(size).sum().item()  # Waits for the device.
    return time.perf_counter() - start


def main() -> None:
    name = sys.argv[1]
    reference = Reference("cuda", torch.bfloat16 if name == "flux" else torch.float16)
    work = reference.flux() if name == "flux" else reference.unet(xl=name == "sdxl")
    times = [seconds_of(work, 512 if name == "sd15" else 1024) for _ in range(25)][5:]
    print(1 / statistics.median(times))


if __name__ == "__main__":
    main()
